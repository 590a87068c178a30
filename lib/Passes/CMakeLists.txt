file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pipelines/*.yaml ${PROJECT_SOURCE_DIR}/targets/*.yaml)
set(script ${PROJECT_SOURCE_DIR}/cmake/Builtins.cmake)
add_custom_command(OUTPUT Builtins.cpp DEPENDS ${script} ${sources} ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=Builtins.cpp -P ${script})

# The built-in passes see only what a plugin sees.
add_library(OnnxOptPassParts OBJECT ${sources} Builtins.cpp)
target_include_directories(OnnxOptPassParts PRIVATE .)
target_link_libraries(OnnxOptPassParts PRIVATE OnnxOptHeaders)
target_precompile_headers(OnnxOptPassParts PRIVATE <onnxopt/Plugin.h> <llvm/ADT/DenseSet.h> <llvm/ADT/StringMap.h>)
# Loops over weights.
set_source_files_properties(Precision/Narrowing.cpp Precision/Peaks.cpp Compression/Find/Matrix.cpp
  Compression/Formats/Packing.cpp Compression/Round/Rounding.cpp Compression/Transform/Inputs.cpp
  Compression/Transform/Smoothing.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
