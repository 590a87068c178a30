// How large the float32 values of a model get on samples.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Other inputs than the samples may go so many times as far.
constexpr double marginOverSamples = 4;

/// Which numbers stand for infinity, and so do not count.
struct Infinities {
  bool low, high;
};

/// The largest finite magnitude in a tensor of float32.
double largestIn(const Tensor &tensor, Infinities ignored);

struct Peak {
  /// Of the finite numbers, but for those of a mask.
  double magnitude = 0;
  bool holdsMask = false;
};

/// It lacks the values that were never computed, and those whose operands tell enough, such as a Transpose's.
using Peaks = llvm::DenseMap<const Value *, Peak>;

Expected<Peaks> measurePeaks(samples::Source &source, PassContext &context);

} // namespace onnxopt
