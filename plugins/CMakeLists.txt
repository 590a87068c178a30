set(examples CoordConv NormalFloat4 OrtFusions QuickGelu)
foreach(example IN LISTS examples)
  onnxopt_add_plugin(${example} ${example}.cpp)
endforeach()
configure_file(onnxruntime.yaml ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} COPYONLY)
add_custom_target(example-plugins DEPENDS ${examples})

# The template is a project of its own. This keeps it compiling, and in the linter's view.
onnxopt_add_plugin(MyPlugin template/MyPlugin.cpp)
