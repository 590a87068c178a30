#include "Shapes/Resolution.h"

#include "Shapes/Follower.h"

namespace onnxopt {
namespace {

/// The constant from which `value` is computed without any input, if one is near.
const Value *constantBehind(const Value *value) {
  constexpr int maxSteps = 8;
  for (int step = 0; value && step < maxSteps; ++step) {
    if (constantOf(value) || value->isInitializer())
      return value;
    value = value->producer() ? value->producer()->operand(0) : nullptr;
  }
  return nullptr;
}

} // namespace

Error followResolution(const ResizedAxes &axes, Readings &readings, PassContext &context) {
  context.model().settleNames();
  return buildOrFail(context, "fix-dims", [&](Rewriter &rewriter) {
    Graph &graph = rewriter.model().graph();
    rewriter.shapes();
    rewriter.eraseUnused(graph);
    const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
    if (nodes.empty())
      return;
    rewriter.insertBefore(*nodes.front());
    Follower(axes, readings, rewriter).visitAll(nodes);
  });
}

std::string explain(const Shapes::Contradiction &contradiction, Shapes &shapes) {
  std::string text = contradiction.node->describe() + " cannot run with these shapes: " + contradiction.reason;
  for (const Value *operand : contradiction.node->operands())
    if (const Value *constant = constantBehind(operand);
        constant && !constant->name().empty() && !shapes.typeOf(constant).numElements().is(1))
      return text + "; the constant " + describeConstant(*constant, shapes) + " cannot follow";
  return text;
}

} // namespace onnxopt
