#include "Opsets/Validation.h"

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

Validation::Validation(PassContext &context)
    : context(context), original(context.model().clone()), hadAllKernels(nodeWithoutKernel() == nullptr) {}

const Node *Validation::nodeWithoutKernel() const {
  const Node *found = nullptr;
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (!found && !node.callee() && !context.target().runs(targets::signatureOf(node, context.shapes())))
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
  const Node *node = hadAllKernels ? nodeWithoutKernel() : nullptr;
  if (!node)
    return Error::success();
  const targets::Signature signature = targets::signatureOf(*node, context.shapes());
  return fail(node->describe() + " would not load: " + targets::describeMissingKernel(context.target(), signature),
              advice);
}

} // namespace onnxopt
