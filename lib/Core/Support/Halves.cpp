#include "Support/Halves.h"

#include <cstring>

namespace onnxopt {

#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
static void store(const double *values, size_t count, char *bytes) {
  for (size_t i = 0; i < count; ++i) {
    const auto half = static_cast<Half>(static_cast<float>(values[i]));
    std::memcpy(bytes + i * sizeof half, &half, sizeof half);
  }
}

void storeHalves(ArrayRef<double> values, char *bytes) { store(values.data(), values.size(), bytes); }

} // namespace onnxopt
