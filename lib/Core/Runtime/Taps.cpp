#include "Runtime/Taps.h"

#include "IR/Impl.h"

namespace onnxopt::runtime {

bool canTap(const Type &type) {
  const ElementType element = type.elementType();
  return type.isTensor() && (isReal(element) || isInteger(element) || element == ElementType::Bool);
}

TappedCopy::TappedCopy(const Model &model) {
  model.settleNames();
  copy = model.clone();
  match(model.graph(), copy->graph());
  impl(*copy).opsets.add({protocol::tapDomain, 1, {}});
}

void TappedCopy::match(const Graph &graph, const Graph &copied) {
  for (auto [input, twin] : llvm::zip_equal(graph.inputs(), copied.inputs()))
    values[input] = twin;
  llvm::StringMap<Value *> initializers;
  for (Value *twin : copied.initializers())
    initializers[twin->name()] = twin;
  for (const Value *initializer : graph.initializers())
    values[initializer] = initializers.at(initializer->name());
  for (auto [node, twin] : llvm::zip(graph.nodes(), copied.nodes())) {
    nodes[&node] = &twin;
    for (auto [result, twinResult] : llvm::zip_equal(node.results(), twin.results()))
      values[result] = twinResult;
    for (auto [body, twinBody] : llvm::zip_equal(node.bodies(), twin.bodies()))
      match(*body, *twinBody);
  }
}

Value &TappedCopy::makeTap(Value &operand, Graph &graph, Node *before, Duty duty) {
  NodeImpl *tap = impl(graph).model.nodePool.make();
  tap->graph = &impl(graph);
  tap->domain = impl(graph).model.save(protocol::tapDomain);
  tap->opType = impl(graph).model.save(protocol::tapOperator);
  tap->attributes = {Attribute::ofInt(protocol::tapNumber, duty == Duty::Report ? numReporting++ : numSilent++),
                     Attribute::ofInt(protocol::tapReports, duty == Duty::Report),
                     Attribute::ofInt(protocol::tapJitters, duty == Duty::Jitter)};
  tap->addOperand(&operand);
  impl(graph).link(*tap, before ? &impl(*before) : nullptr);
  impl(*copy).namesSettled = false;
  return *tap->addResult();
}

void TappedCopy::tapAllUses(const Value &value, Duty duty) {
  Value &twin = *values.at(&value);
  Graph &graph = twin.graph();
  const SmallVector<Use> uses(twin.uses());
  Value &tapped = makeTap(twin, graph, twin.producer() ? twin.producer()->next() : impl(graph).first, duty);
  // An input or an initializer keeps its name, and so stays the output that it is.
  for (const Use &use : uses)
    if (use.user() || twin.producer())
      NodeImpl::holderOf(use).setOperand(use.index(), &tapped);
  if (twin.producer()) {
    std::swap(impl(twin).name, impl(tapped).name);
    std::swap(impl(twin).info, impl(tapped).info);
  }
}

void TappedCopy::report(const Value &value) { tapAllUses(value, Duty::Report); }
void TappedCopy::jitter(const Value &value) { tapAllUses(value, Duty::Jitter); }

void TappedCopy::round(const Value &value) {
  // The runtime would move a single tap between two float32 kernels to float32 as well.
  tapAllUses(value, Duty::None);
  tapAllUses(value, Duty::None);
}

void TappedCopy::jitterOperand(const Node &node, unsigned index) {
  Node &twin = *nodes.at(&node);
  impl(twin).setOperand(index, &makeTap(*twin.operand(index), twin.graph(), &twin, Duty::Jitter));
}

} // namespace onnxopt::runtime
