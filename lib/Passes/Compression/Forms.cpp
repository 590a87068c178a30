#include "Compression/Forms.h"

namespace onnxopt::compression {

using enum ElementType;

namespace {

/// The opset in which a node will stand that needs `oldest`. `legalize` lowers a model that is too new for its
/// target.
int64_t opsetFor(int64_t oldest, int64_t ofModel, const targets::Needs *needs) {
  return std::max(oldest, needs ? std::min(ofModel, needs->newestOpset) : ofModel);
}

} // namespace

Forms::Forms(PassContext &context) : target(context.target()), modelOpset(context.model().graph().opset()) {
  const targets::Needs *needs = target.needs();
  const int64_t opset = opsetFor(opsetOfChannels, modelOpset, needs);
  auto runs = [&](StringRef opType, ArrayRef<ElementType> operands) {
    return target.runs({"", opType, opset, SmallVector<ElementType, 4>(operands)});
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
    const Node &node =
        rewriter.createNode("", "DequantizeLinear", {one, builders::scalar(rewriter, Float, 1), one});
    hasZeroPoints = !target.objectionTo(node, rewriter.shapes());
    return rewriter.noMatch();
  });
}

bool Forms::hasBlocks(ElementType type, int64_t blockSize) const {
  const targets::Needs *needs = target.needs();
  const Attribute size = Attribute::ofInt("block_size", blockSize);
  return (!needs || needs->newestOpset >= opsetOfBlocks) &&
         target.runs({"", "DequantizeLinear", opsetFor(opsetOfBlocks, modelOpset, needs), {type, Float}, {}, size});
}

} // namespace onnxopt::compression
