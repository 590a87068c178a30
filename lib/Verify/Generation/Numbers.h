// The elements of made-up inputs and constants.
#pragma once

#include "Verify/Generation/Random.h"
#include "Verify/Instance.h"

namespace onnxopt::verify {

enum class Numbers {
  Ordinary,
  Positive,
  Special,    ///< 0, 1, halves, and those at and around the numbers that a model names.
  Ties,       ///< Only 0, 1 and 2, or their negatives, so that operands are often equal.
  Wide,       ///< From a hundredth to some hundreds.
  Neighbours, ///< Integers at and just past the powers of two at which narrower types end. Floats are as Ties.
  // With these a sum or a product of two leaves would leave the type's range, so only one leaf gets them.
  Offset, ///< Close together, around 1,000.
  Huge,
  Tiny,
  NotFinite,
};

/// Those in its small constants and in its attributes.
std::vector<double> numbersNamedBy(const Instance &instance);

Tensor drawTensor(ElementType type, ArrayRef<int64_t> dims, Numbers kind, ArrayRef<double> named, Random &random);

/// Whether a product of two such numbers would leave the range of the type.
bool isExtreme(double number, ElementType type);

struct InputChange {
  Numbers kind;
  ArrayRef<double> named;
  bool changesLengths; ///< Of the dynamic axes.
  /// Only a model that may narrow an int64 gets one past 32 bits, which ONNX Runtime compares wrongly.
  bool mayNarrow;
};

/// The same model with other values for its inputs.
Instance withOtherInputs(const Instance &instance, const InputChange &change, Random &random);

} // namespace onnxopt::verify
