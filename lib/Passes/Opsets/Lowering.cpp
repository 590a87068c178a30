#include "Opsets/Lowering.h"

#include "Lowerings/Routes.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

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

Outcome spellOutDefinition(Node &node, Rewriter &rewriter) {
  rewriter.insertBefore(node);
  // The nodes may be lowered further, or converted. What remains is checked at the end.
  rewriter.waiveTarget();
  if (isOp(node, "Flatten"))
    return lowerFlatten(node, rewriter);
  if (isOp(node, "Shrink") && !isReal(rewriter.elementTypeOf(node.operand(0))))
    return rewriter.decline("its definition would round its attributes");
  if (isOp(node, "Celu") && node.floatAttribute("alpha", 1) <= 0)
    return rewriter.decline("its definition needs a positive alpha");
  if (const auto results = buildStableForm(node, rewriter)) {
    if (results->empty())
      return rewriter.decline("its type is not known to be real, or a rank is unknown");
    rewriter.replace(node, *results);
    return rewriter.done();
  }
  auto expansion = Expansion::ofDefinition(node, operandTypesOf(node, rewriter.shapes()));
  if (!expansion)
    return rewriter.decline(llvm::toString(expansion.takeError()));
  rewriter.replace(node, expansion->build(rewriter, node));
  return rewriter.done();
}

Error lower(Node &node, PassContext &context, StringRef rewriteName, lowering::Lowerer &lowerer) {
  std::string reason;
  Error error = context.rewriteOrFail(rewriteName, [&](Rewriter &rewriter) {
    Outcome outcome = spellOutDefinition(node, rewriter);
    reason = outcome.reason();
    return outcome;
  });
  if (!error || reason.empty())
    return error;
  llvm::consumeError(std::move(error));
  if (lowerer.lower(node))
    return Error::success();
  const bool hasOwnObstacle =
      !lowerer.obstacle().empty() && !StringRef(lowerer.obstacle()).starts_with("by-definition");
  return fail(node.describe() + " cannot be lowered: " + (hasOwnObstacle ? lowerer.obstacle() : reason));
}

} // namespace

Pattern lowering::definitionRoute() {
  auto apply = [](Node &node, Rewriter &rewriter) {
    const bool isDefined = isOp(node, "Flatten") || hasStableForm(node) || ops::hasDefinition(node);
    return isDefined ? spellOutDefinition(node, rewriter) : rewriter.noMatch();
  };
  return Pattern("by-definition", "Replace an operator by the function that defines it", "*", apply).allowGrowth();
}

SmallVector<Node *> nodesWhere(const Model &model, function_ref<bool(Node &)> isWanted) {
  SmallVector<Node *> nodes;
  model.walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (isWanted(node))
        nodes.push_back(&node);
  });
  return nodes;
}

Error lowerAll(PassContext &context, StringRef rewriteName, ArrayRef<Pattern> routes,
               function_ref<bool(Node &)> isWanted) {
  lowering::Lowerer lowerer(context, routes, [&](Node &node) {
    const bool isRefused = isWanted(node);
    return isRefused
               ? targets::Objection{targets::Objection::Cause::Operator, "it would need " + node.qualifiedOpType()}
               : targets::Objection();
  });
  for (bool progress = true; std::exchange(progress, false);)
    for (Node *node : nodesWhere(context.model(), isWanted)) {
      if (node->isErased())
        continue;
      if (Error error = lower(*node, context, rewriteName, lowerer))
        return error;
      progress |= node->isErased();
    }
  return Error::success();
}

} // namespace onnxopt
