// Carries facts into and out of nested graphs and functions.
#include "Analysis/ShapeAnalysis.h"

#include "IR/Copies.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

Shape common(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  Shape shape;
  for (auto [x, y] : llvm::zip(a, b))
    shape.push_back(provablyEqual(x, y) ? x : Dim());
  return shape;
}

/// What is true of a value that is one or the other.
Type either(const Type &a, const Type &b) {
  if (a.kind() != b.kind()) {
    const Type &known = a.isKnown() ? a : b;
    const bool isOtherUnknown = !a.isKnown() || !b.isKnown();
    return isOtherUnknown && known.isTensor() ? known.withoutShape() : Type();
  }
  return a.hasRank() && a.rank() == b.rank() ? a.withShape(common(a.shape(), b.shape())) : a.withoutShape();
}

/// The type of the values of all iterations, stacked. A symbol may stand for another length in each iteration.
Type stacked(const Type &element, int64_t axis, const Dim &count) {
  auto position = normalizeAxis(axis, element.hasRank() ? element.rank() + 1 : -1);
  if (!position)
    return element.withoutShape();
  Shape shape;
  for (const Dim &dim : element.shape()) {
    const bool isSameInAll = dim.isConstant() || (dim.isNameable() && count.lowerBound() > 0);
    shape.push_back(isSameInAll ? dim : Dim());
  }
  shape.insert(shape.begin() + *position, count);
  return element.withShape(shape);
}

int64_t entryOr0(ArrayRef<int64_t> list, size_t index) { return index < list.size() ? list[index] : 0; }

} // namespace

SmallVector<Facts> ShapeAnalysis::inferBody(const Graph &body, ArrayRef<Facts> inputs) {
  failing.erase(&body);
  for (auto [index, input] : llvm::enumerate(body.inputs())) {
    entry(*input) = {};
    store(*input, index < inputs.size() && inputs[index].type.isKnown() ? *table->intern(inputs[index])
                                                                        : factsOfSource(*input));
    entry(*input).improved = clock;
  }
  for (Node &node : body.nodes())
    infer(node);
  return llvm::map_to_vector(body.outputs(), [&](Value *output) { return output ? factsOf(*output) : Facts(); });
}

/// Assumes that each carried value keeps its shape, infers the body, marks dims that changed as unknown, and
/// repeats.
SmallVector<Facts> ShapeAnalysis::inferLoopBody(const Graph &body, llvm::MutableArrayRef<Facts> inputs,
                                                size_t firstCarriedInput, size_t firstCarriedOutput,
                                                size_t numCarried) {
  const auto carried = inputs.slice(firstCarriedInput, numCarried);
  ++loopDepth;
  SmallVector<Facts> outputs;
  // Each level of nesting multiplies the attempts, so deep loops assume nothing.
  constexpr unsigned maxGuessingDepth = 3;
  constexpr int maxGuesses = 2;
  bool failsAtOnce = false;
  for (int attempts = loopDepth > maxGuessingDepth ? 0 : maxGuesses;; --attempts) {
    for (Facts &facts : carried)
      facts = {attempts > 0 && facts.type.isTensor() ? facts.type : facts.type.withoutShape(), nullptr};
    outputs = inferBody(body, inputs);
    // The first attempt has the shapes of the first iteration, so a failure there is certain.
    failsAtOnce |= failing.contains(&body);
    bool holds = true;
    for (auto [index, facts] : llvm::enumerate(carried)) {
      Facts &output = outputs[firstCarriedOutput + index];
      const Type weaker = either(facts.type, output.type);
      holds &= weaker.saysSameAs(facts.type);
      facts.type = weaker;
      output = facts;
    }
    if (holds || attempts == 0)
      break;
  }
  --loopDepth;
  if (failsAtOnce)
    failing.insert(&body);
  return outputs;
}

SmallVector<Facts> ShapeAnalysis::inferIf(const Node &node) {
  SmallVector<Facts> whenTrue = inferBody(*node.graphAttribute("then_branch"), {});
  SmallVector<Facts> whenFalse = inferBody(*node.graphAttribute("else_branch"), {});
  const Shape *contents = contentsOf(node.operand(0));
  Dim condition = contents && contents->size() == 1 ? contents->front() : Dim();
  if (&node == assumed.first)
    condition = assumed.second ? 1 : 0;
  const bool mayBeTrue = !condition.is(0) && !failing.contains(node.graphAttribute("then_branch"));
  const bool mayBeFalse = !condition.is(1) && !failing.contains(node.graphAttribute("else_branch"));
  if (!mayBeTrue && !mayBeFalse && node.isUsed())
    failing.insert(&node.graph());
  if (mayBeTrue != mayBeFalse)
    return mayBeTrue ? whenTrue : whenFalse;
  for (auto [a, b] : llvm::zip(whenTrue, whenFalse)) {
    const bool comparable = a.contents && b.contents && a.contents->size() == b.contents->size();
    a = {either(a.type, b.type), comparable ? std::make_shared<Shape>(common(*a.contents, *b.contents)) : nullptr};
  }
  return whenTrue;
}

bool ShapeAnalysis::leadsToFailure(const Node &branching, bool condition) {
  if (failing.contains(branching.graphAttribute(condition ? "then_branch" : "else_branch")))
    return true;
  // A failure further on can only come from a rank that the branches leave open.
  auto hasRank = [&](Value *result) { return !result || !result->isUsed() || typeOf(result).hasRank(); };
  if (llvm::all_of(branching.results(), hasRank) || branching.graph().function() || --speculationsLeft < 0)
    return false;
  return ShapeAnalysis(model, table, {&branching, condition}).failing.contains(&branching.graph());
}

bool ShapeAnalysis::cannotRun(const Graph &body) {
  for (const Value *result : body.parentNode() ? body.parentNode()->results() : ArrayRef<Value *>())
    typeOf(result);
  return failing.contains(&body);
}

SmallVector<Facts> ShapeAnalysis::inferLoop(const Node &node) {
  const Graph &body = *node.graphAttribute("body");
  const size_t numCarried = std::max<size_t>(node.operands().size(), 2) - 2;
  if (body.inputs().size() != numCarried + 2 || body.outputs().size() <= numCarried)
    return {};
  // Runtimes give the counter and the condition the rank that the body states.
  SmallVector<Facts> inputs;
  for (ElementType element : {ElementType::Int64, ElementType::Bool})
    inputs.push_back(
        {body.inputs()[inputs.size()]->statedType().rank() == 0 ? Type::tensor(element, {}) : Type::tensor(element),
         nullptr});
  for (size_t i = 0; i < numCarried; ++i)
    inputs.push_back(factsOf(*node.operand(i + 2)));
  SmallVector<Facts> outputs = inferLoopBody(body, inputs, 2, 1, numCarried);
  outputs.erase(outputs.begin());
  // With no iteration, a runtime makes up the shape of a scan output from what the body states.
  for (auto [index, output] : llvm::enumerate(outputs))
    if (index >= numCarried)
      output = {body.statedOutputType(index + 1).saysSameAs(output.type) ? stacked(output.type, 0, Dim())
                                                                         : output.type.withoutShape(),
                nullptr};
  return outputs;
}

SmallVector<Facts> ShapeAnalysis::inferScan(const Node &node) {
  const Graph &body = *node.graphAttribute("body");
  const int64_t numScanned = node.intAttribute("num_scan_inputs", 0);
  if (numScanned < 1 || std::cmp_greater(numScanned, node.operands().size()))
    return {};
  const size_t numCarried = node.operands().size() - numScanned;
  if (body.inputs().size() != node.operands().size() || body.outputs().size() < numCarried)
    return {};
  SmallVector<Facts> inputs;
  Dim count;
  for (auto [index, operand] : llvm::enumerate(node.operands())) {
    Type type = typeOf(operand);
    if (index >= numCarried) {
      auto axis = normalizeAxis(entryOr0(node.intsAttribute("scan_input_axes"), index - numCarried), type.rank());
      Shape shape(type.shape());
      if (axis) {
        count = shape[*axis];
        shape.erase(shape.begin() + *axis);
      }
      type = axis ? type.withShape(shape) : type.withoutShape();
    }
    inputs.push_back({type, nullptr});
  }
  SmallVector<Facts> outputs = inferLoopBody(body, inputs, 0, 0, numCarried);
  // A runtime refuses a Scan over nothing too, so a branch cannot get past this one.
  if (failing.contains(&body) && node.isUsed() && node.graph().parentNode())
    failing.insert(&node.graph());
  for (size_t i = numCarried; i < outputs.size(); ++i)
    outputs[i] = {stacked(outputs[i].type, entryOr0(node.intsAttribute("scan_output_axes"), i - numCarried), count),
                  nullptr};
  return outputs;
}

/// Infers a scratch copy of the function's body, with this call's operands and attributes in it.
SmallVector<Facts> ShapeAnalysis::inferCall(const Node &node) {
  const Graph &body = node.callee()->body();
  callBudget -= static_cast<int64_t>(body.numNodes()) + 1;
  if (callBudget < 0 || !node.bodies().empty())
    return {};
  SmallVector<Facts> inputs, outputs;
  for (const Value *operand : node.operands().take_front(body.inputs().size()))
    if (operand)
      inputs.push_back(factsOf(*operand));
  withInstanceOfCallee(node, [&](Graph &instance) {
    outputs = inferBody(instance, inputs);
    instance.walk([&](Graph &graph) { failing.erase(&graph); });
  });
  return outputs;
}

SmallVector<Facts> ShapeAnalysis::inferNested(const Node &node) {
  if (node.callee())
    return inferCall(node);
  if (isOp(node, "If"))
    return inferIf(node);
  if (isOp(node, "Loop"))
    return inferLoop(node);
  // At opset 8 Scan has a batch axis.
  if (isOp(node, "Scan") && node.graph().opset() >= 9)
    return inferScan(node);
  return {};
}

} // namespace onnxopt
