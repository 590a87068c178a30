#include "onnxopt/Numerics/Kernels.h"

#include "Support/Platform.h"

namespace onnxopt::numerics {

const Kernels &kernels() {
  static const Kernels &best = hasAvx2() ? avx2::kernels() : baseline::kernels();
  return best;
}

} // namespace onnxopt::numerics
