// If and Loop.
#include "Patterns/Families.h"
#include "Patterns/Unrolling.h"

namespace onnxopt {
namespace {

constexpr int64_t maxUnrolledNodes = 256;

std::optional<int64_t> knownScalar(const Value *value, Rewriter &rewriter) {
  const Shape *contents = rewriter.shapes().contentsOf(value);
  return contents && contents->size() == 1 ? contents->front().constant() : std::nullopt;
}

Graph &branchOf(const Node &node, bool condition) {
  return *node.graphAttribute(condition ? "then_branch" : "else_branch");
}

Outcome inlineBranch(const Node &node, bool condition, Rewriter &rewriter) {
  const Graph &branch = branchOf(node, condition);
  if (!branch.inputs().empty() || branch.outputs().size() != node.results().size())
    return rewriter.decline("the branch does not fit the node");
  return rewriter.replaceWith(rewriter.inlineGraph(branch, {}));
}

// Exporters branch on whether an axis can be squeezed, though the model only runs if it can.
Outcome dropFailingBranch(Node &node, Rewriter &rewriter) {
  auto fails = [&](bool condition) {
    return rewriter.shapes().cannotRun(branchOf(node, condition)) ||
           rewriter.shapes().leadsToFailure(node, condition);
  };
  const bool trueFails = fails(true), falseFails = fails(false);
  return trueFails != falseFails ? inlineBranch(node, falseFails, rewriter) : rewriter.noMatch();
}

/// The outer value that an output of a body only passes on, if any.
Value *passedThrough(const Graph &body, size_t index) {
  Value *value = body.outputs()[index];
  if (const Node *identity = producerOf(value, "Identity"))
    value = identity->operand(0);
  return value;
}

// A result of an If that nothing reads, or that is the same outer value in both branches, is taken out of both.
Outcome trimIfResults(Node &node, Rewriter &rewriter) {
  const Graph &yes = branchOf(node, true), &no = branchOf(node, false);
  if (yes.outputs().size() != node.results().size() || no.outputs().size() != node.results().size())
    return rewriter.noMatch();
  SmallVector<Value *> results(node.results().size());
  SmallVector<size_t> kept;
  for (auto [index, result] : llvm::enumerate(node.results())) {
    if (passedThrough(yes, index) == passedThrough(no, index))
      results[index] = passedThrough(yes, index);
    else if (result && result->isUsed())
      kept.push_back(index);
  }
  if (kept.size() == results.size())
    return rewriter.noMatch();
  if (kept.empty())
    return rewriter.replaceWith(results);
  const Node &trimmed = rewriter.createNode("", "If", node.operands(), node.attributes(), kept.size());
  for (Graph *branch : trimmed.bodies())
    rewriter.keepOnlyOutputs(*branch, kept);
  for (auto [index, result] : llvm::zip(kept, trimmed.results()))
    results[index] = result;
  return rewriter.replaceWith(results);
}

Outcome swapIfNot(Node &node, Rewriter &rewriter) {
  const Node *negation = producerOf(node.operand(0), "Not");
  if (!negation)
    return rewriter.noMatch();
  return rewriter.replaceWith(rewriter.recreate(node, negation->operand(0),
                                                {node.attribute("else_branch")->renamed("then_branch"),
                                                 node.attribute("then_branch")->renamed("else_branch")}));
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

// A Loop that runs a known number of times is unrolled, if that leaves no more nodes.
Outcome unrollLoop(Node &loop, Rewriter &rewriter) {
  const Outcome outcome = replaceLoopByCopies(loop, rewriter, maxUnrolledNodes);
  return outcome.applied() && rewriter.nodeGrowth() > 0 ? rewriter.decline("that would leave more nodes") : outcome;
}

} // namespace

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

Patterns controlFlowPatterns() {
  return {
      {"inline-known-branch", "Replace an If whose condition is known by its branch", "If", inlineKnownBranch},
      {"drop-failing-branch", "Replace an If by one branch if the model cannot run after the other", "If",
       dropFailingBranch},
      {"trim-if-results", "Remove results of an If that are unused or the same in both branches", "If",
       trimIfResults},
      {"swap-if-not", "If(Not(c)) -> If(c) with its branches swapped", "If", swapIfNot},
      {"unroll-loop", "Unroll a Loop of known length where that adds no nodes", "Loop", unrollLoop},
  };
}

} // namespace onnxopt
