// Patterns for two operators of ONNX Runtime's own, as the set "onnxruntime":
//   LayerNormalization(x + skip, scale, bias) -> com.microsoft.SkipLayerNormalization(x, skip, scale, bias)
//   Gelu(x + bias)                            -> com.microsoft.BiasGelu(x, bias)
#include <onnxopt/Plugin.h>

using namespace onnxopt;

namespace {

/// Whether `value` is a vector as long as the last axis of `data`.
bool isRowOf(const Value *value, const Type &data, Rewriter &rewriter) {
  return rewriter.rankOf(value) == 1 && provablyEqual(rewriter.typeOf(value).dim(0), data.dim(-1));
}

Outcome fuseSkipLayerNormalization(Node &norm, Rewriter &rewriter) {
  Node *add = producerOf(norm.operand(0), "Add");
  if (!add || norm.result(1) || norm.result(2))
    return rewriter.noMatch();
  const Type type = rewriter.typeOf(add->result());
  if (type.elementType() != ElementType::Float || type.rank() != 3 ||
      normalizeAxis(norm.intAttribute("axis", -1), 3) != 2 || !isRowOf(norm.operand(1), type, rewriter) ||
      (norm.operand(2) && !isRowOf(norm.operand(2), type, rewriter)))
    return rewriter.decline("the runtime's operator normalizes the last of three axes, in float");
  if (!sameShape(rewriter.typeOf(add->operand(0)), rewriter.typeOf(add->operand(1))))
    return rewriter.decline("the sum broadcasts");
  rewriter.importOpset("com.microsoft", 1);
  // The fourth result is the sum, which the next residual connection may read.
  const bool needsSum = !add->result()->hasOneUse();
  Node &fused =
      rewriter.createNode("com.microsoft", "SkipLayerNormalization",
                          {add->operand(0), add->operand(1), norm.operand(1), norm.operand(2)},
                          Attribute::ofFloat("epsilon", norm.floatAttribute("epsilon", 1e-5F)), needsSum ? 4 : 1);
  rewriter.replace(norm, fused.result());
  if (needsSum)
    rewriter.replace(*add, fused.result(3));
  return rewriter.done();
}

Outcome fuseBiasGelu(Node &gelu, Rewriter &rewriter) {
  const Node *add = producerOf(gelu.operand(0), "Add");
  for (int side = 0; add && side < 2; ++side) {
    const Type &type = rewriter.typeOf(add->operand(side));
    if (!isRowOf(add->operand(1 - side), type, rewriter))
      continue;
    if (gelu.stringAttribute("approximate", "none") != "none" || type.elementType() != ElementType::Float)
      return rewriter.decline("the runtime's operator is the exact Gelu, in float");
    rewriter.importOpset("com.microsoft", 1);
    return rewriter.replaceIfSmaller(
        rewriter.createNode("com.microsoft", "BiasGelu", {add->operand(side), add->operand(1 - side)}).results());
  }
  return rewriter.noMatch();
}

struct OrtFusions {
  static void registerWith(Registry &registry) {
    registry.addPatterns("onnxruntime",
                         {{"ort.fuse-skip-layer-normalization", "Take the residual sum into a normalization",
                           "LayerNormalization", fuseSkipLayerNormalization},
                          {"ort.fuse-bias-gelu", "Take the bias into Gelu", "Gelu", fuseBiasGelu}});
  }
};

} // namespace

ONNXOPT_PLUGIN("ort-fusions", "1.0.0", OrtFusions)
