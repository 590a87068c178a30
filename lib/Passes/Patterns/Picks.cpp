// Moves a Slice or a Gather of a few positions up through the nodes that treat each position by itself, so that
// those compute only what is read:  Gather(MatMul(x, w), 0) -> MatMul(Gather(x, 0), w). It stops at a value that
// something else reads whole, and leaves quantized layers with their quantizers.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;

namespace {

bool isWorthNarrowing(const Node *node) {
  return ops::is(*node, ops::Kind::LinearLayer) || ops::is(*node, ops::Kind::Attention);
}

bool readsQuantized(const Node *node) {
  return llvm::any_of(node->operands(), [](const Value *operand) {
    return operand && operand->producer() && ops::is(*operand->producer(), ops::Kind::Quantization);
  });
}

Term narrowed(const Term &x, const Pick &pick) {
  const Picked picked = somePositionsOf(x, pick);
  require(llvm::any_of(picked.narrowed, isWorthNarrowing));
  require(llvm::none_of(picked.narrowed, readsQuantized), "it would part a layer from its quantizers");
  return picked.term;
}

Term gatherEarlier(const Site &gather, bool isTakenOnce) {
  const Tensor indices = gather[1].tensor();
  const int64_t axis = gather[0].axis(gather.integer("axis", 0));
  require(indices && indices.rank() <= 1 && indices.numElements() > 0);
  const Dim length = gather[0].length(axis).dim;
  require(indices.numElements() < (length.isConstant() ? length.lowerBound() : 2));
  const std::vector<int64_t> places = indices.integers();
  auto take = [&](const Term &x, int64_t own) { return x.gather(own, places); };
  const bool isOfOneEnd = places.size() == 1 && (places[0] == 0 || places[0] == -1);
  const Term picked = narrowed(gather[0], {axis, take, isOfOneEnd, false, isTakenOnce});
  return indices.rank() == 0 ? picked.squeeze(axis) : picked;
}

Term sliceEarlier(const Site &site, bool isTakenOnce) {
  const ops::Slice slice = required(ops::Slice::match(site.node));
  require(slice.ranges.size() == 1 && slice.ranges[0].step > 0);
  const ops::Slice::Range range = slice.ranges[0];
  auto take = [&](const Term &x, int64_t own) {
    return site.term(ops::Slice::build(site.rewriter, x.value(), {{own, range.start, range.end, range.step}}));
  };
  const bool isOfOneEnd = (range.start == 0 && range.end == 1) || (range.start == -1 && range.end >= INT32_MAX);
  // Should a named axis be broadcast after all, a Gather would fail on it, but a Slice would be empty.
  const bool mayBeEmpty = !isOfOneEnd && !site[0].length(range.axis).dim.isConstant();
  return narrowed(site[0], {site[0].axis(range.axis), take, isOfOneEnd, false, isTakenOnce || mayBeEmpty});
}

Outcome pickEarlier(Node &root, Rewriter &rewriter, bool addsNoNodes) {
  if (!producerOf(root.operand(0)) || !root.operand(0)->hasOneUse() || rewriter.rankOf(root.operand(0)) < 2)
    return rewriter.noMatch();
  const Site site(root, rewriter);
  const Term picked = isOp(root, "Gather") ? gatherEarlier(site, addsNoNodes) : sliceEarlier(site, addsNoNodes);
  const Outcome outcome = rewriter.replaceWith(picked.value());
  return addsNoNodes && rewriter.nodeGrowth() > 0 ? rewriter.noMatch() : outcome;
}

} // namespace

Patterns pickPatterns() {
  return {{"hoist-pick", "Move a Slice or a Gather in front of the layers that it reads, where that adds no nodes",
           "Gather Slice",
           [](Node &root, Rewriter &rewriter) { return pickEarlier(root, rewriter, /*addsNoNodes=*/true); }}};
}

Pattern pickedOnly() {
  return Pattern("compute-picked-only",
                 "Compute only the positions that a Slice or a Gather takes, in attention too", "Gather Slice",
                 [](Node &root, Rewriter &rewriter) { return pickEarlier(root, rewriter, /*addsNoNodes=*/false); })
      .allowGrowth()
      .believeNames();
}

} // namespace onnxopt
