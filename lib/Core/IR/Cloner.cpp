#include "IR/Cloner.h"

#include "IR/AttributeData.h"

namespace onnxopt {

Value *Cloner::lookup(Value *value) const {
  auto found = mapping.find(value);
  return found == mapping.end() ? value : found->second;
}

void Cloner::copyValue(const Value &from, ValueImpl &to) {
  const ValueImpl &source = impl(from);
  to.name = source.name;
  to.origin = source.origin;
  if (!to.producer) {
    asSource(to).tensor = from.initializer();
    asSource(to).sparse = asSource(from).sparse;
  }
  to.kept = source.kept;
  // What a function states of its values may hold for one of its calls only.
  if (!call)
    to.info = source.info;
  map(from, &to);
}

std::optional<Attribute> Cloner::resolve(const Attribute &attribute) const {
  if (!call || attribute.reference().empty())
    return attribute;
  if (const Attribute *given = call->attribute(attribute.reference()))
    return given->renamed(attribute.name());
  for (const Attribute &fallback : impl(*call->callee()).defaultsHolder->attributes)
    if (fallback.name() == attribute.reference())
      return fallback.renamed(attribute.name());
  return std::nullopt;
}

Attribute Cloner::adopt(const Attribute &attribute, NodeImpl &owner) {
  if (attribute.graphs().empty())
    return attribute;
  auto data = std::make_shared<detail::AttributeData>(attribute.data());
  for (Graph *&graph : data->graphs)
    graph = clone(*graph, &owner).release();
  return Attribute(std::move(data));
}

NodeImpl *Cloner::clone(const Node &node, GraphImpl &graph) {
  const NodeImpl &source = impl(node);
  NodeImpl *copy = graph.model.nodePool.make();
  copy->graph = &graph;
  copy->name = source.name;
  copy->domain = source.domain;
  copy->opType = source.opType;
  copy->overload = source.overload;
  copy->otherFields = source.otherFields;
  copy->kept = source.kept;
  copy->marks = source.graph->model.tracing == model.tracing ? source.marks : nullptr;
  for (Value *operand : source.operands)
    copy->addOperand(lookup(operand));
  for (const Attribute &attribute : source.attributes)
    if (auto resolved = resolve(attribute)) {
      // A graph that the caller passes in belongs to the caller's scope, references and all.
      const bool passed = call && !attribute.reference().empty();
      copy->attributes.push_back(passed ? Cloner(model).adopt(*resolved, *copy) : adopt(*resolved, *copy));
    }
  for (Value *result : source.results)
    if (ValueImpl *value = copy->addResult(result == nullptr))
      copyValue(*result, *value);
  return copy;
}

SourceImpl &Cloner::cloneInitializer(const Value &value, GraphImpl &graph) {
  SourceImpl &copy = graph.addValue();
  copyValue(value, copy);
  graph.listInitializer(copy);
  return copy;
}

std::unique_ptr<GraphImpl> Cloner::clone(const Graph &graph, NodeImpl *parent) {
  const GraphImpl &source = impl(graph);
  auto copy = std::make_unique<GraphImpl>(model);
  copy->parent = parent;
  copy->name = source.name;
  copy->otherFields = source.otherFields;
  copy->annotations = source.annotations;
  copy->orphans = source.orphans;
  for (Value *input : source.inputs) {
    SourceImpl &value = copy->addValue();
    copyValue(*input, value);
    value.input = true;
    value.asInput = asSource(*input).asInput;
    copy->inputs.push_back(&value);
  }
  for (Value *initializer : graph.initializers()) {
    if (initializer->isInput())
      copy->listInitializer(asSource(*lookup(initializer)));
    else
      cloneInitializer(*initializer, *copy);
  }
  for (Node &node : graph.nodes())
    copy->link(*clone(node, *copy), nullptr);
  for (Value *output : graph.outputs())
    copy->sink.addOperand(lookup(output));
  copy->slots = source.slots;
  for (Value *annotated : source.annotated.operands)
    copy->annotated.addOperand(lookup(annotated));
  return copy;
}

std::unique_ptr<FunctionImpl> Cloner::clone(const Function &function) {
  const FunctionImpl &source = impl(function);
  auto copy = std::make_unique<FunctionImpl>();
  copy->name = source.name;
  copy->domain = source.domain;
  copy->overload = source.overload;
  copy->otherFields = source.otherFields;
  copy->opsets = source.opsets;
  copy->parameters = source.parameters;
  copy->body = clone(*source.body, nullptr);
  copy->body->owner = copy.get();
  copy->defaultsHolder = std::make_unique<NodeImpl>();
  copy->defaultsHolder->graph = copy->body.get();
  for (const Attribute &attribute : function.defaults())
    copy->defaultsHolder->attributes.push_back(adopt(attribute, *copy->defaultsHolder));
  return copy;
}

std::unique_ptr<ModelImpl> cloneWithoutMainGraph(const Model &model) {
  const ModelImpl &source = impl(model);
  auto copy = std::make_unique<ModelImpl>();
  copy->arena = source.arena;
  copy->borrowedArenas = source.borrowedArenas;
  copy->opsets = source.opsets;
  copy->irVersion = source.irVersion;
  copy->otherFields = source.otherFields;
  copy->training = source.training;
  copy->namesSettled = source.namesSettled;
  copy->files = source.files;
  copy->pluginRows = source.pluginRows;
  copy->tracing = source.tracing;
  Cloner cloner(*copy);
  for (const Function *function : model.functions())
    copy->addFunction(cloner.clone(*function));
  return copy;
}

std::unique_ptr<Model> Model::clone() const {
  std::unique_ptr<ModelImpl> copy = cloneWithoutMainGraph(*this);
  copy->main = Cloner(*copy).clone(graph(), nullptr);
  return copy;
}

} // namespace onnxopt
