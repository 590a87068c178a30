# A whole run as one call, for the command line and for other hosts.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptDriver SHARED ${sources})
add_library(OnnxOpt::Driver ALIAS OnnxOptDriver)
target_link_libraries(OnnxOptDriver PUBLIC OnnxOpt::Passes PRIVATE OnnxOptReport)
target_link_options(OnnxOptDriver PRIVATE LINKER:-Bsymbolic-functions)
target_precompile_headers(OnnxOptDriver PRIVATE <onnxopt/Plugin.h> <llvm/Support/JSON.h>)
