// Folds a Pad into the convolution or pool that reads it:  Conv(Pad(x), w) -> Conv<pads>(x, w).
// Only constant, non-negative padding of spatial axes qualifies, with the value that the operator itself pads with.
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {
namespace {

bool isNonNegative(const Value *value) {
  if (const Node *node = ops::knownProducerOf(value); node && ops::has(*node, ops::Property::NonNegative))
    return true;
  const auto clip = producerOf<ops::Clip>(value);
  return clip && clip->low.value_or(-1) >= 0 && clip->high.value_or(0) >= 0;
}

/// Why a pool cannot take over padding by `fill`, if so. `pads` is all that it would then have.
Refusal checkPool(const Node &pool, const ops::Pad &pad, const ops::Window &window, ArrayRef<int64_t> pads,
                  Rewriter &rewriter) {
  const ArrayRef<int64_t> kernel = pool.intsAttribute("kernel_shape");
  const bool hadPads = llvm::any_of(window.pads, [](int64_t amount) { return amount != 0; });
  if (pool.intAttribute("ceil_mode", 0) != 0 || pool.results().size() > 1 ||
      llvm::any_of(window.dilations, [](int64_t dilation) { return dilation != 1; }))
    return Refusal("ceil_mode, dilations or indices would change");
  for (auto [index, amount] : llvm::enumerate(pads))
    if (amount >= kernel[index % kernel.size()])
      return Refusal("a window would lie wholly in the padding");
  for (int64_t axis : allAxes(std::ssize(kernel)))
    if (rewriter.typeOf(pad.data()).dim(axis + 2).lowerBound() < 1)
      return Refusal("a pool refuses an axis that is empty without the padding");
  if (pool.opType() == "MaxPool") {
    const bool isNeverLarger = pad.fill == -INFINITY || (pad.fill == 0 && isNonNegative(pad.data()));
    return Refusal::unless(isNeverLarger, "the padding could be the maximum");
  }
  if (pad.fill != 0 || (hadPads && pool.intAttribute("count_include_pad", 0) == 0))
    return Refusal("the padding is not zero, or only part of it counts");
  if (rewriter.target().has(targets::Quirk::UnevenAveragePoolPads) && pool.graph().opset() >= 19 &&
      !llvm::all_equal(pads))
    return Refusal("from opset 19 on, ONNX Runtime counts uneven padding wrongly");
  return {};
}

Outcome foldPad(Node &node, Rewriter &rewriter) {
  const auto pad = producerOf<ops::Pad>(node.operand(0));
  const auto amounts = pad ? pad->pads(rewriter.rankOf(pad->data())) : std::nullopt;
  const int64_t rank = amounts ? std::ssize(*amounts) / 2 : 0;
  const auto window = ops::Window::of(node, rank - 2);
  if (!window)
    return rewriter.noMatch();
  if (window->same)
    return rewriter.decline("auto_pad depends on the padded size");
  Integers pads;
  for (auto [index, amount] : llvm::enumerate(*amounts)) {
    const bool isSpatial = static_cast<int64_t>(index) % rank >= 2;
    if (amount < 0 || (!isSpatial && amount != 0))
      return rewriter.decline("it crops, or pads the batch or the channels");
    if (isSpatial)
      pads.push_back(window->pads[pads.size()] + amount);
  }
  const bool isConv = node.opType() == "Conv";
  if (isConv && pad->fill != 0)
    return rewriter.decline("it does not pad with zeros");
  if (!isConv)
    if (Refusal refusal = checkPool(node, *pad, *window, pads, rewriter))
      return rewriter.decline(std::move(refusal));
  SmallVector<Attribute> changes = {Attribute::ofInts("pads", pads)};
  if (node.opType() == "AveragePool")
    changes.push_back(Attribute::ofInt("count_include_pad", 1));
  SmallVector<Value *> operands(node.operands());
  operands[0] = pad->data();
  return rewriter.replaceWith(rewriter.recreate(node, operands, changes, StringRef("auto_pad")));
}

} // namespace

Patterns padPatterns() {
  return {{"fold-pad", "Fold a Pad into the Conv or pool that reads it", "Conv AveragePool MaxPool", foldPad}};
}

} // namespace onnxopt
