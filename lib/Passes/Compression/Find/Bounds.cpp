#include "Compression/Find/Bounds.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

Range holdingZero(double low, double high) { return {std::min(low, 0.0), std::max(high, 0.0)}; }

Range boundsOfClip(const ops::Clip &clip) {
  return holdingZero(clip.low.value_or(-INFINITY), clip.high.value_or(INFINITY));
}

/// The x * g of a SiLU or a HardSwish that is spelt out, if `gate` is its Sigmoid or HardSigmoid.
Node *gatedProductOf(const Node &gate) {
  if (!isOp(gate, "Sigmoid") && !(isOp(gate, "HardSigmoid") && Ramp::of(gate)))
    return nullptr;
  Node *product = gate.result()->soleUser();
  const bool isGated =
      product && isOp(*product, "Mul") && matchers::otherOperand(product, gate.result()) == gate.operand(0);
  return isGated ? product : nullptr;
}

Range givenBy(Node &node) {
  if (const auto clip = ops::Clip::match(node))
    return boundsOfClip(*clip);
  if (isOp(node, "Sigmoid") || isOp(node, "HardSigmoid") || isOp(node, "Softmax"))
    return {0, 1};
  return isOp(node, "Tanh") ? Range{-1, 1} : Range::unbounded();
}

/// Past these, a curve's result moves by less than half a step.
Range toldApartBy(Node &node, const Coding &coding) {
  const double reachOfSigmoid = std::log(2.0) * (bitWidth(coding.type) + 1);
  const double reachOfGelu = std::sqrt(2 * reachOfSigmoid);
  if (const auto clip = ops::Clip::match(node))
    return boundsOfClip(*clip);
  if (isOp(node, "Tanh"))
    return {-reachOfSigmoid / 2, reachOfSigmoid / 2};
  if (isOp(node, "Gelu"))
    return {-reachOfGelu, INFINITY};
  // What is left of a Sigmoid counts more once it is multiplied by the operand.
  const double reachOfSilu = reachOfSigmoid + std::log(reachOfSigmoid);
  // As a probability, even a tiny result counts.
  auto isFactor = [](const Use &use) { return use.user() && isOp(*use.user(), "Mul"); };
  if (isOp(node, "Sigmoid") && llvm::all_of(node.result()->uses(), isFactor))
    return {gatedProductOf(node) ? -reachOfSilu : -reachOfSigmoid, reachOfSigmoid};
  const std::optional<Ramp> ramp = Ramp::of(node);
  if (!ramp)
    return Range::unbounded();
  return holdingZero(-ramp->offset / ramp->slope,
                     isOp(node, "HardSwish") ? INFINITY : (1 - ramp->offset) / ramp->slope);
}

Range toldApartAt(const Use &use, const Value &value, const Coding &coding) {
  Node *reader = use.user();
  if (!reader)
    return Range::unbounded();
  // Where the gate is shut, the product is 0.
  const Value *other = isOp(*reader, "Mul") ? matchers::otherOperand(reader, &value) : nullptr;
  const Node *gate = other ? other->producer() : nullptr;
  if (gate && gate->operand(0) == &value && gatedProductOf(*gate) == reader)
    return {0, INFINITY};
  return use.index() == 0 ? toldApartBy(*reader, coding) : Range::unbounded();
}

} // namespace

std::optional<Ramp> Ramp::of(const Node &node) {
  if (isOp(node, "HardSwish"))
    return Ramp{1.0 / 6, 0.5};
  if (!isOp(node, "HardSigmoid"))
    return std::nullopt;
  const Ramp ramp = {node.floatAttribute("alpha", 0.2F), node.floatAttribute("beta", 0.5F)};
  return ramp.slope > 0 && std::isfinite(ramp.slope + ramp.offset) ? std::optional(ramp) : std::nullopt;
}

Range boundsOf(const Value &value, const Coding &coding) {
  Range bounds;
  for (const Use &use : value.uses())
    bounds = bounds.joinedWith(toldApartAt(use, value, coding));
  if (!bounds.isUsable())
    bounds = Range::unbounded();
  return value.producer() ? bounds.within(givenBy(*value.producer())) : bounds;
}

} // namespace onnxopt::compression
