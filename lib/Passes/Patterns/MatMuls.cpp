// MatMul, Gemm and Einsum.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

/// Gemm's factors are floats, so only floats are given to it.
bool hasGemm(const Value *value, Rewriter &rewriter) {
  const ElementType type = rewriter.elementTypeOf(value);
  return isReal(type) && targetRuns("Gemm", type, rewriter);
}

bool multipliesMatrices(const Node &node, Rewriter &rewriter) {
  return rewriter.rankOf(node.operand(0)) == 2 && rewriter.rankOf(node.operand(1)) == 2;
}

// MatMul(a, b) + c -> Gemm(a, b, c) for matrices, and likewise for a Gemm that has no c yet.
Outcome fuseGemm(Node &add, Rewriter &rewriter) {
  if (add.operands().size() != 2)
    return rewriter.noMatch();
  for (int side : {0, 1}) {
    const auto layer = producerOf<ops::LinearLayer>(add.operand(side));
    if (!layer || layer->isConvolution || layer->bias() || !multipliesMatrices(*layer->node, rewriter))
      continue;
    const Node *product = layer->node;
    if (!hasGemm(product->result(), rewriter))
      return rewriter.decline("there is no Gemm for that type");
    if (!keepsShapeOf(add, product->result(), rewriter))
      return rewriter.decline("the addend may widen the product");
    if (!product->result()->hasOneUse())
      return rewriter.decline("that would leave no fewer nodes");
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
    if (!transpose || !multipliesMatrices(node, rewriter) || transpose->perm(2) != Integers{1, 0})
      continue;
    if (node.opType() == "MatMul" && (rewriter.opset() < 11 || !hasGemm(node.result(), rewriter)))
      return rewriter.decline("there is no Gemm for that type without a third operand");
    if (node.opType() == "MatMul" && producerOf(transpose->data(), "DequantizeLinear") &&
        rewriter.target().fuses(targets::Fusion::QuantizedNodes))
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

/// Whether the labels are those of MatMul: "Bij,Bjk->Bik" or "Bij,jk->Bik", for any batch labels B.
bool isMatrixProduct(StringRef a, StringRef b, StringRef result) {
  const std::string all = (a + b.take_back()).str();
  if (llvm::any_of(all, [&](char label) { return llvm::count(all, label) != 1; }) ||
      StringRef(all).take_back(3).contains('.'))
    return false;
  const bool sharesBatch = b.size() == 2 || b.drop_back(2) == a.drop_back(2);
  return sharesBatch && b[b.size() - 2] == a.back() && result == (a.drop_back() + b.take_back()).str();
}

// Einsum<"...ij,...jk->...ik">(a, b) -> MatMul(a, b), whatever the letters; b may lack the batch axes.
// It may also have its last two swapped, if the Transpose that this takes will be folded or merged.
Outcome einsumToMatMul(Node &einsum, Rewriter &rewriter) {
  const auto view = ops::Einsum::match(einsum);
  if (!view || view->operandLabels.size() != 2)
    return rewriter.noMatch();
  const StringRef a = view->operandLabels[0];
  std::string labels = view->operandLabels[1];
  if (a.size() < 2 || labels.size() < 2)
    return rewriter.noMatch();
  Value *right = einsum.operand(1);
  if (a.back() == labels.back() && rewriter.rankOf(right) >= 2 && right->hasOneUse() &&
      (constantOf(right) || producerOf(right, "Transpose"))) {
    Integers perm = allAxes(rewriter.rankOf(right));
    std::reverse(perm.end() - 2, perm.end());
    std::reverse(labels.end() - 2, labels.end());
    right = ops::Transpose::build(rewriter, right, perm);
  }
  if (!isMatrixProduct(a, labels, view->resultLabels))
    return rewriter.noMatch();
  // Einsum also broadcasts the contracted axis.
  if (!provablyEqual(rewriter.typeOf(einsum.operand(0)).dim(-1), rewriter.typeOf(right).dim(-2)) ||
      !hasGemm(einsum.result(), rewriter))
    return rewriter.decline("the contracted lengths may differ, or the type is not a float type");
  return rewriter.replaceWith(rewriter.create("MatMul", {einsum.operand(0), right}));
}

} // namespace

Patterns matMulPatterns() {
  return {
      {"fuse-gemm", "MatMul(a, b) + c -> Gemm(a, b, c) for matrices", "Add Sum", unlessRoundingMatters(fuseGemm)},
      {"transpose-into-gemm", "Fold the Transpose of a matrix into a Gemm", "Gemm MatMul", transposeIntoGemm},
      {"einsum-to-matmul", "Replace an Einsum that is a matrix product by MatMul", "Einsum",
       unlessRoundingMatters(einsumToMatMul)},
  };
}

} // namespace onnxopt
