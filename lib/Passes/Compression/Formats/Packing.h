// Codes of one byte each, as operators store them.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// The same int8 numbers in int4.
Tensor packedAsInt4(const Tensor &codes);
/// For ONNX Runtime's block kernels: each row of an int8 matrix is filled up to `columns`, moved to the unsigned
/// numbers of 4 or 8 bits, and packed in whole bytes.
Tensor packedInRows(const Tensor &codes, int bits, int64_t columns);
/// The same floats in another type.
Tensor convertedTo(ElementType type, const Tensor &floats);

} // namespace onnxopt::compression
