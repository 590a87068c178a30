add_library(OnnxOptNumerics OBJECT Choice.cpp Kernels.cpp)
target_compile_definitions(OnnxOptNumerics PRIVATE ONNXOPT_INSTRUCTIONS=baseline)
set(kernels OnnxOptNumerics)

# A library of its own that hides its symbols, or else the linker could give other code its AVX2 copies of templates.
# GCC does not align the stack for AVX on Windows.
if(LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(OnnxOptAvx2 SHARED Kernels.cpp)
  target_compile_definitions(OnnxOptAvx2 PRIVATE ONNXOPT_INSTRUCTIONS=avx2)
  target_compile_options(OnnxOptAvx2 PRIVATE -mavx2 -mfma -ffp-contract=fast)
  target_link_options(OnnxOptAvx2 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
  set_target_properties(OnnxOptAvx2 PROPERTIES INSTALL_RPATH ${origin})
  target_compile_definitions(OnnxOptNumerics PRIVATE ONNXOPT_HAS_AVX2_KERNELS)
  list(APPEND kernels OnnxOptAvx2)
endif()

foreach(target IN LISTS kernels)
  target_link_libraries(${target} PRIVATE OnnxOptHeaders Eigen3::Eigen)
  target_compile_options(${target} PRIVATE -fno-math-errno)
endforeach()
