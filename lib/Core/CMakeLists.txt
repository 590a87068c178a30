# The list of schemas that libonnx's headers declare, for Ops/SchemaTable.cpp.
find_path(ONNX_DEFS_DIR operator_sets.h PATH_SUFFIXES onnx/defs REQUIRED)
file(STRINGS ${ONNX_DEFS_DIR}/operator_sets.h own REGEX "^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME")
file(STRINGS ${ONNX_DEFS_DIR}/operator_sets_ml.h ml REGEX "^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME")
string(REGEX MATCHALL "\\([^)]*\\)" schemas "${own} ${ml}")
list(JOIN schemas "\nONNXOPT_SCHEMA" schemas)
file(CONFIGURE OUTPUT Schemas.inc CONTENT "ONNXOPT_SCHEMA${schemas}\n")
set_source_files_properties(Ops/SchemaTable.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# Loops over weights.
set_source_files_properties(IR/Elements.cpp Support/Halves.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptCore SHARED ${sources})
add_library(OnnxOpt::Core ALIAS OnnxOptCore)

target_compile_features(OnnxOptCore PUBLIC cxx_std_20)
target_include_directories(OnnxOptCore PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(OnnxOptCore SYSTEM PUBLIC $<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS}>
                           PRIVATE ${XXHASH_INCLUDE_DIR} ${ZIP_INCLUDE_DIR})


# All of LLVM Support lives in the core, so that the tool and plugins share one copy without loading libLLVM.
target_link_libraries(OnnxOptCore PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,LLVMSupport> ONNX::onnx protobuf::libprotobuf
                      yaml-cpp::yaml-cpp ${XXHASH_LIBRARY} ${ZIP_LIBRARY} PNG::PNG ${JPEG_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(OnnxOptCore PRIVATE LINKER:--as-needed LINKER:-Bsymbolic-functions
  LINKER:--exclude-libs,libonnx.a:libonnx_proto.a)
target_precompile_headers(OnnxOptCore PRIVATE <llvm/ADT/DenseSet.h> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h>
                          <llvm/ADT/StringMap.h> <llvm/Support/Error.h> <llvm/Support/raw_ostream.h> <map> <set>)
