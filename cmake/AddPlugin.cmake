# onnxopt_add_plugin(NAME SOURCE...) builds libNAME.so, for --load-pass-plugin.
function(onnxopt_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE OnnxOpt::Core)
endfunction()
