#include "Compression/Formats/Coding.h"

#include <cmath>

namespace onnxopt::compression {

using enum ElementType;

Range rangeOfConstant(const Tensor &tensor) {
  constexpr int64_t elementsAtOnce = 1 << 16;
  Range range;
  std::vector<double> numbers;
  for (int64_t first = 0; first < tensor.numElements(); first += elementsAtOnce) {
    numbers.resize(std::min(elementsAtOnce, tensor.numElements() - first));
    tensor.readReals(first, numbers);
    for (const double number : numbers) {
      if (!std::isfinite(number))
        return {};
      range = {std::min(range.low, number), std::max(range.high, number)};
    }
  }
  return range.isUsable() ? range : Range{0, 1};
}

Coding Coding::widened() const {
  return {type == Int8 || type == Int16 ? Int16 : UInt16, isSymmetric, hasHalfSteps};
}

double Coding::numSteps() const {
  if (isFloat8())
    return largestFloat8;
  return std::ldexp(1, static_cast<int>(bitWidth(type)) - (isSymmetric ? 1 : 0)) - 1;
}

double Coding::stepOf(Range range) const {
  constexpr float smallestStep = 1e-12F;
  const float step = std::max(static_cast<float>(extentOf(range) / numSteps()), smallestStep);
  return hasHalfSteps ? roundedUpToHalf(step) : step;
}

double Coding::zeroOf(Range range) const {
  if (isFloat8())
    return 0;
  const double middle = std::ldexp(1, static_cast<int>(bitWidth(type)) - 1);
  const double ifUnsigned = isSymmetric ? middle : std::min(std::nearbyint(-range.low / stepOf(range)), numSteps());
  return type == Int8 || type == Int16 ? ifUnsigned - middle : ifUnsigned;
}

float roundedUpToHalf(float scale) {
  constexpr int leastExponent = -24, bitsOfFraction = 10;
  const float step = std::ldexp(1.F, std::max(std::ilogb(scale) - bitsOfFraction, leastExponent));
  return std::copysign(std::ceil(std::abs(scale) / step) * step, scale);
}

} // namespace onnxopt::compression
