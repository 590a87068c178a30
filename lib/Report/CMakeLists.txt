# What the tools show: the terminal's summary, JSON, HTML and DOT.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page.mustache)
file(READ Page.mustache page)
file(CONFIGURE OUTPUT Page.inc @ONLY CONTENT "R\"page(@page@)page\"\n")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptReport OBJECT ${sources})
target_include_directories(OnnxOptReport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(OnnxOptReport PUBLIC ONNXOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(OnnxOptReport PUBLIC OnnxOptCheck)
target_precompile_headers(OnnxOptReport PRIVATE <onnxopt/Plugin.h> <llvm/Support/FormatVariadic.h> <llvm/Support/JSON.h>)
