#include "Opsets/Validation.h"

namespace onnxopt {

namespace {

/// Whether nodes move the value, and something other than a quantizer then takes it.
bool isMovedAndLeftReal(const Value &value, int numMoves = 0) {
  constexpr int maxMoves = 16;
  return llvm::any_of(value.uses(), [&](const Use &use) {
    const Node *user = use.user();
    const bool moves = user && use.index() == 0 &&
                       (hasTrait(*user, Trait::Reshaping) || isOp(*user, "Transpose") || isOp(*user, "Slice") ||
                        isOp(*user, "MaxPool"));
    if (moves && numMoves < maxMoves)
      return isMovedAndLeftReal(*user->result(), numMoves + 1);
    return numMoves > 0 && !(user && isOp(*user, "QuantizeLinear"));
  });
}

/// The runtime puts a quantizer after such moves, and then gives it a zero point of another type than its result.
const Node *movedInt8In(PassContext &context) {
  constexpr int64_t firstOpset = 21;
  if (context.model().graph().opset() < firstOpset || !context.target().has(targets::Quirk::RefusesMovedInt8))
    return nullptr;
  const Node *found = nullptr;
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (isOp(node, "DequantizeLinear") && !constantOf(node.operand(0)) && matchers::scalarOf(node.operand(1)) &&
          matchers::scalarOf(node.operand(2)) &&
          context.shapes().elementTypeOf(node.operand(0)) == ElementType::Int8 &&
          isMovedAndLeftReal(*node.result()))
        found = &node;
  });
  return found;
}

/// Empty if the runtime's optimizer is not known to fail on the model.
std::string whyOptimizerFails(PassContext &context) {
  const std::string optimizer = "the optimizer of " + context.target().name().str();
  if (const Node *moved = movedInt8In(context))
    return moved->describe() + " would not load: from opset 21 on, " + optimizer +
           " fails on int8 that is dequantized and then moved";
  std::string reason;
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (isOp(node, "MatMul") && targets::crashesOptimizer(node, context.shapes(), context.target()))
        reason = node.describe() + " would not load: " + optimizer + " crashes on the float16 Transpose before it";
  });
  return reason;
}

} // namespace

Error requireKnownOpset(const Model &model) {
  constexpr int64_t oldestOpset = 7;
  const int64_t opset = model.graph().opset();
  if (opset > newestOpset())
    return fail("the model has opset " + Twine(opset) + ", but this onnx-opt knows none after " +
                Twine(newestOpset()));
  if (opset != 0 && opset < oldestOpset)
    return fail("the model has opset " + Twine(opset) + ", but this step needs " + Twine(oldestOpset),
                "run convert-opset first");
  return Error::success();
}

Validation::Validation(PassContext &context) : context(context), original(context.model().clone()) {
  // For bfloat16, the nodes of an operator's function would have no kernels either.
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (lacksKernel(node) && ops::hasFunctionInItsOpset(node) &&
          context.shapes().elementTypeOf(node.operand(0)) != ElementType::BFloat16)
        ranAsFunctions.insert(node.opType());
  });
  hadAllKernels = !nodeWithoutKernel() && whyOptimizerFails(context).empty();
}

bool Validation::lacksKernel(const Node &node) const {
  return !node.callee() && !context.target().runs(targets::signatureOf(node, context.shapes()));
}

const Node *Validation::nodeWithoutKernel() const {
  const Node *found = nullptr;
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (!found && lacksKernel(node) &&
          !(ranAsFunctions.contains(node.opType()) && ops::hasFunctionInItsOpset(node)))
        found = &node;
  });
  return found;
}

Error Validation::checkSpecification() const {
  Error error = onnxopt::checkSpecification(context.model());
  if (error && llvm::errorToBool(onnxopt::checkSpecification(*original))) {
    llvm::consumeError(std::move(error));
    return Error::success();
  }
  return inContext(std::move(error), "", "the result would be invalid: ");
}

Error Validation::checkKernels(const Twine &advice) const {
  // With a profile, the pipeline ends by lowering what the target lacks.
  if (!hadAllKernels || context.target().needs())
    return Error::success();
  if (const std::string reason = whyOptimizerFails(context); !reason.empty())
    return fail(reason, advice);
  const Node *node = nodeWithoutKernel();
  if (!node)
    return Error::success();
  const targets::Signature signature = targets::signatureOf(*node, context.shapes());
  return fail(node->describe() + " would not load: " + targets::describeMissingKernel(context.target(), signature),
              advice);
}

} // namespace onnxopt
