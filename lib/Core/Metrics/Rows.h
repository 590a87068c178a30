// The measures of rows along the last axis.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt::metrics {

struct RowMeans {
  double kl, cosine;
};

/// The tensors have equal shapes in pairs. Nothing unless some hold floats in rows of more than one element. A row
/// in which the original has a NaN does not count.
std::optional<RowMeans> rowMeansOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got);

} // namespace onnxopt::metrics
