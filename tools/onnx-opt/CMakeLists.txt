onnxopt_embed(completion/onnx-opt.bash Bash.inc)
onnxopt_embed(completion/_onnx-opt Zsh.inc)

# The command is a library, so that Python can host it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Main.cpp$")
add_library(OnnxOptCommand STATIC ${sources})
onnxopt_compile_by_folder(OnnxOptCommand)
target_compile_options(OnnxOptCommand PRIVATE ${cold_code})
target_include_directories(OnnxOptCommand INTERFACE . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(OnnxOptCommand PUBLIC OnnxOptInternal)

add_executable(onnx-opt Main.cpp)
target_link_libraries(onnx-opt PRIVATE OnnxOptCommand)
