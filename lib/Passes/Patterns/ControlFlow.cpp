// If and Loop.
#include "onnxopt/Transforms/ControlFlow.h"
#include "Patterns/Families.h"

namespace onnxopt {
namespace {

constexpr int64_t maxUnrolledNodes = 256;

// Exporters branch on whether an axis can be squeezed, though the model only runs if it can.
Outcome dropFailingBranch(Node &node, Rewriter &rewriter) {
  auto fails = [&](bool condition) {
    return rewriter.shapes().cannotRun(branchOf(node, condition)) ||
           rewriter.shapes().leadsToFailure(node, condition);
  };
  const bool trueFails = fails(true), falseFails = fails(false);
  return trueFails != falseFails ? inlineBranch(node, falseFails, rewriter) : rewriter.noMatch();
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

// A Loop that runs a known number of times is unrolled, if that leaves no more nodes.
Outcome unrollLoop(Node &loop, Rewriter &rewriter) {
  const Outcome outcome = replaceLoopByCopies(loop, rewriter, maxUnrolledNodes);
  return outcome.applied() && rewriter.nodeGrowth() > 0 ? rewriter.decline("that would leave more nodes") : outcome;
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
