#include "onnxopt/Transforms/ControlFlow.h"

namespace onnxopt {
namespace {

std::optional<int64_t> knownScalar(const Value *value, Rewriter &rewriter) {
  const Shape *contents = rewriter.shapes().contentsOf(value);
  return contents && contents->size() == 1 ? contents->front().constant() : std::nullopt;
}

/// How often a Loop runs, if that is known.
std::optional<int64_t> tripsOf(const Node &loop, const Graph &body, Rewriter &rewriter) {
  const auto count = knownScalar(loop.operand(0), rewriter);
  const auto enters = loop.operand(1) ? knownScalar(loop.operand(1), rewriter) : 1;
  if (enters == 0 || (count && *count <= 0) || rewriter.shapes().cannotRun(body))
    return 0;
  const auto goesOn = passedThrough(body, 0) == body.inputs()[1] ? 1 : knownScalar(body.outputs()[0], rewriter);
  if (!enters || (loop.operand(0) && !count))
    return std::nullopt;
  if (count == 1 || (goesOn == 0 && loop.operand(1)))
    return 1;
  // Without a condition operand, the specification ignores the body's.
  const bool ignoresCondition =
      !loop.operand(1) && !rewriter.target().has(targets::Quirk::LoopAlwaysReadsCondition);
  return goesOn == 1 || ignoresCondition ? count : std::nullopt;
}

/// Whether the body says enough of its counter and its condition for constants to stand in for them.
bool statesItsRanks(const Graph &body) {
  auto hasRank = [](const Value &input) {
    return input.statedType().rank() == 0 || input.statedType().rank() == 1;
  };
  const Value &counter = *body.inputs()[0], &condition = *body.inputs()[1];
  const bool onlyPassesConditionOn = condition.hasOneUse() && passedThrough(body, 0) == &condition;
  return (hasRank(counter) || !counter.isUsed()) &&
         (hasRank(condition) || !condition.isUsed() || onlyPassesConditionOn);
}

Value *constantFor(const Value &input, ElementType type, int64_t number, Rewriter &rewriter) {
  const Integers dims = input.statedType().rank() == 1 ? Integers{1} : Integers();
  return rewriter.constant(Tensor::ofIntegers(type, dims, number));
}

/// Null if there are no pieces.
Value *joined(ArrayRef<Value *> pieces, Rewriter &rewriter) {
  if (pieces.empty())
    return nullptr;
  return pieces.size() == 1 ? pieces[0] : rewriter.create("Concat", pieces, Attribute::ofInt("axis", 0));
}

} // namespace

Graph &branchOf(const Node &node, bool condition) {
  return *node.graphAttribute(condition ? "then_branch" : "else_branch");
}

Value *passedThrough(const Graph &body, size_t index) {
  Value *value = body.outputs()[index];
  if (const Node *identity = producerOf(value, "Identity"))
    value = identity->operand(0);
  return value;
}

Outcome inlineBranch(const Node &node, bool condition, Rewriter &rewriter) {
  const Graph &branch = branchOf(node, condition);
  if (!branch.inputs().empty() || branch.outputs().size() != node.results().size())
    return rewriter.decline("the branch does not fit the node");
  return rewriter.replaceWith(rewriter.inlineGraph(branch, {}));
}

Outcome inlineKnownBranch(Node &node, Rewriter &rewriter) {
  const auto condition = knownScalar(node.operand(0), rewriter);
  return condition ? inlineBranch(node, *condition != 0, rewriter) : rewriter.noMatch();
}

Outcome replaceLoopByCopies(Node &loop, Rewriter &rewriter, int64_t maxNodes) {
  const Graph &body = *loop.graphAttribute("body");
  const size_t numCarried = std::max<size_t>(loop.operands().size(), 2) - 2;
  if (body.inputs().size() != numCarried + 2 || body.outputs().size() != loop.results().size() + 1 ||
      loop.results().size() < numCarried)
    return rewriter.noMatch();
  const auto trips = tripsOf(loop, body, rewriter);
  if (!trips)
    return rewriter.noMatch();
  if (*trips > 1 && *trips > maxNodes / static_cast<int64_t>(body.numNodes() + 1))
    return rewriter.decline("it runs too often");
  if (*trips > 1 && !rewriter.context().isPure(loop))
    return rewriter.decline("copies of a seeded generator would all draw the same numbers");
  if (*trips > 0 && !statesItsRanks(body))
    return rewriter.decline("the body does not state the rank of its counter or condition");
  SmallVector<Value *> carried(loop.operands().take_back(numCarried));
  SmallVector<SmallVector<Value *>> scanned(loop.results().size() - numCarried);
  for (int64_t trip = 0; trip < *trips; ++trip) {
    SmallVector<Value *> arguments = {constantFor(*body.inputs()[0], ElementType::Int64, trip, rewriter),
                                      constantFor(*body.inputs()[1], ElementType::Bool, 1, rewriter)};
    arguments.append(carried);
    const SmallVector<Value *> outputs = rewriter.inlineGraph(body, arguments);
    carried.assign(outputs.begin() + 1, outputs.begin() + 1 + numCarried);
    for (auto [pieces, output] : llvm::zip(scanned, ArrayRef(outputs).drop_front(1 + numCarried)))
      pieces.push_back(ops::Unsqueeze::build(rewriter, output, 0));
  }
  for (ArrayRef<Value *> pieces : scanned)
    carried.push_back(joined(pieces, rewriter));
  return rewriter.replaceWith(carried);
}

} // namespace onnxopt
