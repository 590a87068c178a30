file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pipelines/*.yaml ${PROJECT_SOURCE_DIR}/targets/*.yaml)
set(script ${PROJECT_SOURCE_DIR}/cmake/Builtins.cmake)
add_custom_command(OUTPUT Builtins.cpp DEPENDS ${script} ${sources} ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=Builtins.cpp -P ${script})

# The built-in passes see only what a plugin sees.
add_library(OnnxOptPassParts OBJECT ${sources} Builtins.cpp)
onnxopt_compile_by_folder(OnnxOptPassParts)
target_include_directories(OnnxOptPassParts PRIVATE .)
target_link_libraries(OnnxOptPassParts PRIVATE OnnxOptHeaders)
target_precompile_headers(OnnxOptPassParts PRIVATE <onnxopt/Plugin.h> <llvm/ADT/DenseSet.h> <llvm/ADT/StringMap.h>
  <llvm/ADT/MapVector.h> <llvm/ADT/SetVector.h> <llvm/ADT/StringExtras.h> <cmath>)
