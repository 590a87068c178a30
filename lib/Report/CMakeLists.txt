# What the tools show: the terminal's summary, JSON, HTML and DOT.
onnxopt_embed(Page.mustache Page.inc)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptReport OBJECT ${sources})
onnxopt_compile_by_folder(OnnxOptReport)
target_include_directories(OnnxOptReport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(OnnxOptReport PUBLIC ONNXOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(OnnxOptReport PUBLIC OnnxOptCheck)
target_compile_options(OnnxOptReport PRIVATE ${cold_code})
target_precompile_headers(OnnxOptReport PRIVATE <onnxopt/Plugin.h> <llvm/Support/JSON.h> <cmath> <random>)
