#include "Compression/Emit/FaultyFusions.h"

#include <cfloat>

namespace onnxopt::compression {
namespace {

using builders::scalar, builders::Term;

/// ONNX Runtime fuses an AveragePool between quantizers into an operator that refuses the attribute `dilations`,
/// and that counts what a window of `ceil_mode` overhangs as padding. Such a pool is parted from the
/// DequantizeLinear by a node that changes nothing.
void shieldPool(Node &pool, Rewriter &rewriter) {
  const bool dilates =
      llvm::any_of(pool.intsAttribute("dilations"), [](int64_t dilation) { return dilation != 1; });
  if (dilates || (pool.intAttribute("ceil_mode", 0) != 0 && pool.intAttribute("count_include_pad", 0) != 0))
    rewriter.setOperand(pool, 0,
                        rewriter.create("Max", {pool.operand(0), scalar(rewriter, ElementType::Float, -FLT_MAX)}));
  else if (pool.attribute("dilations"))
    rewriter.replace(pool, rewriter.recreate(pool, pool.operands(), {}, {"dilations"}).results());
}

/// ONNX Runtime moves the channels of integer convolutions to the last axis, and then permutes the scales or sizes
/// of a Resize between them as if there were one for each axis.
void spellOutAxes(const ops::Resize &resize, Rewriter &rewriter) {
  constexpr size_t sizesOperand = 3;
  Node &node = *resize.node;
  const Term data(rewriter, resize.data());
  const auto axes = resize.axes(data.type().rank());
  if (!node.attribute("axes") || !axes || resize.crops || resize.keepsAspectRatio)
    return;
  const size_t index = node.operand(sizesOperand) ? sizesOperand : resize.scalesOperand;
  const Term listed(rewriter, node.operand(index));
  builders::Terms entries;
  for (const int64_t axis : allAxes(data.rank()))
    if (const auto *found = llvm::find(*axes, axis); found != axes->end())
      entries.push_back(listed.tensor() ? listed.numbers(1, listed.tensor().reals().at(found - axes->begin()))
                                        : listed.gather(0, found - axes->begin()));
    else
      entries.push_back(index == sizesOperand ? data.length(axis).asVector(rewriter) : listed.numbers(1, 1.0));
  SmallVector<Value *> operands(node.operands());
  operands[index] = builders::concat(entries, 0).value();
  rewriter.replace(node, rewriter.recreate(node, operands, {}, {"axes"}).results());
}

} // namespace

void avoidFaultyFusions(Graph &graph, Rewriter &rewriter) {
  for (Node &node : graph.nodes()) {
    if (node.isKept())
      continue;
    rewriter.insertBefore(node);
    if (const auto resize = ops::Resize::match(node))
      spellOutAxes(*resize, rewriter);
    else if (isOp(node, "AveragePool") && rewriter.elementTypeOf(node.result()) == ElementType::Float)
      shieldPool(node, rewriter);
  }
}

} // namespace onnxopt::compression
