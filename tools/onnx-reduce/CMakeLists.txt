add_executable(onnx-reduce Main.cpp ../onnx-opt/Console.cpp)
target_include_directories(onnx-reduce PRIVATE ../onnx-opt)
target_link_libraries(onnx-reduce PRIVATE OnnxOptCheck)
