# Where the programs and libraries lie, in the build folder as in the package. Either runs from any place.
#
# `private_dir` holds the core, the worker and ONNX Runtime, where they clash with nothing. Windows has no run paths,
# so there they lie beside the commands.
if(WIN32)
  set(private_dir bin)
else()
  set(private_dir lib/onnx-opt)
endif()
if(APPLE)
  set(origin @loader_path)
  set(runtime_name libonnxruntime.1.dylib)
elseif(WIN32)
  set(runtime_name onnxruntime.dll)
else()
  set(origin $ORIGIN)
  set(runtime_name libonnxruntime.so.1)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(NOT WIN32)
  file(CREATE_LINK . ${PROJECT_BINARY_DIR}/${private_dir} SYMBOLIC)
  # CMake's own run path for the build folder ends in an empty entry, which would have the loader search the working
  # folder.
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
  set(CMAKE_INSTALL_RPATH ${origin}/../${private_dir})
  if(NOT ONNXOPT_STATIC)
    set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endif()
