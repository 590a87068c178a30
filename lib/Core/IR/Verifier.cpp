#include "IR/Impl.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

Error verifyOperands(NodeImpl &node) {
  const bool isOperator = node.role == NodeImpl::Role::Operator;
  auto broken = [&](const Value &value, const char *why) {
    return fail((isOperator ? node.describe() : "an output of " + quote(node.graph->name)) + " reads " +
                quote(value.name()) + ", " + why);
  };
  for (auto [index, operand] : llvm::enumerate(node.operands)) {
    if (!operand) {
      if (node.role == NodeImpl::Role::Outputs)
        return fail("an output of " + quote(node.graph->name) + " has no value");
      continue;
    }
    const ValueImpl &value = impl(*operand);
    if (value.erased || (value.producer && value.producer->erased))
      return broken(value, "which was erased");
    if (!value.producer && !value.input && !value.isInitializer())
      return broken(value, "which nothing defines");
    const NodeImpl *reader = ancestorIn(*value.graph, node);
    if (!reader)
      return broken(value, "which is not in scope");
    if (value.producer && !value.producer->isBefore(*reader))
      return broken(value, "which is defined later");
    const unsigned position = node.usePositions[index];
    if (position >= value.uses.size() || &NodeImpl::holderOf(value.uses[position]) != &node)
      return broken(value, "which does not list that use");
  }
  return Error::success();
}

Error verifyGraph(GraphImpl &graph) {
  if (graph.owner && !graph.Graph::initializers().empty())
    return fail("function " + quote(graph.owner->name) + " has an initializer");
  for (NodeImpl *node = graph.first; node; node = node->following) {
    if (node->graph != &graph || node->erased || (node->preceding && !node->preceding->isBefore(*node)))
      return fail(node->describe() + " is misplaced in " + quote(graph.name));
    if (Error error = verifyOperands(*node))
      return error;
    for (Graph *body : node->bodies()) {
      if (body->parentNode() != node)
        return fail(node->describe() + " holds another node's graph");
      if (Error error = verifyGraph(impl(*body)))
        return error;
    }
  }
  if (Error error = verifyOperands(graph.sink))
    return error;
  return verifyOperands(graph.annotated);
}

Error verifyInterface(const Graph &graph) {
  llvm::StringMap<const Value *> bearers;
  for (ArrayRef<Value *> values : {graph.inputs(), graph.outputs()})
    for (const Value *value : values) {
      if (value->name().empty())
        return fail("an input or output has no name");
      if (bearers.try_emplace(value->name(), value).first->second != value)
        return fail("two inputs or outputs are named " + quote(value->name()));
    }
  return Error::success();
}

} // namespace

Error Model::verify() const {
  if (Error error = verifyGraph(impl(graph())))
    return error;
  for (Function *function : functions())
    if (Error error = verifyGraph(impl(function->body())))
      return error;
  return verifyInterface(graph());
}

} // namespace onnxopt
