# The process in which ONNX Runtime runs. It links none of our libraries, so that it starts quickly.
add_executable(onnx-opt-worker Jitter.cpp Main.cpp Tap.cpp Values.cpp ../Core/Support/Channel.cpp
  ../Core/Support/${system}/Channel.cpp ../Core/Support/${system}/ThisProcess.cpp)
set_target_properties(onnx-opt-worker PROPERTIES UNITY_BUILD ${ONNXOPT_UNITY})
target_include_directories(onnx-opt-worker PRIVATE ../Core)
target_include_directories(onnx-opt-worker SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(onnx-opt-worker PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
if(ONNXOPT_SANITIZE)
  # The runtime is not instrumented, and the sanitizers' allocator would keep its memory from being poisoned.
  target_compile_options(onnx-opt-worker PRIVATE -fno-sanitize=all)
  target_link_options(onnx-opt-worker PRIVATE -fno-sanitize=all)
endif()

# The core finds the worker, and the worker the runtime, in its own folder.
set_target_properties(onnx-opt-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_dir})

# The workers for the runtimes in the user's Python.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py)
foreach(script IN LISTS scripts)
  configure_file(${script} ${PROJECT_BINARY_DIR}/${private_dir}/${script} COPYONLY)
endforeach()
