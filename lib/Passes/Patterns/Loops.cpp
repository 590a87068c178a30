// Loops as tf2onnx writes them, which carry constants as state, and end by comparing a counter with a limit.
#include "Patterns/Families.h"
#include "onnxopt/Transforms/ControlFlow.h"
#include "onnxopt/Transforms/Fold.h"

#include <cmath>

namespace onnxopt {
namespace {

using namespace builders;

/// The trip count and the condition come before a Loop's variables, and the condition before its body's.
constexpr size_t numControls = 2;

const Graph &bodyOf(const Node &loop) {
  const Graph &body = *loop.graphAttribute("body");
  require(loop.operands().size() >= numControls && body.inputs().size() == loop.operands().size() &&
          body.outputs().size() == loop.results().size() + 1 && body.outputs().size() + 1 >= body.inputs().size());
  return body;
}

// A variable that each step hands on unchanged is its initial value, both in the body and after the Loop.
Outcome dropUnchangedState(Node &loop, Rewriter &rewriter) {
  const Graph &body = bodyOf(loop);
  auto isUnchanged = [&](size_t input) {
    return input >= numControls && input < body.inputs().size() &&
           passedThrough(body, input - 1) == body.inputs()[input];
  };
  SmallVector<Value *> operands;
  SmallVector<Type> types;
  for (auto [index, input] : llvm::enumerate(body.inputs()))
    if (!isUnchanged(index)) {
      operands.push_back(loop.operand(index));
      types.push_back(input->statedType());
    }
  const size_t numDropped = body.inputs().size() - operands.size();
  require(numDropped != 0);
  if (numDropped == loop.results().size())
    return rewriter.replaceWith(loop.operands().drop_front(numControls));

  Node &shorter = rewriter.createNode("", "Loop", operands, {}, loop.results().size() - numDropped);
  Graph &newBody = rewriter.addBody(shorter, "body", types);
  ArrayRef<Value *> newInputs = newBody.inputs(), newResults = shorter.results();
  SmallVector<Value *> arguments, results;
  for (const size_t index : llvm::seq(body.inputs().size()))
    arguments.push_back(isUnchanged(index) ? loop.operand(index) : consumeFront(newInputs));
  rewriter.insertAtEnd(newBody);
  for (auto [index, output] : llvm::enumerate(rewriter.inlineGraph(body, arguments))) {
    if (index != 0)
      results.push_back(isUnchanged(index + 1) ? loop.operand(index + 1) : consumeFront(newResults));
    if (isUnchanged(index + 1))
      continue;
    const bool canBeOutput = output->producer() && &output->graph() == &newBody && !output->isOutput();
    rewriter.addOutput(newBody, canBeOutput ? *output : *rewriter.create("Identity", output),
                       body.statedOutputType(index));
  }
  return rewriter.replaceWith(results);
}

/// Finds the number of steps after which a Loop's condition turns false.
class StepCounter {
public:
  StepCounter(const Node &loop, Rewriter &rewriter) : loop(loop), body(bodyOf(loop)), rewriter(rewriter) {}

  /// One count for each comparison among the terms of an And.
  void addCountsOf(const Value *condition, Terms &counts) const {
    const Node *node = producerOf(condition);
    if (condition == body.inputs()[1])
      return;
    require(node && &node->graph() == &body);
    if (isOp(*node, "Identity") || isOp(*node, "And")) {
      for (const Value *term : node->operands())
        addCountsOf(term, counts);
      return;
    }
    const bool isLess = isOp(*node, "Less");
    require(isLess || isOp(*node, "Greater"));
    counts.push_back(countUpTo(node->operand(isLess ? 1 : 0), required(offsetOf(node->operand(isLess ? 0 : 1)))));
  }

private:
  /// float32 holds whole numbers up to this, and no counter within it overflows.
  static constexpr double largestCount = 1 << 24;

  std::optional<double> numberOf(const Value *value) const {
    const Tensor tensor = computeConstant(value, rewriter);
    const bool isOne = tensor && tensor.numElements() == 1 && tensor.isNumeric();
    return isOne ? tensor.splat() : std::nullopt;
  }

  std::optional<int64_t> smallIntegerOf(const Value *value) const {
    const std::optional<double> number = numberOf(value);
    if (!number || *number != std::floor(*number) || std::abs(*number) > largestCount / 4)
      return std::nullopt;
    return static_cast<int64_t>(*number);
  }

  /// How far the value is ahead of the number of the step, if that is fixed.
  std::optional<int64_t> offsetOf(const Value *value, int depth = 0) const {
    constexpr int maxDepth = 3;
    const ElementType type = rewriter.elementTypeOf(value);
    if (depth > maxDepth || !holdsExactly(type, ElementType::Int16) || bitWidth(type) < 32)
      return std::nullopt;
    if (value == body.inputs()[0])
      return 0;
    if (const size_t index = llvm::find(body.inputs(), value) - body.inputs().begin();
        index < body.inputs().size()) {
      const Node *add = index < numControls ? nullptr : producerOf(passedThrough(body, index - 1), "Add");
      const bool counts = add && add->operand(0) == value && numberOf(add->operand(1)) == 1;
      return counts ? smallIntegerOf(loop.operand(index)) : std::nullopt;
    }
    const Node *node = producerOf(value);
    if (!node || !(isOp(*node, "Add") || isOp(*node, "Cast") || isOp(*node, "Identity")))
      return std::nullopt;
    const std::optional<int64_t> offset = offsetOf(node->operand(0), depth + 1);
    const std::optional<int64_t> more = isOp(*node, "Add") ? smallIntegerOf(node->operand(1)) : 0;
    return offset && more ? std::optional(*offset + *more) : std::nullopt;
  }

  /// The first step always runs. Step k is the last if k + offset is not below the limit.
  Term countUpTo(Value *limit, int64_t offset) const {
    auto integer = [&](double number) { return Term(rewriter, scalar(rewriter, ElementType::Int64, number)); };
    if (const std::optional<double> number = numberOf(limit)) {
      const bool isExact = isInteger(rewriter.elementTypeOf(limit)) ? std::abs(*number) <= INT32_MAX
                                                                    : std::abs(*number) < largestCount;
      require(isExact, "its limit is too large for its counter to reach exactly");
      return integer(std::max(1.0, std::ceil(*number) - static_cast<double>(offset) + 1));
    }
    const Term bound(rewriter, limit);
    require(!body.encloses(limit->graph()) && bound.element() == ElementType::Int32 && bound.type().rank() == 0,
            "its limit is neither a constant nor an int32 from outside");
    return op("Max", {bound.cast(ElementType::Int64) + static_cast<double>(1 - offset), integer(1)});
  }

  const Node &loop;
  const Graph &body;
  Rewriter &rewriter;
};

// Loop(M, c) { ...; go_on = Less(counter + 1, limit) } -> Loop(Min(M, limit), c) { ... }.
// The counter starts at a constant and rises by 1, and the limit is the same in every step.
Outcome countLoopSteps(Node &loop, Rewriter &rewriter) {
  Graph &body = *loop.graphAttribute("body");
  // Without a condition operand, runtimes differ on whether the body's counts.
  require(loop.operand(1));
  Terms counts;
  StepCounter(loop, rewriter).addCountsOf(body.outputs()[0], counts);
  require(!counts.empty());
  if (loop.operand(0))
    counts.emplace_back(rewriter, loop.operand(0));
  Term least = counts.size() == 1 ? counts[0] : op("Min", counts);
  if (const Tensor known = computeConstant(least.value(), rewriter))
    least = {rewriter, rewriter.constant(known)};
  // A target that lacks the Loop can have it unrolled only afterwards.
  if (rewriter.target().objectionTo(loop, rewriter.shapes()) && least.tensor())
    rewriter.waiveTarget();
  rewriter.setOperand(loop, 0, least.value());
  rewriter.insertAtEnd(body);
  rewriter.setOutput(body, 0, *rewriter.create("Identity", body.inputs()[1]));
  return rewriter.nodeGrowth() > 0 ? rewriter.decline("that would leave more nodes") : rewriter.done();
}

} // namespace

Patterns loopPatterns() {
  return {
      {"drop-unchanged-state", "Take a variable out of a Loop that hands it on unchanged", "Loop",
       dropUnchangedState},
      {"count-loop-steps", "Turn a Loop's condition on its own counter into its trip count", "Loop",
       countLoopSteps},
  };
}

} // namespace onnxopt
