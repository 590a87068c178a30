// Rewrites operators that a target lacks: Flatten to Reshape, and any that ONNX defines as a function to its body.
#include "Builtins.h"
#include "Opsets/Lowering.h"
#include "Opsets/Validation.h"
#include "Shapes/SettleLengths.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;
using namespace selectors;

namespace {

Outcome lowerFlatten(Node &flatten, Rewriter &rewriter) {
  Value *data = flatten.operand(0), *target = nullptr;
  const Type from = rewriter.typeOf(data), to = rewriter.typeOf(flatten.result());
  SmallVector<Attribute> attributes;
  if (const auto numbers = to.hasRank() ? constantTarget(from, to.shape()) : std::nullopt) {
    target = rewriter.int64s(*numbers);
  } else {
    const int64_t axis = flatten.intAttribute("axis", 1);
    Value *shape = rewriter.create("Shape", data);
    auto lengthOf = [&](int64_t start, int64_t end) {
      return rewriter.create("ReduceProd", ops::Slice::build(rewriter, shape, {{0, start, end, 1}}));
    };
    target =
        rewriter.create("Concat", {axis == 0 ? rewriter.int64s(1) : lengthOf(0, axis), lengthOf(axis, INT32_MAX)},
                        Attribute::ofInt("axis", 0));
    if (rewriter.opset() >= 14)
      attributes.push_back(Attribute::ofInt("allowzero", 1));
    else if (from.numElements().lowerBound() < 1)
      rewriter.context().warn(flatten.describe() +
                              " becomes a Reshape that takes empty tensors only from opset 14 on");
  }
  rewriter.replace(flatten, rewriter.create("Reshape", {data, target}, attributes));
  return rewriter.done();
}

Outcome lower(Node &node, Rewriter &rewriter) {
  rewriter.insertBefore(node);
  // The nodes may be lowered further, or converted. What remains is checked at the end.
  rewriter.waiveTarget();
  if (isOp(node, "Flatten"))
    return lowerFlatten(node, rewriter);
  if (isOp(node, "Shrink") && !isReal(rewriter.elementTypeOf(node.operand(0))))
    return rewriter.decline(node.describe() + " cannot be lowered: its definition would round its attributes");
  if (isOp(node, "Celu") && node.floatAttribute("alpha", 1) <= 0)
    return rewriter.decline(node.describe() + " cannot be lowered: its definition needs a positive alpha");
  if (const auto results = buildStableForm(node, rewriter)) {
    if (results->empty())
      return rewriter.decline(node.describe() +
                              " cannot be lowered: its type is not known to be real, or a rank is unknown");
    rewriter.replace(node, *results);
    return rewriter.done();
  }
  auto expansion = Expansion::ofDefinition(node, operandTypesOf(node, rewriter.shapes()));
  if (!expansion)
    return rewriter.decline(node.describe() + " cannot be lowered: " + llvm::toString(expansion.takeError()));
  rewriter.replace(node, expansion->build(rewriter, node));
  return rewriter.done();
}

struct LowerOps : ModelPass {
  static constexpr PassInfo info{"lower-ops", "Spell operators out in simpler ones", Numerics::Rounding, false,
                                 "ops"};
  Option<std::vector<Name>> types{*this, "ops", {}, "Flatten, or operators that ONNX defines as functions"};

  Option<bool> checkKernels{*this, "check-kernels", true,
                            "Fail if the target has no kernel for one of the new nodes"};

  Error validate(const Registry &) override { return types.require(); }

  Error run(Model &model, PassContext &context) override {
    const Selection selection(*types);
    if (Error error = selection.checkOperators(model))
      return error;
    const Validation validation(context);
    bool lowersAny = false;
    auto isSelected = [&](const Node &node) {
      const bool selected = selection.contains(node.qualifiedOpType());
      lowersAny |= selected;
      return selected;
    };
    if (Error error = lowerAll(context, info.name, isSelected))
      return error;
    // The new nodes may compare lengths that the old ones took on trust.
    if (lowersAny)
      settleLengths(context, info.name, /*inAnyOpset=*/false);
    if (Error error = validation.checkSpecification())
      return error;
    return *checkKernels ? validation.checkKernels("for another runtime, set the option check-kernels to false")
                         : Error::success();
  }
};

} // namespace

Error lowerAll(PassContext &context, StringRef rewriteName, function_ref<bool(Node &)> isWanted) {
  for (bool progress = true; std::exchange(progress, false);) {
    SmallVector<Node *> nodes;
    context.model().walk([&](Graph &graph) {
      for (Node &node : graph.nodes())
        if (isWanted(node))
          nodes.push_back(&node);
    });
    for (Node *node : nodes) {
      if (node->isErased())
        continue;
      if (Error error =
              context.rewriteOrFail(rewriteName, [&](Rewriter &rewriter) { return lower(*node, rewriter); }))
        return error;
      progress |= node->isErased();
    }
  }
  return Error::success();
}

void registerLowerOps(Registry &registry) { registry.addPass<LowerOps>(); }

} // namespace onnxopt
