// A value in integers, and as the floats that those stand for.
#pragma once

#include "Compression/Formats/Coding.h"

namespace onnxopt::compression {

struct Quantized {
  /// The scale and the zero point for a range, as yet without a value.
  static Quantized forRange(Range range, const Coding &coding, Rewriter &rewriter);
  /// A constant that is stored as its codes.
  static Quantized ofConstant(const Tensor &tensor, Range range, const Coding &coding, Rewriter &rewriter);

  /// These give a value the same scale and zero point.
  Quantized ofFloats(Value *value, Rewriter &rewriter) const;
  Quantized ofIntegers(Value *value, Rewriter &rewriter) const;

  Value *scale = nullptr, *zeroPoint = nullptr;
  double step = 0;
  Value *integers = nullptr, *floats = nullptr;
};

} // namespace onnxopt::compression
