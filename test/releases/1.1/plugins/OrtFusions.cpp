// Patterns for two operators of ONNX Runtime's own, as the set "onnxruntime":
//   LayerNormalization(x + skip, scale, bias) -> com.microsoft.SkipLayerNormalization(x, skip, scale, bias)
//   Gelu(x + bias)                            -> com.microsoft.BiasGelu(x, bias)
#include <onnxopt/Plugin.h>

using namespace onnxopt;
using namespace onnxopt::matchers;
using builders::customNode;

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
  // The fourth result is the sum, which the next residual connection may read.
  const bool needsSum = !add->result()->hasOneUse();
  Node &fused = customNode(rewriter, "com.microsoft.SkipLayerNormalization",
                           {add->operand(0), add->operand(1), norm.operand(1), norm.operand(2)},
                           Attribute::ofFloat("epsilon", norm.floatAttribute("epsilon", 1e-5F)), needsSum ? 4 : 1);
  rewriter.replace(norm, fused.result());
  if (needsSum)
    rewriter.replace(*add, fused.result(3));
  return rewriter.done();
}

Outcome fuseBiasGelu(Node &gelu, Rewriter &rewriter) {
  Value *x = nullptr, *bias = nullptr;
  const auto rowOfX = m_Where([&](Value *value) { return isRowOf(value, rewriter.typeOf(x), rewriter); });
  if (!matches(gelu.operand(0), m_Add(m_Value(x), m_Value(bias, rowOfX))))
    return rewriter.noMatch();
  if (gelu.stringAttribute("approximate", "none") != "none" || rewriter.elementTypeOf(x) != ElementType::Float)
    return rewriter.decline("the runtime's operator is the exact Gelu, in float");
  return rewriter.replaceIfSmaller(customNode(rewriter, "com.microsoft.BiasGelu", {x, bias}).results());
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
