# The libraries. CMAKE_PREFIX_PATH names the places of those that the system lacks.
#
# With ONNXOPT_STATIC the tool starts sooner, and nothing of ours clashes with what else a Python process has loaded.
if(ONNXOPT_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_compile_definitions(YAML_CPP_STATIC_DEFINE)
endif()

find_package(Threads REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
if(NOT ONNX_VERSION MATCHES "^1\\.24\\.")
  message(FATAL_ERROR "onnx-opt needs ONNX 1.24, whose operators it knows, and ${ONNX_DIR} has ${ONNX_VERSION}")
endif()

find_package(LLVM CONFIG REQUIRED)
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "onnx-opt needs LLVM 19 or later, and ${LLVM_DIR} has ${LLVM_VERSION}; set LLVM_DIR")
endif()
find_program(FILECHECK FileCheck${CMAKE_EXECUTABLE_SUFFIX}
  HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)

# Makes the target `name` of a library that not every system describes to CMake.
function(onnxopt_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY NAMES ${ARGN} REQUIRED)
  add_library(${name} UNKNOWN IMPORTED)
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
onnxopt_find_library(Png png.h png16 png)
onnxopt_find_library(TurboJpeg turbojpeg.h turbojpeg)
onnxopt_find_library(XxHash xxhash.h xxhash)
onnxopt_find_library(YamlCpp yaml-cpp/yaml.h yaml-cpp)
onnxopt_find_library(Zlib zlib.h z zlibstatic)

# LLVM names the shared form of this one.
get_target_property(needed LLVMSupport INTERFACE_LINK_LIBRARIES)
if(ONNXOPT_STATIC AND zstd::libzstd_shared IN_LIST needed)
  onnxopt_find_library(Zstd zstd.h zstd)
  list(TRANSFORM needed REPLACE zstd::libzstd_shared Zstd)
  set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needed}")
endif()

# The worker opens ONNX Runtime, so it is not linked. The headers of any release from 1.24 on will do.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_file(ONNXRUNTIME_LIBRARY ${runtime_name} PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES lib lib64 bin lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
file(REAL_PATH ${ONNXRUNTIME_LIBRARY} runtime_library)
file(CREATE_LINK ${runtime_library} ${PROJECT_BINARY_DIR}/${private_dir}/${runtime_name} SYMBOLIC COPY_ON_ERROR)
