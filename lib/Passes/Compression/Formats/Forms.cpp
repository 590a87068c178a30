#include "Compression/Formats/Forms.h"

namespace onnxopt::compression {

using enum ElementType;

namespace {

/// The opset in which a node will stand that needs `oldest`. `legalize` lowers a model that is too new for its
/// target.
int64_t opsetFor(int64_t oldest, int64_t ofModel, const targets::Target &target) {
  return std::max(oldest, std::min(ofModel, target.needs().newestOpset));
}

} // namespace

Forms::Forms(PassContext &context) : target(context.target()), modelOpset(context.model().graph().opset()) {
  const int64_t opset = opsetFor(opsetOfChannels, modelOpset, target);
  auto runs = [&](StringRef opType, ArrayRef<ElementType> operands) {
    return target.runs({"", opType, opset, SmallVector<ElementType, 4>(operands)});
  };
  hasBlockKernels = !target.isAssumed() && target.runs({"com.microsoft", "MatMulNBits", 1, {Float}}) &&
                    target.runs({"com.microsoft", "GatherBlockQuantized", 1, {UInt8}});
  hasVendorKernels = hasBlockKernels && target.runs({"com.microsoft", "MatMulIntegerToFloat", 1, {UInt8}});
  hasDequantize = runs("DequantizeLinear", {Int8, Float});
  hasQuantize = hasDequantize && runs("QuantizeLinear", {Float, Float, Int8});
  // A profile may give a layer's types as those of its quantized group.
  auto needsSigned = [&](StringRef layer) {
    return !runs(layer, Float) && !runs(layer, UInt8) && runs(layer, Int8);
  };
  hasUnsignedIntegers = runs("DequantizeLinear", {UInt8, Float}) &&
                        llvm::none_of(ArrayRef<StringRef>{"Conv", "Gemm", "MatMul"}, needsSigned);
  hasIntegerProduct = hasQuantize && runs("MatMulInteger", {UInt8, Int8});
  hasIntegerBias = runs("DequantizeLinear", {Int32, Float});
  hasIntegerLookup = runs("Gather", Int8);
  const Tensor constants[] = {{}, {}, Tensor::ofIntegers(Int8, {}, 1)};
  hasZeroPoints =
      !hasDequantize || target.runs({"", "DequantizeLinear", opset, {Int8, Float, Int8}, {}, {}, constants});
}

bool Forms::hasFloat8() const {
  return target.needs().newestOpset >= opsetOfHalfScales &&
         target.runs(
             {"", "DequantizeLinear", opsetFor(opsetOfHalfScales, modelOpset, target), {Float8E4M3FN, Float}});
}

bool Forms::has16Bits(ElementType type) const {
  return target.needs().newestOpset >= opsetOfBlocks &&
         (target.quantization().has16Bits ||
          target.runs({"", "DequantizeLinear", opsetFor(opsetOfBlocks, modelOpset, target), {type, Float}}));
}

bool Forms::hasBlocks(ElementType type, int64_t blockSize) const {
  const Attribute size = Attribute::ofInt("block_size", blockSize);
  return target.needs().newestOpset >= opsetOfBlocks &&
         target.runs(
             {"", "DequantizeLinear", opsetFor(opsetOfBlocks, modelOpset, target), {type, Float}, {}, size});
}

} // namespace onnxopt::compression
