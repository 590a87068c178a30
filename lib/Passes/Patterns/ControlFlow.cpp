// If and Loop.
#include "Patterns/Families.h"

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

Outcome inlineKnownBranch(Node &node, Rewriter &rewriter) {
  const auto condition = knownScalar(node.operand(0), rewriter);
  return condition ? inlineBranch(node, *condition != 0, rewriter) : rewriter.noMatch();
}

// Exporters branch on whether an axis can be squeezed, though the model only runs if it can.
Outcome dropFailingBranch(Node &node, Rewriter &rewriter) {
  const bool trueFails = rewriter.shapes().leadsToFailure(node, true);
  const bool falseFails = rewriter.shapes().leadsToFailure(node, false);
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
  for (size_t index = results.size(); index-- > 0;)
    if (!llvm::is_contained(kept, index))
      for (Graph *branch : trimmed.bodies())
        rewriter.eraseOutput(*branch, index);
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
  if (enters == 0 || (count && *count <= 0))
    return 0;
  const auto goesOn = passedThrough(body, 0) == body.inputs()[1] ? 1 : knownScalar(body.outputs()[0], rewriter);
  if (!enters || (loop.operand(0) && !count))
    return std::nullopt;
  // Without a condition operand the specification ignores the body's, and ONNX Runtime does not.
  return count == 1 || (goesOn == 0 && loop.operand(1)) ? 1 : goesOn == 1 ? count : std::nullopt;
}

// A Loop that runs a known number of times is unrolled, if that leaves no more nodes.
Outcome unrollLoop(Node &loop, Rewriter &rewriter) {
  const Graph &body = *loop.graphAttribute("body");
  const size_t numCarried = std::max<size_t>(loop.operands().size(), 2) - 2;
  if (body.inputs().size() != numCarried + 2 || body.outputs().size() != loop.results().size() + 1 ||
      loop.results().size() < numCarried)
    return rewriter.noMatch();
  const auto trips = tripsOf(loop, body, rewriter);
  if (!trips)
    return rewriter.noMatch();
  if (*trips > 1 && *trips > maxUnrolledNodes / static_cast<int64_t>(body.numNodes() + 1))
    return rewriter.decline("it runs too often");
  SmallVector<Value *> carried(loop.operands().take_back(numCarried));
  SmallVector<SmallVector<Value *>> scanned(loop.results().size() - numCarried);
  for (int64_t trip = 0; trip < *trips; ++trip) {
    SmallVector<Value *> arguments;
    for (auto [type, number] : {std::pair(ElementType::Int64, trip), std::pair(ElementType::Bool, int64_t(1))}) {
      const Value &input = *body.inputs()[arguments.size()];
      const int64_t rank = input.statedType().rank();
      if (rank != 0 && rank != 1 && input.isUsed() &&
          (type == ElementType::Int64 || !input.hasOneUse() || passedThrough(body, 0) != &input))
        return rewriter.decline("the body does not state the rank of its counter or condition");
      arguments.push_back(rewriter.constant(Tensor::ofIntegers(type, Integers(rank == 1 ? 1 : 0, 1), number)));
    }
    arguments.append(carried);
    const SmallVector<Value *> outputs = rewriter.inlineGraph(body, arguments);
    carried.assign(outputs.begin() + 1, outputs.begin() + 1 + numCarried);
    for (auto [pieces, output] : llvm::zip(scanned, ArrayRef(outputs).drop_front(1 + numCarried)))
      pieces.push_back(ops::Unsqueeze::build(rewriter, output, 0));
  }
  for (ArrayRef<Value *> pieces : scanned)
    carried.push_back(pieces.empty()       ? nullptr
                      : pieces.size() == 1 ? pieces[0]
                                           : rewriter.create("Concat", pieces, Attribute::ofInt("axis", 0)));
  rewriter.replace(loop, carried);
  return rewriter.nodeGrowth() <= 0 ? rewriter.done() : rewriter.decline("that would leave more nodes");
}

} // namespace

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
