// How far two results are apart.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

struct Tolerance {
  double relative = 1e-3, absolute = 1e-5;
};

struct Difference {
  /// Takes in another run's.
  Difference &operator+=(const Difference &other);
  /// In decibels; infinite without noise.
  double snr() const;
  /// The share of rows, along the last axis, whose largest element stays so. For integers, that of equal elements.
  std::optional<double> top1() const;

  double largestError = 0;
  std::string mismatch;     ///< The first place that is beyond the tolerance; empty if there is none.
  bool isComparable = true; ///< Whether the shapes agree, and what differs is numbers.
  double signal = 0, noise = 0;
  int64_t rows = 0, agreeingRows = 0;
};

/// Integers and strings must be equal. For reals, equal NaNs and infinities agree, and the relative tolerance
/// applies to the larger of an element and the median magnitude of its tensor. A 16-bit type gets at least its own
/// precision.
Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance);

} // namespace onnxopt
