// How far two results are apart.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

/// An element may be off by `absolute`, plus `relative` times the larger of its own magnitude and the typical
/// magnitude of its tensor. Around a large offset, the spread of the elements takes the place of those. A 16-bit
/// type gets at least its own precision.
struct Tolerance {
  /// This, but no narrower than the default.
  Tolerance orDefault() const {
    return {std::max(relative, Tolerance().relative), std::max(absolute, Tolerance().absolute), isFixed};
  }
  double relative = 1e-3, absolute = 1e-5;
  /// Whether the user has set it. If not, `absolute` shrinks for a tensor whose numbers are all tiny.
  bool isFixed = false;
};

/// Errors as multiples of what the tolerance allows.
struct Distance {
  Distance &operator+=(const Distance &other);
  double rootMeanSquare() const;
  bool isTolerated() const { return peak <= 1; }

  double peak = 0, squares = 0;
  int64_t count = 0;
  double relativeTolerance = 0;
};

struct Difference {
  /// Takes in another run's.
  Difference &operator+=(const Difference &other);
  /// In decibels; infinite without noise.
  double snr() const;
  /// The share of rows, along the last axis, whose largest element stays so. For integers, that of equal elements.
  std::optional<double> top1() const;

  double largestError = 0;
  Distance distance;
  std::string mismatch;     ///< The first place that is beyond the tolerance; empty if there is none.
  bool isComparable = true; ///< Whether the shapes agree, and what differs is numbers.
  double signal = 0, noise = 0;
  int64_t rows = 0, agreeingRows = 0;
};

/// Whether an element is the fill of a mask in both models. It then says nothing about how close they are.
inline bool isMaskedInBoth(double wanted, double got) {
  constexpr double highestFill = -1e4;
  return wanted <= highestFill && wanted == got;
}

/// Whether the elements are amounts, as floats and the bytes of a picture are, rather than labels.
bool isSignal(ElementType type);

/// Integers and strings must be equal. Equal NaNs and infinities agree.
Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance);

/// Lends the numbers of two tensors of one shape piece by piece, in whole rows along the last axis.
void forEachPieceOfBoth(const Tensor &first, const Tensor &second,
                        function_ref<void(int64_t start, ArrayRef<double>, ArrayRef<double>)> visit);

} // namespace onnxopt
