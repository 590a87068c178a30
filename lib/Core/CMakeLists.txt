file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(OnnxOptCore SHARED ${sources})
add_library(OnnxOpt::Core ALIAS OnnxOptCore)

target_compile_features(OnnxOptCore PUBLIC cxx_std_20)
target_include_directories(OnnxOptCore PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_include_directories(OnnxOptCore SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS}
                           PRIVATE ${ONNXRUNTIME_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR} ${ZIP_INCLUDE_DIR})


# All of LLVM Support lives in the core, so that the tool and plugins share one copy without loading libLLVM.
target_link_libraries(OnnxOptCore PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,LLVMSupport> ONNX::onnx protobuf::libprotobuf
                      yaml-cpp::yaml-cpp ${XXHASH_LIBRARY} ${ZIP_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(OnnxOptCore PRIVATE LINKER:--as-needed LINKER:-Bsymbolic-functions)
target_precompile_headers(OnnxOptCore PRIVATE <llvm/ADT/DenseSet.h> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h>
                          <llvm/ADT/StringMap.h> <llvm/Support/Error.h> <llvm/Support/raw_ostream.h> <map> <set>)
