add_executable(optimize-many OptimizeMany.cpp)
target_link_libraries(optimize-many PRIVATE OnnxOpt::Driver)

# Without libFuzzer it is only compiled, so that it does not rot.
if(ONNXOPT_FUZZ)
  add_executable(model-fuzzer ModelFuzzer.cpp)
  target_link_options(model-fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(model-fuzzer OBJECT ModelFuzzer.cpp)
endif()
target_link_libraries(model-fuzzer PRIVATE OnnxOpt::Driver)
