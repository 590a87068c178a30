// The bias of a layer on integers. It also makes up for what rounding the weight does to the mean of the result.
#pragma once

#include "Compression/Emit/StoredWeight.h"

namespace onnxopt::compression {

/// A quantized bias stays within this, to leave room in int32 for the products.
constexpr double largestBias = 0x1p30;

class Bias {
public:
  Bias(const Reader &reader, const Encoding &encoding, double inputStep);

  bool fits() const;
  /// Nothing for a layer that takes none.
  Term in(ElementType type, Rewriter &rewriter) const;
  /// Those of the sums of the products, too.
  Term scalesIn(Rewriter &rewriter) const;
  Term dequantized(Rewriter &rewriter) const;

  /// By which the weight's scales are multiplied.
  double weightFactor;

private:
  std::vector<double> floats, integers, scales;
  Integers dimsOfScales;
};

} // namespace onnxopt::compression
