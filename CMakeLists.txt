cmake_minimum_required(VERSION 3.25)
project(onnx-opt VERSION 2.0.0 LANGUAGES C CXX)

option(ONNXOPT_WERROR "Treat compiler warnings as errors" OFF)
option(ONNXOPT_SANITIZE "Build with ASan and UBSan; needs clang" OFF)
option(ONNXOPT_FUZZ "With ONNXOPT_SANITIZE, also build for libFuzzer" OFF)
option(ONNXOPT_LTO "Optimize the library as a whole, which adds a minute to each link" OFF)
option(ONNXOPT_BUILD_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A change inside the library is no reason to link its users again.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The build folder finds its libraries as the package does. CMake's own run path for it ends in an empty entry, which
# would have the loader search the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/onnx-opt)
add_compile_options(-Wall -Wextra -fno-semantic-interposition $<$<BOOL:${ONNXOPT_WERROR}>:-Werror>)

if(ONNXOPT_SANITIZE)
  # The vptr check needs type information that LLVM's classes lack.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  # The tests take longer to build than to run, so only a fuzzer is worth optimizing.
  if(ONNXOPT_FUZZ)
    list(APPEND sanitizers -fsanitize=fuzzer-no-link -O1)
  else()
    list(APPEND sanitizers -O0)
  endif()
  add_compile_options(${sanitizers} -gline-tables-only)
  add_link_options(${sanitizers})
endif()

include(cmake/Dependencies.cmake)
include(cmake/AddPlugin.cmake)

add_subdirectory(lib)
add_subdirectory(tools/onnx-opt)
add_subdirectory(tools/onnx-reduce)
add_subdirectory(plugins)
# An interpreter cannot load a library that was built with the sanitizers.
if(NOT ONNXOPT_SANITIZE)
  add_subdirectory(python/binding)
endif()
include(cmake/Install.cmake)
if(ONNXOPT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
