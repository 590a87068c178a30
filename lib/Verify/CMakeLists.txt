# Looking for counterexamples to a rewrite.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptVerify OBJECT ${sources})
onnxopt_compile_by_folder(OnnxOptVerify)
target_link_libraries(OnnxOptVerify PRIVATE OnnxOptReport)
target_compile_options(OnnxOptVerify PRIVATE ${cold_code})
target_precompile_headers(OnnxOptVerify REUSE_FROM OnnxOptReport)
