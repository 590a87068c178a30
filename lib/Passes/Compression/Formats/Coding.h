// How static quantization holds an activation.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// Holds 0.
struct Range {
  static Range unbounded() { return {-INFINITY, INFINITY}; }

  /// False if the value was always empty, 0 or not finite.
  bool isUsable() const { return low < high; }
  double peak() const { return std::max(-low, high); }
  Range within(Range bounds) const { return {std::max(low, bounds.low), std::min(high, bounds.high)}; }
  Range joinedWith(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range times(double factor) const { return {low * factor, high * factor}; }

  double low = 0, high = 0;
};

/// From the least to the largest number. Not usable if one is not finite.
Range rangeOfConstant(const Tensor &tensor);

/// Integers of 8 bits take 255 steps, or 127 each way if they are centred on 0.
constexpr double stepsInAll = 255, stepsEachWay = 127;
constexpr int middleOfUInt8 = 128;
constexpr double largestFloat8 = 448;

/// A code stands for `step * (code - zero)`.
struct Coding {
  /// For the few activations that 8 bits would ruin.
  Coding widened() const;
  bool isWide() const { return bitWidth(type) == 16; }
  bool isFloat8() const { return type == ElementType::Float8E4M3FN; }
  /// From one end of a range to the other, or if it is symmetric from 0 to either end.
  double numSteps() const;
  /// The part of a range that those steps cover.
  double extentOf(Range range) const { return isSymmetric ? range.peak() : range.high - range.low; }
  double stepOf(Range range) const;
  double zeroOf(Range range) const;

  ElementType type = ElementType::UInt8;
  bool isSymmetric = false;
  /// Whether each step is a float16, so that the model can be converted to that without a change to its codes.
  bool hasHalfSteps = false;
};

/// The next number away from 0 that float16 holds.
float roundedUpToHalf(float scale);

} // namespace onnxopt::compression
