# Comparing, blaming and reducing. For the tools only, so it may use the core's private headers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptCheck OBJECT ${sources})
onnxopt_compile_by_folder(OnnxOptCheck)
target_include_directories(OnnxOptCheck PUBLIC .. ../Core)
target_link_libraries(OnnxOptCheck PUBLIC OnnxOptHeaders)
target_precompile_headers(OnnxOptCheck PRIVATE <onnxopt/Plugin.h> <cmath> <random>)
