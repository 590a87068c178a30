// Folds a Gather that only reorders channels into the weights of the convolutions after it.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;

namespace {

/// The indices of a Gather that takes each channel once.
std::optional<Integers> channelOrderOf(const Node &node, Rewriter &rewriter) {
  if (!isOp(node, "Gather") || rewriter.rankOf(node.operand(1)) != 1)
    return std::nullopt;
  const Type &data = rewriter.typeOf(node.operand(0));
  const auto indices = constantIntegers(node.operand(1));
  if (!indices || normalizeAxis(node.intAttribute("axis", 0), data.rank()) != 1 ||
      !data.dim(1).is(std::ssize(*indices)))
    return std::nullopt;
  return normalizeAxes(*indices, std::ssize(*indices));
}

/// As a Gather along `axis` would give it.
Tensor reordered(const Tensor &tensor, int64_t axis, ArrayRef<int64_t> order) {
  const uint64_t numRuns = tensor.dims()[axis] * (axis == 0 ? 1 : tensor.dims()[0]);
  const uint64_t runSize = tensor.byteSize() / numRuns;
  return Tensor::build(tensor.elementType(), tensor.dims(), [&](llvm::MutableArrayRef<char> bytes) {
    const Tensor::View source(tensor);
    for (uint64_t run = 0; run < numRuns; ++run) {
      const uint64_t channel = run % order.size();
      llvm::copy(source.bytes().substr((run - channel + order[channel]) * runSize, runSize), &bytes[run * runSize]);
    }
  });
}

/// Lets the readers of a value with reordered channels read the channels as they were.
class Absorber {
public:
  Absorber(Rewriter &rewriter, ArrayRef<int64_t> order) : rewriter(rewriter), inverse(inversePermutation(order)) {}

  /// `shuffled` is `plain` in the new order. False if some reader cannot do without it.
  bool absorb(Value &shuffled, Value &plain) {
    SmallVector<Node *> readers;
    for (const Use &use : shuffled.uses()) {
      if (!use.user() || use.index() != 0 || &use.graph() != &shuffled.graph())
        return false;
      readers.push_back(use.user());
    }
    return llvm::all_of(readers, [&](Node *reader) { return absorbIn(*reader, plain); });
  }

private:
  bool absorbIn(Node &node, Value &plain) {
    if (--nodesLeft < 0)
      return false;
    SmallVector<Value *> operands(node.operands());
    operands[0] = &plain;
    rewriter.insertBefore(node);
    if (ops::isElementwise(node) && operands.size() == 1 && node.results().size() == 1)
      return absorb(*node.result(), *rewriter.recreate(node, operands).result());

    const auto conv = isOp(node, "Conv") ? ops::ConstantLayer::match(node) : std::nullopt;
    if (!conv || !conv->weight()->hasOneUse() || conv->inputChannels() != std::ssize(inverse))
      return false;
    if (conv->groups == 1) {
      operands[1] = rewriter.constant(reordered(conv->weightTensor, 1, inverse));
      rewriter.replace(node, rewriter.recreate(node, operands).results());
      return true;
    }

    // With one filter for each channel, the order passes on to the result.
    const Tensor bias = conv->bias() ? constantOf(conv->bias()) : Tensor();
    if (conv->groups != std::ssize(inverse) || conv->outputChannels() != conv->groups ||
        (conv->bias() && !(bias && bias.dims() == ArrayRef(conv->groups))))
      return false;
    operands[1] = rewriter.constant(reordered(conv->weightTensor, 0, inverse));
    if (bias)
      operands[2] = rewriter.constant(reordered(bias, 0, inverse));
    return absorb(*node.result(), *rewriter.recreate(node, operands).result());
  }

  Rewriter &rewriter;
  Integers inverse;
  int nodesLeft = 32;
};

// Conv(Gather(x, order), w) -> Conv(x, w in the inverse order).
Outcome foldChannelOrder(Node &gather, Rewriter &rewriter) {
  const auto order = channelOrderOf(gather, rewriter);
  if (!order || order->size() < 2 || gather.result()->isKept())
    return rewriter.noMatch();
  if (!Absorber(rewriter, *order).absorb(*gather.result(), *gather.operand(0)))
    return rewriter.decline("not every reader is a Conv with a constant weight of its own");
  return rewriter.done();
}

} // namespace

PatternFunction unlessGatherIsMisread(PatternFunction pattern) {
  return [pattern = std::move(pattern)](Node &root, Rewriter &rewriter) {
    Outcome outcome = pattern(root, rewriter);
    if (!outcome.applied())
      return outcome;
    for (Node *node : llvm::to_vector(rewriter.createdNodes())) {
      if (node->isErased() || !isOp(*node, "Gather"))
        continue;
      const Refusal refusal = rewriter.target().objectionTo(*node, rewriter.shapes());
      if (refusal.cause == Refusal::Cause::Form &&
          !unlessRoundingMatters(foldChannelOrder)(*node, rewriter).applied())
        return rewriter.decline(refusal);
    }
    return outcome;
  };
}

Patterns permutationPatterns() {
  return {{"fold-channel-order", "Fold a Gather that reorders channels into the Convs after it", "Gather",
           unlessRoundingMatters(foldChannelOrder)}};
}

} // namespace onnxopt
