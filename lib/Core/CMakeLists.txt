# The list of schemas that libonnx's headers declare, for Ops/SchemaTable.cpp.
find_path(ONNX_DEFS_DIR operator_sets.h HINTS ${ONNX_DIR}/../../../include PATH_SUFFIXES onnx/defs REQUIRED)
file(STRINGS ${ONNX_DEFS_DIR}/operator_sets.h own REGEX "^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME")
file(STRINGS ${ONNX_DEFS_DIR}/operator_sets_ml.h ml REGEX "^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME")
string(REGEX MATCHALL "\\([^)]*\\)" schemas "${own} ${ml}")
list(JOIN schemas "\nONNXOPT_SCHEMA" schemas)
file(CONFIGURE OUTPUT Schemas.inc CONTENT "ONNXOPT_SCHEMA${schemas}\n")
onnxopt_embed(${PROJECT_SOURCE_DIR}/targets/default.yaml DefaultProfile.inc)
onnxopt_embed(${PROJECT_SOURCE_DIR}/targets/releases/onnxruntime.yaml Releases.inc)


file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Support/(Posix|Windows)/")
file(GLOB system_sources CONFIGURE_DEPENDS Support/${system}/*.cpp)
add_library(OnnxOptCoreParts OBJECT ${sources} ${system_sources})
onnxopt_compile_by_folder(OnnxOptCoreParts)
target_include_directories(OnnxOptCoreParts PRIVATE . ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/targets)
target_link_libraries(OnnxOptCoreParts PRIVATE OnnxOptHeaders ONNX::onnx Png TurboJpeg XxHash YamlCpp Zlib)
target_compile_definitions(OnnxOptCoreParts PRIVATE ONNXOPT_RUNTIME_NAME="${runtime_name}")
target_precompile_headers(OnnxOptCoreParts PRIVATE <llvm/ADT/DenseSet.h> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h>
                          <llvm/ADT/StringMap.h> <llvm/Support/Error.h> <llvm/Support/raw_ostream.h> <map> <set>
                          <onnxopt/IR/Model.h> <llvm/Support/FileSystem.h> <cmath>)
