add_executable(onnx-opt Console.cpp Flags.cpp Help.cpp Instrumentation.cpp Main.cpp Summary.cpp)
target_compile_definitions(onnx-opt PRIVATE ONNXOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(onnx-opt PRIVATE OnnxOpt::Passes)
