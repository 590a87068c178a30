// MatMul, Gemm and Einsum.
#include "Patterns/Families.h"

namespace onnxopt {
namespace {

bool hasGemm(const Value *value, Rewriter &rewriter) {
  using enum ElementType;
  return llvm::is_contained({Float, Float16, Double}, rewriter.elementTypeOf(value));
}

// MatMul(a, b) + c -> Gemm(a, b, c) for matrices, and likewise for a Gemm that has no c yet.
Outcome fuseGemm(Node &add, Rewriter &rewriter) {
  if (add.operands().size() != 2)
    return rewriter.noMatch();
  for (int side : {0, 1}) {
    const Node *product = producerOf(add.operand(side));
    if (!product || (product->opType() != "MatMul" && (product->opType() != "Gemm" || product->operand(2))) ||
        rewriter.rankOf(product->operand(0)) != 2 || rewriter.rankOf(product->operand(1)) != 2)
      continue;
    if (!hasGemm(product->result(), rewriter))
      return rewriter.decline("runtimes may lack Gemm for that type");
    if (!keepsShapeOf(add, product->result(), rewriter))
      return rewriter.decline("the addend may widen the product");
    SmallVector<Attribute> attributes(product->attributes());
    llvm::erase_if(attributes, [](const Attribute &attribute) { return attribute.name() == "beta"; });
    return rewriter.replaceIfSmaller(
        rewriter.create("Gemm", {product->operand(0), product->operand(1), add.operand(1 - side)}, attributes));
  }
  return rewriter.noMatch();
}

// A Transpose of a matrix that a Gemm or a MatMul of matrices reads becomes transA or transB.
Outcome transposeIntoGemm(Node &node, Rewriter &rewriter) {
  for (int side : {0, 1}) {
    const auto transpose = producerOf<ops::Transpose>(node.operand(side));
    if (!transpose || rewriter.rankOf(node.operand(0)) != 2 || rewriter.rankOf(node.operand(1)) != 2 ||
        transpose->perm(2) != Integers{1, 0})
      continue;
    if (node.opType() == "MatMul" && (rewriter.opset() < 11 || !hasGemm(node.result(), rewriter)))
      return rewriter.decline("there is no Gemm for that type without a third operand");
    // Runtimes fuse DequantizeLinear, Transpose and MatMul into an integer kernel.
    if (node.opType() == "MatMul" && producerOf(transpose->data(), "DequantizeLinear"))
      return rewriter.decline("the operand is quantized");
    const StringRef flag = side == 0 ? "transA" : "transB";
    SmallVector<Value *> operands(node.operands());
    operands[side] = transpose->data();
    SmallVector<Attribute> attributes(node.attributes());
    llvm::erase_if(attributes, [&](const Attribute &attribute) { return attribute.name() == flag; });
    if (node.intAttribute(flag, 0) == 0)
      attributes.push_back(Attribute::ofInt(flag, 1));
    return rewriter.replaceWith(rewriter.create("Gemm", operands, attributes));
  }
  return rewriter.noMatch();
}

// Einsum<"...ij,...jk->...ik">(a, b) -> MatMul(a, b), whatever the letters; b may lack the batch axes.
// It may also have its last two swapped, if the Transpose that this takes will be folded or merged.
Outcome einsumToMatMul(Node &einsum, Rewriter &rewriter) {
  std::string equation = einsum.stringAttribute("equation").str();
  llvm::erase(equation, ' ');
  const auto [operands, result] = StringRef(equation).split("->");
  const auto [a, written] = operands.split(',');
  if (einsum.operands().size() != 2 || a.size() < 2 || written.size() < 2 || result.size() != a.size())
    return rewriter.noMatch();
  Value *right = einsum.operand(1);
  std::string labels = written.str();
  if (a.back() == written.back() && rewriter.rankOf(right) >= 2 && right->hasOneUse() &&
      (constantOf(right) || producerOf(right, "Transpose"))) {
    Integers perm = allAxes(rewriter.rankOf(right));
    std::reverse(perm.end() - 2, perm.end());
    std::reverse(labels.end() - 2, labels.end());
    right = ops::Transpose::build(rewriter, right, perm);
  }
  const StringRef b = labels;
  const std::string letters = (a + b.take_back()).str();
  const bool areDistinct = llvm::all_of(letters, [&](char c) { return c == '.' || llvm::count(letters, c) == 1; });
  if (!areDistinct || StringRef(letters).take_back(3).contains('.') ||
      result != (a.drop_back() + b.take_back()).str() || b[b.size() - 2] != a.back() ||
      (b.size() > 2 && b.drop_back(2) != a.drop_back(2)))
    return rewriter.noMatch();
  // Einsum also broadcasts the contracted axis.
  if (!provablyEqual(rewriter.typeOf(einsum.operand(0)).dim(-1), rewriter.typeOf(right).dim(-2)) ||
      !hasGemm(einsum.result(), rewriter))
    return rewriter.decline("the contracted lengths may differ, or the type is not real");
  return rewriter.replaceWith(rewriter.create("MatMul", {einsum.operand(0), right}));
}

} // namespace

Patterns matMulPatterns() {
  return {
      {"fuse-gemm", "MatMul(a, b) + c -> Gemm(a, b, c) for matrices", "Add Sum", fuseGemm},
      {"transpose-into-gemm", "Fold the Transpose of a matrix into a Gemm", "Gemm MatMul", transposeIntoGemm},
      {"einsum-to-matmul", "Replace an Einsum that is a matrix product by MatMul", "Einsum", einsumToMatMul},
  };
}

} // namespace onnxopt
