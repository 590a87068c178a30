add_executable(onnx-reduce Main.cpp)
target_link_libraries(onnx-reduce PRIVATE OnnxOptCommand)
