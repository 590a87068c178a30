file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(onnx-opt ${sources})
target_link_libraries(onnx-opt PRIVATE OnnxOpt::Driver OnnxOptReport)
target_precompile_headers(onnx-opt PRIVATE <onnxopt/Plugin.h> <llvm/Support/CommandLine.h> <llvm/Support/JSON.h>)
