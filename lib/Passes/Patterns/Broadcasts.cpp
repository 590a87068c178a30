// Expand, Tile and ConstantOfShape spell out what broadcasting does anyway.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

// How far the search for an Expand goes.
constexpr int maxDepth = 6, maxRebuiltNodes = 16;
constexpr size_t maxInnerOperands = 4, maxInnerUses = 4, maxRootOperands = 8;

/// Rebuilds values without the Expand and ConstantOfShape nodes that they come from through elementwise nodes, such
/// that each new value broadcasts to the old one.
class Narrower {
public:
  explicit Narrower(Rewriter &rewriter) : rewriter(rewriter) {}

  /// `value` itself if there is nothing to leave out.
  Value *narrow(Value *value, int depth = 0) {
    const Node *node = producerOf(value);
    if (!node || depth > maxDepth || value->isOutput())
      return value;
    if (node->opType() == "Expand")
      return node->operand(0);
    if (const auto fill = node->opType() == "ConstantOfShape" ? fillOf(value) : std::nullopt)
      return scalar(rewriter, rewriter.elementTypeOf(value), *fill);
    if (!broadcastsFreely(*node) || mayDivideByZero(*node) || node->operands().size() > maxInnerOperands ||
        (depth > 0 && value->uses().size() > maxInnerUses) || --budget < 0)
      return value;
    if (Value *known = rebuilt.lookup(value))
      return known;
    const auto operands = narrowOperands(*node, depth + 1);
    Value *result = ArrayRef(operands) == node->operands() ? value : rewriter.recreate(*node, operands).result();
    rebuilt[value] = result;
    return result;
  }

  SmallVector<Value *> narrowOperands(const Node &node, int depth) {
    return llvm::map_to_vector(node.operands(), [&](Value *operand) { return narrow(operand, depth); });
  }

private:
  static bool broadcastsFreely(const Node &node) {
    return ops::isElementwise(node) && !ops::is(node, ops::Kind::Gating);
  }

  /// Expanded to an empty shape, such a node computes nothing. Without the Expand it would fail.
  bool mayDivideByZero(const Node &node) const {
    return ops::hasRole(node, 1, ops::Role::Divisor) && !isReal(rewriter.elementTypeOf(node.result())) &&
           fillOf(node.operand(1)).value_or(0) == 0;
  }

  Rewriter &rewriter;
  llvm::SmallDenseMap<Value *, Value *> rebuilt;
  int budget = maxRebuiltNodes;
};

// f(g(Expand(x)), y) -> f(g(x), y), where broadcasting with y gives the same shape. All readers of the expanded
// value are rewritten at once, as a mask has one in each layer.
Outcome dropExpand(Node &node, Rewriter &rewriter) {
  if (node.operands().size() > maxRootOperands)
    return rewriter.noMatch();
  for (auto [index, wide] : llvm::enumerate(SmallVector<Value *>(node.operands()))) {
    auto narrowedOperands = [&](const Node &user, Value *narrow) -> std::optional<SmallVector<Value *>> {
      SmallVector<Value *> operands(user.operands());
      std::ranges::replace(operands, wide, narrow);
      const auto shape = broadcastShapeOf(operands, rewriter);
      const Type &result = rewriter.typeOf(user.result());
      return shape && result.hasRank() && provablyEqual(*shape, result.shape()) ? std::optional(operands)
                                                                                : std::nullopt;
    };
    Node *producer = producerOf(wide);
    if (!producer || node.operands().size() < 2)
      continue;
    rewriter.insertBefore(*producer);
    Value *narrow = Narrower(rewriter).narrow(wide);
    if (narrow == wide || !narrowedOperands(node, narrow))
      continue;
    SmallVector<Node *> users;
    for (const Use &use : wide->uses())
      if (use.user() && ops::is(*use.user(), ops::Kind::Broadcasting) && use.user()->isUsed() &&
          !use.user()->isKept())
        users.push_back(use.user());
    for (Node *user : users)
      if (const auto operands = user->isErased() ? std::nullopt : narrowedOperands(*user, narrow)) {
        rewriter.insertBefore(*user);
        rewriter.replace(*user, rewriter.recreate(*user, *operands).results());
      }
    return rewriter.nodeGrowth() <= 0 ? rewriter.done()
                                      : rewriter.decline("the expanded value is needed elsewhere");
  }
  return rewriter.noMatch();
}

// Expand(x, computed) -> Expand(x, constant), with 1 wherever x has the dim already.
Outcome constantExpandTarget(Node &expand, Rewriter &rewriter) {
  const Type &before = rewriter.typeOf(expand.operand(0)), &after = rewriter.typeOf(expand.result());
  if (constantOf(expand.operand(1)) || !before.hasRank() || !after.hasRank())
    return rewriter.noMatch();
  Shape target(after.shape());
  for (auto [wanted, present] : llvm::zip(llvm::reverse(target), llvm::reverse(before.shape())))
    wanted = provablyEqual(wanted, present) ? 1 : wanted;
  const auto numbers = constants(target);
  if (!numbers)
    return rewriter.decline("it expands to a dynamic length");
  return rewriter.replaceWith(rewriter.create("Expand", {expand.operand(0), rewriter.int64s(*numbers)}));
}

// f(ConstantOfShape<v>(s)) -> ConstantOfShape<f(v)>(s), for an elementwise f whose other operands are single
// numbers.
Outcome foldIntoFill(Node &node, Rewriter &rewriter) {
  const Node *filler = nullptr;
  SmallVector<Tensor> operands;
  for (Value *operand : node.operands()) {
    const Node *producer = producerOf(operand, "ConstantOfShape");
    const auto number = producer ? fillOf(operand) : scalarOf(operand);
    if (operand && (!number || (producer && filler)))
      return rewriter.noMatch();
    filler = producer ? producer : filler;
    operands.push_back(operand ? Tensor::ofReals(rewriter.elementTypeOf(operand), {}, *number) : Tensor());
  }
  if (!filler)
    return rewriter.noMatch();
  if (!keepsShapeOf(node, filler->result(), rewriter))
    return rewriter.decline("a constant may widen the shape");
  auto results = evaluate(node, operands);
  if (!results)
    return rewriter.decline(llvm::toString(results.takeError()));
  if (!results->front().isNumeric())
    return rewriter.decline("ConstantOfShape may not have that type");
  const Attribute fill = Attribute::ofTensor("value", results->front().reshaped(1));
  return rewriter.replaceWith(rewriter.create("ConstantOfShape", filler->operand(0), fill));
}

} // namespace

Patterns broadcastPatterns() {
  return {
      {"fold-into-fill",
       "Compute an elementwise node on the value of a ConstantOfShape",
       {ops::Kind::Unary, ops::Kind::Broadcasting},
       foldIntoFill},
      {"drop-expand",
       "Remove an Expand or ConstantOfShape whose work a later broadcast does",
       {ops::Kind::Broadcasting},
       dropExpand},
      {"constant-expand-target", "Give an Expand a constant target under dynamic dims", "Expand",
       constantExpandTarget},
  };
}

} // namespace onnxopt
