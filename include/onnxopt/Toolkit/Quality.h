// How close a lossy result is to the original's, in the measures that --check uses.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt::quality {

/// Whether the name is that of a decoder's cache, whose rows are neither classes nor features.
bool isCacheOutput(StringRef name);

/// Means over the rows along the last axis.
struct RowMeans {
  double kl, cosine;
};

/// The tensors have equal shapes in pairs. Nothing unless some hold reals in rows of more than one element. A row
/// in which the original has a NaN does not count.
std::optional<RowMeans> rowMeansOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got);

struct Sums {
  /// False if the shapes differ, or what differs is not numbers.
  bool isComparable;
  /// Of the squares of the original's reals, and of their errors.
  double signal, noise;
  /// The rows whose largest element stays so; for integers, the elements that stay.
  int64_t rows, agreeingRows;
};

Sums sumsOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got);

} // namespace onnxopt::quality
