// Converts to float16 with the processor's own instructions, where it has them.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <cmath>

namespace onnxopt {

#ifdef __aarch64__
using Half = __fp16;
#elif defined(_WIN32)
/// There, Clang and the run-time library of GCC pass a _Float16 in different registers.
class Half {
public:
  Half() = default;
  explicit Half(double value) : bits((std::signbit(value) ? sign : 0) | bitsOf(std::abs(value))) {}
  explicit operator double() const { return std::copysign(magnitude(), (bits & sign) != 0 ? -1 : 1); }

private:
  static constexpr int sign = 0x8000, infinity = 0x7c00, quietNaN = 0x7e00, leadingOne = 0x400;

  static int bitsOf(double size) {
    if (!(size < 65520))
      return std::isnan(size) ? quietNaN : infinity;
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    return (exponent + 14) * leadingOne + static_cast<int>(std::rint(std::ldexp(size, 10 - exponent)));
  }

  double magnitude() const {
    const int size = bits & ~sign, exponent = std::max(size / leadingOne, 1);
    if (size >= infinity)
      return size == infinity ? INFINITY : NAN;
    return std::ldexp(size - (exponent - 1) * leadingOne, exponent - 25);
  }

  uint16_t bits;
};
#else
using Half = _Float16;
#endif

/// Rounds to float first. `bytes` may be unaligned.
void storeHalves(ArrayRef<double> values, char *bytes);

} // namespace onnxopt
