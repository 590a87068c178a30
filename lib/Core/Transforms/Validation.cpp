#include "onnxopt/Transforms/Validation.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Transforms/Lowerer.h"

namespace onnxopt {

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
  // Where the target takes a node without a kernel, it runs the function that defines the operator.
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (objectionToKernel(node) && !context.target().objectionTo(node, context.shapes()))
        ranAsFunctions.insert(node.opType());
  });
  didLoad = !llvm::errorToBool(checkLoads(""));
}

Refusal Validation::objectionToKernel(const Node &node) const {
  return node.callee() ? Refusal() : context.target().objectionTo(targets::signatureOf(node, context.shapes()));
}

Error Validation::checkLoads(const Twine &advice) const {
  auto objectionTo = [&](const Node &node) {
    if (Refusal refusal = context.target().objectionTo(node, context.shapes());
        refusal.cause == Refusal::Cause::Crash)
      return refusal;
    const bool runsAsFunction = ranAsFunctions.contains(node.opType()) && ops::hasFunctionInItsOpset(node);
    return runsAsFunction ? Refusal() : objectionToKernel(node);
  };
  const auto refused =
      nodesWhere(context.model(), [&](Node &node) { return static_cast<bool>(objectionTo(node)); });
  if (refused.empty())
    return Error::success();
  return fail(refused[0]->describe() + " would not load: " + objectionTo(*refused[0]).reason, advice);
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
  // With a named target, the pipeline ends by lowering what that lacks.
  return didLoad && context.target().isAssumed() ? checkLoads(advice) : Error::success();
}

} // namespace onnxopt
