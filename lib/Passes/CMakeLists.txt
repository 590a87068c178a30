# Each file in pipelines/ becomes a preset.
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pipelines/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
set(ADD_PRESETS "")
foreach(preset IN LISTS presets)
  cmake_path(GET preset STEM name)
  file(READ ${preset} yaml)
  string(APPEND ADD_PRESETS "  registry.addPreset(\"${name}\", R\"yaml(${yaml})yaml\");\n")
endforeach()
file(CONFIGURE OUTPUT Presets.cpp @ONLY
     CONTENT "#include \"Builtins.h\"\n\nvoid onnxopt::registerPresets(Registry &registry) {\n@ADD_PRESETS@}\n")

# The built-in passes see only what a plugin sees.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptPasses SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/Presets.cpp)
add_library(OnnxOpt::Passes ALIAS OnnxOptPasses)
target_include_directories(OnnxOptPasses PRIVATE .)
target_link_libraries(OnnxOptPasses PUBLIC OnnxOpt::Core)
target_link_options(OnnxOptPasses PRIVATE LINKER:-Bsymbolic-functions
  $<$<NOT:$<BOOL:${ONNXOPT_SANITIZE}>>:LINKER:--no-undefined>)
target_precompile_headers(OnnxOptPasses PRIVATE <onnxopt/Plugin.h> <llvm/ADT/DenseSet.h> <llvm/ADT/StringMap.h>)
# Loops over weights.
set_source_files_properties(Precision/Narrowing.cpp Precision/Magnitudes.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
