set(examples CoordConv NormalFloat4 OrtFusions QuickGelu)
foreach(example IN LISTS examples)
  onnxopt_add_plugin(${example} ${example}.cpp)
endforeach()
configure_file(onnxruntime.yaml ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} COPYONLY)
add_custom_target(example-plugins DEPENDS ${examples})

# These are projects of their own. This keeps them compiling, and in the linter's view.
if(ONNXOPT_BUILD_TESTS)
  onnxopt_add_plugin(MyPlugin template/MyPlugin.cpp)
  onnxopt_add_plugin(Npu npu/Npu.cpp)
endif()
