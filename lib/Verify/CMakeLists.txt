# Looking for counterexamples to a rewrite.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptVerify OBJECT ${sources})
target_link_libraries(OnnxOptVerify PRIVATE OnnxOptCheck)
target_precompile_headers(OnnxOptVerify REUSE_FROM OnnxOptCheck)
