#include "Jitter.h"

#include <cstdlib>
#include <span>

namespace onnxopt::worker {
namespace {

/// Odd, and with well-mixed bits: the high bits of a product depend on all bits of the other factor.
constexpr uint64_t mixer = 0x9E3779B97F4A7C15;

/// Works on the encodings, in which neighbouring floats are neighbouring integers.
template <typename Bits, int FractionBits, int MostSteps>
void jitterEncodings(void *numbers, size_t count, int64_t seed, uint64_t salt) {
  constexpr Bits magnitudeMask = static_cast<Bits>(~Bits(0)) >> 1;
  constexpr Bits infinity = magnitudeMask >> FractionBits << FractionBits;
  constexpr Bits lowHalfOfFraction = (Bits(1) << (FractionBits / 2 + 1)) - 1;
  const uint64_t key = (static_cast<uint64_t>(std::abs(seed)) * mixer + salt) * mixer;
  const int64_t direction = seed < 0 ? -1 : 1;
  for (Bits &bits : std::span(static_cast<Bits *>(numbers), count)) {
    const Bits magnitude = bits & magnitudeMask;
    if ((bits & lowHalfOfFraction) == 0 || magnitude < MostSteps || magnitude >= infinity - MostSteps)
      continue;
    uint64_t hash = (magnitude ^ key) * mixer;
    hash = (hash ^ hash >> 32) * mixer >> 32;
    const int64_t steps = static_cast<int64_t>(hash * (2 * MostSteps + 1) >> 32) - MostSteps;
    bits += static_cast<Bits>(direction * steps);
  }
}

} // namespace

void jitter(void *numbers, size_t count, FloatFormat format, int64_t seed, uint64_t salt) {
  // A long sum in another order is off by several units. Kernels for float16 sum in float32, and round once.
  constexpr int afterLongSum = 16, afterOneRounding = 1;
  switch (format) {
  case FloatFormat::Half:
    return jitterEncodings<uint16_t, 10, afterOneRounding>(numbers, count, seed, salt);
  case FloatFormat::Single:
    return jitterEncodings<uint32_t, 23, afterLongSum>(numbers, count, seed, salt);
  case FloatFormat::Double:
    return jitterEncodings<uint64_t, 52, afterLongSum>(numbers, count, seed, salt);
  }
}

} // namespace onnxopt::worker
