# Each file in pipelines/ becomes a preset, and each in targets/ a target.
set(ADD_FILES "")
function(embed folder method)
  file(GLOB paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  foreach(path IN LISTS paths)
    cmake_path(GET path STEM name)
    file(READ ${path} yaml)
    string(APPEND ADD_FILES "  registry.${method}(\"${name}\", R\"yaml(${yaml})yaml\");\n")
  endforeach()
  set(ADD_FILES "${ADD_FILES}" PARENT_SCOPE)
endfunction()
embed(pipelines addPreset)
embed(targets addTarget)
file(CONFIGURE OUTPUT Presets.cpp @ONLY
     CONTENT "#include \"Builtins.h\"\n\nvoid onnxopt::registerPresets(Registry &registry) {\n@ADD_FILES@}\n")

# The built-in passes see only what a plugin sees.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptPassParts OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/Presets.cpp)
target_include_directories(OnnxOptPassParts PRIVATE .)
target_link_libraries(OnnxOptPassParts PRIVATE OnnxOptHeaders OnnxOptNumerics)
target_precompile_headers(OnnxOptPassParts PRIVATE <onnxopt/Plugin.h> <llvm/ADT/DenseSet.h> <llvm/ADT/StringMap.h>)
# Loops over weights.
set_source_files_properties(Precision/Narrowing.cpp Precision/Magnitudes.cpp Compression/Inputs.cpp Compression/Matrix.cpp
  Compression/Packing.cpp Compression/Rounding.cpp Compression/Smoothing.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
