# The libraries of environment.yml. Point CMAKE_PREFIX_PATH at them.
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(LLVM CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_library(JPEG_LIBRARY turbojpeg REQUIRED)

# ONNX Runtime is opened by the worker rather than linked. Its library is the one in the Python package, which has no
# headers; those of any release from 1.24 on will do.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
if(NOT ONNXRUNTIME_LIBRARY)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib/python3*/site-packages/onnxruntime/capi/libonnxruntime.so.1.*
    OUTPUT_VARIABLE patterns)
  file(GLOB libraries ${patterns})
  list(POP_FRONT libraries library)
  if(NOT library)
    message(FATAL_ERROR "Install the Python package onnxruntime in CMAKE_PREFIX_PATH, or set ONNXRUNTIME_LIBRARY")
  endif()
  set(ONNXRUNTIME_LIBRARY ${library} CACHE FILEPATH "The library in ONNX Runtime's Python package")
endif()

# CMake leaves the compiler's own library folder out of the run path, and in a conda environment that holds them all.
cmake_path(GET ZIP_LIBRARY PARENT_PATH dependency_dir)
list(APPEND CMAKE_BUILD_RPATH ${dependency_dir})
add_link_options(LINKER:-rpath-link,${dependency_dir})
