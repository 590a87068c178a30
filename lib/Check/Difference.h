// How far two results are apart.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

struct Tolerance {
  double relative = 1e-3, absolute = 1e-5;
};

struct Difference {
  double largestError = 0;
  std::string mismatch; ///< The first place that is beyond the tolerance; empty if there is none.
};

/// Integers and strings must be equal. For reals, equal NaNs and infinities agree, and the relative tolerance
/// applies to the larger of an element and the median magnitude of its tensor. A 16-bit type gets at least its own
/// precision.
Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance);

} // namespace onnxopt
