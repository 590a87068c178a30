# A whole run as one call, for the command line and for other hosts.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptDriverParts OBJECT ${sources})
onnxopt_compile_by_folder(OnnxOptDriverParts)
target_link_libraries(OnnxOptDriverParts PRIVATE OnnxOptReport)
target_compile_options(OnnxOptDriverParts PRIVATE ${cold_code})
target_precompile_headers(OnnxOptDriverParts REUSE_FROM OnnxOptReport)
