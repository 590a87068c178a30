add_executable(onnx-opt Checking.cpp Console.cpp Flags.cpp Help.cpp Instrumentation.cpp Main.cpp Optimize.cpp
               Summary.cpp)
target_compile_definitions(onnx-opt PRIVATE ONNXOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(onnx-opt PRIVATE OnnxOpt::Passes OnnxOptCheck)
