# The libraries of environment.yml. Point CMAKE_PREFIX_PATH at them.
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(LLVM CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_package(PNG REQUIRED)
find_library(JPEG_LIBRARY turbojpeg REQUIRED)

# ONNX Runtime is opened on first use rather than linked, and its CMake target names the wrong folder for headers.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

# CMake leaves the compiler's own library folder out of the run path, and in a conda environment that holds them all.
cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH dependency_dir)
list(APPEND CMAKE_BUILD_RPATH ${dependency_dir})
add_link_options(LINKER:-rpath-link,${dependency_dir})
