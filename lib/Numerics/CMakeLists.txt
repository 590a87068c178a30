add_library(OnnxOptNumerics OBJECT Choice.cpp Kernels.cpp)
target_include_directories(OnnxOptNumerics PRIVATE ../Core)
target_compile_definitions(OnnxOptNumerics PRIVATE ONNXOPT_INSTRUCTIONS=baseline)

# A library of its own that hides its symbols, or else the linker could give other code its AVX2 copies of templates.
add_library(OnnxOptAvx2 SHARED Kernels.cpp)
target_compile_definitions(OnnxOptAvx2 PRIVATE ONNXOPT_INSTRUCTIONS=avx2)
target_compile_options(OnnxOptAvx2 PRIVATE -mavx2 -mfma)
target_link_options(OnnxOptAvx2 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)

foreach(target OnnxOptNumerics OnnxOptAvx2)
  target_link_libraries(${target} PRIVATE OnnxOptHeaders Eigen3::Eigen)
  target_compile_options(${target} PRIVATE -ftree-vectorize -fno-math-errno)
endforeach()
