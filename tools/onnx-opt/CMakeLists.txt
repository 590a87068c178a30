# The command is a library, so that Python can host it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Main.cpp$")
add_library(OnnxOptCommand STATIC ${sources})
target_include_directories(OnnxOptCommand INTERFACE .)
target_link_libraries(OnnxOptCommand PUBLIC OnnxOptInternal)
target_precompile_headers(OnnxOptCommand PRIVATE <onnxopt/Plugin.h> <llvm/Support/CommandLine.h> <llvm/Support/JSON.h>)

add_executable(onnx-opt Main.cpp)
target_link_libraries(onnx-opt PRIVATE OnnxOptCommand)
