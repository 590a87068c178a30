// The elements of made-up inputs and constants.
#pragma once

#include "Verify/Generation/Random.h"
#include "Verify/Instance.h"

namespace onnxopt::verify {

enum class Numbers {
  Ordinary,
  Positive,
  Special, ///< 0, 1, halves, and those at and around the numbers that a model names.
  Ties,    ///< Only 0, 1 and 2, or their negatives, so that operands are often equal.
  Wide,    ///< From a hundredth to some hundreds.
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

/// The same model with other values for its inputs, and maybe other lengths for their dynamic axes.
Instance withOtherInputs(const Instance &instance, Numbers kind, bool changesLengths, ArrayRef<double> named,
                         Random &random);

} // namespace onnxopt::verify
