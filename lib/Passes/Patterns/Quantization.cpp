// Quantize and dequantize pairs mark a tensor for the runtime, so one pair always stays.
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {

using namespace matchers;

namespace {

/// Between these, dequantizing an 8-bit number neither overflows nor underflows.
constexpr double minScale = 1e-30, maxScale = 1e30;

bool haveSameGrid(const Node &a, const Node &b) {
  return llvm::all_of(llvm::seq(1, 3), [&](int index) {
    const Tensor tensor = constantOf(a.operand(index));
    return tensor && tensor.numElements() == 1 && tensor.equals(constantOf(b.operand(index)));
  });
}

// Quantize(Dequantize(Quantize(x))) -> Quantize(x), where all use one float scale and one 8-bit zero point.
Outcome dropRequantization(Node &outer, Rewriter &rewriter) {
  const Node *dequantize = producerOf(outer.operand(0), "DequantizeLinear");
  if (!dequantize || !producerOf(dequantize->operand(0), "QuantizeLinear"))
    return rewriter.noMatch();
  const ElementType type = rewriter.elementTypeOf(outer.result());
  const double scale = std::abs(scalarOf(outer.operand(1)).value_or(0));
  if (!haveSameGrid(outer, *dequantize) || !isInteger(type) || bitWidth(type) != 8 ||
      rewriter.elementTypeOf(outer.operand(0)) != ElementType::Float || !(scale > minScale && scale < maxScale) ||
      outer.intAttribute("precision", 0) != 0)
    return rewriter.decline("the second rounding may change values");
  return rewriter.replaceWith(dequantize->operand(0));
}

} // namespace

Patterns quantizationPatterns() {
  return {{"drop-requantization", "Remove the middle of two equal quantize and dequantize pairs", "QuantizeLinear",
           dropRequantization}};
}

} // namespace onnxopt
