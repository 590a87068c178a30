#include "onnxopt/Numerics/Kernels.h"

namespace onnxopt::numerics {

const Kernels &kernels() {
#ifdef ONNXOPT_HAS_AVX2_KERNELS
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return avx2::kernels();
#endif
  return baseline::kernels();
}

} // namespace onnxopt::numerics
