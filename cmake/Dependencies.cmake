# The libraries of environment.yml, as ./dev installs them. Point CMAKE_PREFIX_PATH at them. All but miniz are linked
# statically, so that the tool starts quickly and nothing of ours clashes with what else a Python process has loaded.
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(LLVM CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(Threads REQUIRED)

find_library(MINIZ_LIBRARY libminiz.so.3 REQUIRED)
cmake_path(GET MINIZ_LIBRARY PARENT_PATH dependency_dir)
cmake_path(GET dependency_dir PARENT_PATH environment)
set(static_libraries LLVMDemangle onnx onnx_proto protobuf-runtime yaml-cpp xxhash png16 turbojpeg z zstd)
list(TRANSFORM static_libraries REPLACE ".+" "${dependency_dir}/lib\\0.a")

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

# The build folder has them where the installed package does.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK . ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onnx-opt SYMBOLIC)
file(CREATE_LINK ${ONNXRUNTIME_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libonnxruntime.so.1 SYMBOLIC)
file(CREATE_LINK ${MINIZ_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libminiz.so.3 SYMBOLIC)

if(ONNXOPT_SANITIZE)
  add_link_options(LINKER:-rpath,${dependency_dir})
else()
  # See tools/bootstrap/portable.py.
  add_link_options(-L${environment}/portable LINKER:--exclude-libs,libstdc++.a:libgcc.a LINKER:--as-needed)
endif()
