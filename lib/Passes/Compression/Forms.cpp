#include "Compression/Forms.h"

namespace onnxopt::compression {

using enum ElementType;

Forms::Forms(PassContext &context) : target(context.target()) {
  const targets::Needs *needs = target.needs();
  const int64_t opset = std::clamp(context.model().graph().opset(), opsetOfChannels,
                                   std::max(needs ? needs->newestOpset : INT64_MAX, opsetOfChannels));
  auto runs = [&](StringRef opType, ArrayRef<ElementType> operands) {
    return !needs || target.runs({"", opType, opset, SmallVector<ElementType, 4>(operands)});
  };
  hasVendorKernels = needs && target.runs({"com.microsoft", "MatMulNBits", 1, {Float}}) &&
                     target.runs({"com.microsoft", "GatherBlockQuantized", 1, {UInt8}}) &&
                     target.runs({"com.microsoft", "MatMulIntegerToFloat", 1, {UInt8}});
  hasDequantize = runs("DequantizeLinear", {Int8, Float});
  hasQuantize = hasDequantize && runs("QuantizeLinear", {Float, Float, Int8});
  hasUnsignedIntegers = runs("DequantizeLinear", {UInt8, Float});
  hasIntegerProduct = hasQuantize && runs("MatMulInteger", {UInt8, Int8});
  hasIntegerBias = runs("DequantizeLinear", {Int32, Float});
  hasIntegerLookup = runs("Gather", Int8);
  if (!needs || !hasDequantize)
    return;
  // Only a node shows the value of a zero point to the target. The rewrite is undone.
  context.rewrite("probe-zero-point", nullptr, [&](Rewriter &rewriter) {
    Value *one = builders::scalar(rewriter, Int8, 1);
    const Node &node = rewriter.createNode("", "DequantizeLinear", {one, builders::scalar(rewriter, Float, 1), one});
    hasZeroPoints = !target.objectionTo(node, rewriter.shapes());
    return rewriter.noMatch();
  });
}

bool Forms::hasBlocks(ElementType type, int64_t blockSize) const {
  const targets::Needs *needs = target.needs();
  const Attribute size = Attribute::ofInt("block_size", blockSize);
  return !needs || (needs->newestOpset >= opsetOfBlocks &&
                    target.runs({"", "DequantizeLinear", opsetOfBlocks, {type, Float}, {}, size}));
}

} // namespace onnxopt::compression
