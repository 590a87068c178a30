# onnxopt_add_plugin(NAME SOURCE...) builds libNAME.so, or libNAME.dll on Windows, for --load-pass-plugin.
function(onnxopt_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE OnnxOpt::Core)
endfunction()

# onnxopt_add_lit_tests(TARGET FOLDER [PLUGINS NAME...]) runs the .onnxtxt and .test files in FOLDER with lit. They find
# onnx-opt, FileCheck and `not` on the path, and %onnx-opt is onnx-opt with the plugins loaded. The target
# TARGET-update rewrites their CHECK lines.
function(onnxopt_add_lit_tests target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" PLUGINS)
  cmake_path(ABSOLUTE_PATH folder)
  set(loads "")
  set(plugin_flags "")
  foreach(plugin IN LISTS arg_PLUGINS)
    string(APPEND loads " '--load-pass-plugin=$<TARGET_FILE:${plugin}>'")
    list(APPEND plugin_flags --plugin $<TARGET_FILE:${plugin}>)
  endforeach()
  set(suite ${CMAKE_CURRENT_BINARY_DIR}/${target}-suite)
  file(GENERATE OUTPUT ${suite}/lit.cfg.py CONTENT "import os
import lit.formats
config.name = '${target}'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.onnxtxt', '.test']
config.excludes = ['Inputs']
config.test_source_root = r\"${folder}\"
config.test_exec_root = r\"${suite}\"
config.environment['PATH'] = os.pathsep.join([r\"${OnnxOpt_BIN_DIR}\", r\"${OnnxOpt_LIBEXEC_DIR}\", config.environment['PATH']])
config.substitutions.append(('%onnx-opt', r\"onnx-opt${loads}\"))
")
  add_custom_target(${target} COMMAND lit --verbose ${suite} DEPENDS ${arg_PLUGINS} USES_TERMINAL VERBATIM)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${folder}/*.onnxtxt)
  list(FILTER tests EXCLUDE REGEX "/Inputs/")
  add_custom_target(${target}-update COMMAND ${OnnxOpt_BIN_DIR}/onnx-opt-update-checks ${plugin_flags} ${tests}
    DEPENDS ${arg_PLUGINS} VERBATIM)
endfunction()
