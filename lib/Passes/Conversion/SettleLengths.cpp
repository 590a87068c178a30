// A loader infers shapes by ONNX's rules, and refuses a model in which they do not fit together. For three kinds
// of node those rules differ from what kernels do. That goes unnoticed while the loader cannot tell the operand's
// shape, but folding reveals it. Such nodes are given a form on which both agree:
//
// - A pool with ceil_mode whose last window would start in the padding gets explicit padding in its place.
// - A scale of a Resize or an Upsample, such as 33/17, whose product with the length is whole only after rounding
//   to float32, is raised by its last bit.
// - In opset 10, the rule for Slice gives an axis of length N the length N again, and the runtime then shares
// buffers
//   of different sizes. The result's length gets a name of its own, which the loader prefers.
#include "Conversion/SettleLengths.h"

#include <cmath>

namespace onnxopt {

using namespace builders;

namespace {

Outcome settlePool(Node &pool, Rewriter &rewriter) {
  const Type data = rewriter.typeOf(pool.operand(0));
  const ArrayRef<int64_t> kernel = pool.intsAttribute("kernel_shape");
  const auto window = ops::Window::of(pool, std::ssize(kernel));
  if (!window || window->same || data.rank() != std::ssize(kernel) + 2)
    return rewriter.noMatch();
  Integers pads = window->pads;
  bool disagrees = false, canBeRewritten = true;
  for (int64_t axis : allAxes(std::ssize(kernel))) {
    const auto length = data.dim(axis + 2).constant();
    const int64_t stride = window->strides[axis], before = pads[axis];
    int64_t &after = pads[axis + kernel.size()];
    if (!length) {
      canBeRewritten &= stride == 1;
      continue;
    }
    const int64_t extent = (kernel[axis] - 1) * window->dilations[axis] + 1;
    const int64_t travel = *length + before + after - extent;
    if (travel < 0)
      return rewriter.noMatch();
    const int64_t lastStart = llvm::divideCeilSigned(travel, stride) * stride;
    if (lastStart >= *length + before) {
      disagrees = true;
    } else if (lastStart > travel) {
      after += lastStart - travel;
      canBeRewritten &= after < kernel[axis] && pool.intAttribute("count_include_pad", 0) == 0;
    }
  }
  if (!disagrees)
    return rewriter.noMatch();
  if (!canBeRewritten)
    return rewriter.decline("no padding can stand for its ceil_mode");
  return rewriter.replaceWith(
      rewriter.recreate(pool, pool.operands(), Attribute::ofInts("pads", pads), {"ceil_mode", "auto_pad"}));
}

/// Whether a nearest-neighbour resampling picks the same elements with both scales, however it rounds.
bool picksAlike(const Node &node, int64_t newLength, float scale, float otherScale) {
  const bool isAsymmetric =
      node.graph().opset() < 11 || node.stringAttribute("coordinate_transformation_mode") == "asymmetric";
  const float offset = isAsymmetric ? 0 : 0.5F;
  for (int64_t index = 0; index < newLength; ++index) {
    const float centre = static_cast<float>(index) + offset;
    const float halves = 2 * (centre / scale - offset), otherHalves = 2 * (centre / otherScale - offset);
    if (std::floor(halves) != std::floor(otherHalves) || std::ceil(halves) != std::ceil(otherHalves))
      return false;
  }
  return true;
}

Outcome settleScales(const ops::Resize &resize, Rewriter &rewriter) {
  constexpr float maxLength = 1 << 24;
  Node &node = *resize.node;
  const Type data = rewriter.typeOf(resize.data());
  const auto axes = resize.axes(data.rank());
  if (!axes || axes->size() != resize.scales.size() || resize.crops)
    return rewriter.noMatch();
  std::vector<double> scales = resize.scales;
  bool canBeRaised = true;
  for (auto [axis, scale] : llvm::zip(*axes, scales)) {
    const auto length = static_cast<double>(data.dim(axis).constant().value_or(0));
    const float rounded = std::floor(static_cast<float>(length * scale));
    if (!(rounded < maxLength) || rounded == std::floor(length * scale))
      continue;
    const float raised = std::nextafter(static_cast<float>(scale), INFINITY);
    if (node.stringAttribute("mode", "nearest") == "nearest")
      canBeRaised &= picksAlike(node, static_cast<int64_t>(rounded), static_cast<float>(scale), raised);
    scale = raised;
  }
  if (scales == resize.scales)
    return rewriter.noMatch();
  if (node.attribute("scales")) {
    require(canBeRaised, "a larger scale would pick other elements");
    const SmallVector<float> raised(scales.begin(), scales.end());
    return rewriter.replaceWith(rewriter.recreate(node, node.operands(), Attribute::ofFloats("scales", raised)));
  }
  SmallVector<Value *> operands(node.operands());
  Value *&operand = operands[resize.scalesOperand];
  // A loader reads constants, but not what is computed from them.
  operand = canBeRaised ? rewriter.constant(Tensor::ofReals(ElementType::Float, std::ssize(scales), scales))
                        : rewriter.create("Identity", operand);
  return rewriter.replaceWith(rewriter.recreate(node, operands));
}

Outcome nameLengths(const ops::Slice &slice, Rewriter &rewriter) {
  Value &result = *slice.node->result();
  const Type inferred = rewriter.typeOf(&result), stated = result.statedType();
  if (result.isOutput() || !inferred.hasRank() || !isComplete(inferred))
    return rewriter.noMatch();
  const Type data = rewriter.typeOf(slice.data());
  Shape shape(bestType(stated, inferred, {.nameless = true}).shape());
  bool lacksName = false;
  for (const ops::Slice::Range &range : slice.ranges) {
    const auto axis = normalizeAxis(range.axis, inferred.rank());
    if (!axis || data.dim(*axis).isConstant() || shape[*axis].isKnown())
      continue;
    shape[*axis] = Dim::named((result.name() + "_length_" + Twine(*axis)).str());
    lacksName = true;
  }
  if (!lacksName)
    return rewriter.noMatch();
  rewriter.stateType(result, inferred.withShape(shape));
  return rewriter.done();
}

struct SettleLengths : ModelPass {
  static constexpr PassInfo info{"settle-lengths",
                                 "Mend pools, Resizes and Slices whose lengths a loader would infer wrongly",
                                 Numerics::Rounding};

  Error run(Model &, PassContext &context) override {
    settleLengths(context, info.name, /*inAnyOpset=*/false);
    nameSlicedLengths(context, info.name);
    return Error::success();
  }
};

} // namespace

void settleLengths(PassContext &context, StringRef rewriteName, bool inAnyOpset) {
  Graph &main = context.model().graph();
  bool changed = false;
  main.walk([&](Graph &graph) {
    for (Node &node : graph.nodes()) {
      if (changed)
        context.shapes().refresh(node);
      const bool roundsUp = ops::is(node, ops::Kind::Pooling) && node.intAttribute("ceil_mode", 0) != 0;
      if (roundsUp && !standardOp(node).empty() && (inAnyOpset || graph.opset() < opsetOfShorterPools))
        changed |=
            context.rewrite(rewriteName, &node, [&](Rewriter &rewriter) { return settlePool(node, rewriter); });
      else if (const auto resize = ops::Resize::match(node))
        changed |= context.rewrite(rewriteName, &node,
                                   [&](Rewriter &rewriter) { return settleScales(*resize, rewriter); });
    }
  });
  if (!changed)
    return;
  // The model may state the lengths that the loader used to infer.
  context.rewrite(rewriteName, nullptr, [&](Rewriter &rewriter) {
    main.walk([&](Graph &graph) { annotate(graph, rewriter, {.names = true, .nameless = true}); });
    return rewriter.done();
  });
}

void nameSlicedLengths(PassContext &context, StringRef rewriteName) {
  constexpr int64_t opsetWithWrongRule = 10;
  Model &model = context.model();
  if (model.graph().opset() != opsetWithWrongRule)
    return;
  model.settleNames();
  model.graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (const auto slice = ops::Slice::match(node))
        context.rewrite(rewriteName, &node, [&](Rewriter &rewriter) { return nameLengths(*slice, rewriter); });
  });
}

void registerSettleLengths(Registry &registry) { registry.addPass<SettleLengths>(); }

} // namespace onnxopt
