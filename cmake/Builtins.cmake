# A script that writes OUTPUT, the source of `registerBuiltins`. That calls each `void registerNAME(Registry &)` in
# lib/Passes, and adds each file in pipelines/ as a preset and each in targets/ as a target.
file(GLOB_RECURSE sources ${ROOT}/lib/Passes/*.cpp)
foreach(source IN LISTS sources)
  file(STRINGS ${source} heads REGEX "^void register[A-Za-z]+\\(Registry &")
  string(REGEX MATCHALL "register[A-Z][A-Za-z]*" names "${heads}")
  foreach(name IN LISTS names)
    string(APPEND BODY "  void ${name}(Registry &);\n  ${name}(registry);\n")
  endforeach()
endforeach()

macro(embed folder method)
  file(GLOB paths ${ROOT}/${folder}/*.yaml)
  foreach(path IN LISTS paths)
    cmake_path(GET path STEM name)
    file(READ ${path} yaml)
    string(APPEND BODY "  registry.${method}(\"${name}\", R\"yaml(${yaml})yaml\");\n")
  endforeach()
endmacro()
embed(pipelines addPreset)
embed(targets addTarget)

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY
     CONTENT "#include <onnxopt/Passes.h>\nnamespace onnxopt {\nvoid registerBuiltins(Registry &registry) {\n@BODY@}\n}\n")
