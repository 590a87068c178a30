# ONNX's own build of the folder SOURCE, without the manuals of the operators, which onnx-opt does not show.
cmake_minimum_required(VERSION 3.25)
project(libonnx LANGUAGES CXX)

set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)

set(ONNX_USE_UNITY_BUILD ON)
add_compile_definitions(__ONNX_NO_DOC_STRINGS)
add_subdirectory(${SOURCE} onnx)

set_target_properties(onnx PROPERTIES UNITY_BUILD_BATCH_SIZE 32)

# Optimizing the definitions of the operators would take minutes. Each runs once, and calls into these files.
target_compile_options(onnx PRIVATE -O0)
set_source_files_properties(${SOURCE}/onnx/defs/data_type_utils.cc ${SOURCE}/onnx/defs/schema.cc TARGET_DIRECTORY onnx
  PROPERTIES COMPILE_OPTIONS -O2)

if(MINGW)
  # Its spelling of this header is not found on Linux, and Windows' old C library parses numbers badly.
  file(WRITE ${PROJECT_BINARY_DIR}/mingw/Windows.h "#include <windows.h>\n")
  file(WRITE ${PROJECT_BINARY_DIR}/mingw/Numbers.h "#include <stdlib.h>
#include <locale.h>
#define _create_locale(category, name) ((_locale_t)1)
#define _free_locale(locale)
#define _strtof_l(text, end, locale) __mingw_strtof(text, end)
#define _strtod_l(text, end, locale) __mingw_strtod(text, end)
")
  target_compile_options(onnx PRIVATE -idirafter${PROJECT_BINARY_DIR}/mingw -includeNumbers.h)
endif()
