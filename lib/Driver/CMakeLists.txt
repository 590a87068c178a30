# A whole run as one call, for the command line and for other hosts.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptDriverParts OBJECT ${sources})
target_link_libraries(OnnxOptDriverParts PRIVATE OnnxOptReport)
target_precompile_headers(OnnxOptDriverParts PRIVATE <onnxopt/Plugin.h> <llvm/Support/JSON.h>)
