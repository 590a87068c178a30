// The ways of holding and using quantized weights that the target has.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

class Forms {
public:
  explicit Forms(PassContext &context);

  /// Whether DequantizeLinear takes integers of that type in blocks of that size.
  bool hasBlocks(ElementType type, int64_t blockSize) const;
  bool hasFloat8() const;
  /// Whether it takes activations of that type of 16 bits.
  bool has16Bits(ElementType type) const;

  const targets::Target &target;
  const int64_t modelOpset;
  /// MatMulNBits, GatherBlockQuantized and MatMulIntegerToFloat. A runtime that has them is ONNX Runtime, which
  /// computes other nodes on constants once, as it loads a model, but a DequantizeLinear in every run.
  bool hasVendorKernels;
  /// Those of them for weights in blocks, which a GPU may have alone.
  bool hasBlockKernels;
  bool hasDequantize, hasQuantize, hasIntegerProduct, hasIntegerBias, hasIntegerLookup, hasUnsignedIntegers;
  bool hasZeroPoints;
};

/// The opsets that brought DequantizeLinear with a scale for each channel, with scales of float16, and with blocks;
/// and the Reshape that leaves an empty tensor empty.
constexpr int64_t opsetOfChannels = 13, opsetOfHalfScales = 19, opsetOfBlocks = 21, opsetOfAllowZero = 14;

} // namespace onnxopt::compression
