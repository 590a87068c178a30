// Edits that concern a model as a whole: its functions, versions and inner names.
#include "IR/AttributeData.h"
#include "IR/Cloner.h"
#include "IR/Journal.h"
#include "IR/TensorData.h"
#include "onnxopt/IR/Editor.h"

namespace onnxopt {
namespace {

std::vector<OpsetEntry> &opsetsOf(ModelImpl &model, Function *function) {
  return function ? impl(*function).opsets : model.opsets;
}

void addConstant(GraphImpl &body, const Value &initializer, Cloner &cloner) {
  auto *node = new NodeImpl;
  body.link(*node, nullptr);
  node->opType = "Constant";
  node->attributes.push_back(Attribute::ofTensor("value", initializer.initializer()));
  node->addResult()->name = initializer.name();
  cloner.map(initializer, node->result());
}

Attribute withoutTensorNames(const Attribute &attribute) {
  auto data = std::make_shared<detail::AttributeData>(attribute.data());
  for (Tensor &tensor : data->tensors) {
    auto copy = std::make_shared<detail::TensorData>(tensor.data());
    copy->form.name.clear();
    tensor = Tensor(std::move(copy));
  }
  return Attribute(std::move(data));
}

} // namespace

void Editor::createFunction(StringRef domain, StringRef name, ArrayRef<Value *> inputs, ArrayRef<Node *> nodes,
                            ArrayRef<Value *> outputs, ArrayRef<StringRef> parameters) {
  ModelImpl &model = journal.model;
  auto function = std::make_unique<FunctionImpl>();
  function->domain = model.save(domain);
  function->name = model.save(name);
  function->opsets = model.opsets;
  for (StringRef parameter : parameters)
    function->parameters.push_back(model.save(parameter));
  GraphImpl &body = *(function->body = std::make_unique<GraphImpl>(model));
  body.owner = function.get();
  body.name = function->name;
  function->defaultsHolder = std::make_unique<NodeImpl>();
  function->defaultsHolder->graph = &body;

  Cloner cloner(model);
  const auto untyped = std::make_shared<Statement>();
  for (Value *input : inputs) {
    ValueImpl &formal = body.addValue(input->name());
    formal.input = true;
    formal.asInput = untyped;
    body.inputs.push_back(&formal);
    cloner.map(*input, &formal);
  }
  for (Node *node : nodes) {
    node->forEachRead([&](Value &read) {
      if (cloner.lookup(&read) == &read && read.initializer())
        addConstant(body, read, cloner);
      if (cloner.lookup(&read) == &read)
        journal.refusal = "the function would read " + quote(read.name()) + " from outside";
    });
    if (!journal.refusal.empty())
      return;
    body.link(*cloner.clone(*node, body), nullptr);
  }
  for (Value *output : outputs)
    body.addOutput(*cloner.lookup(output), {untyped, {}});

  const std::tuple key(canonicalDomain(function->domain), function->name, StringRef());
  if (auto old = model.functionsByName.find(key); old != model.functionsByName.end() && !old->second->erased) {
    journal.refusal = "a function " + quote(name) + " is already defined";
    return;
  }
  journal.edits.byteGrowth += static_cast<int64_t>(encodedSize(body));
  journal.onUndo([added = function.get()] { added->erased = true; });
  model.functionsByName.erase(key);
  model.addFunction(std::move(function));
  if (model.irVersion < 8)
    setIrVersion(8);
}

void Editor::erase(Function &function) {
  journal.edits.byteGrowth -= static_cast<int64_t>(encodedSize(function.body()));
  journal.assign(impl(function).erased, true);
}

int64_t Editor::importOpset(StringRef domain, int64_t version) {
  domain = canonicalDomain(domain);
  for (Function *scope : {graph().function(), static_cast<Function *>(nullptr)}) {
    auto opsets = opsetsOf(journal.model, scope);
    if (llvm::any_of(opsets, [&](const OpsetEntry &entry) { return entry.domain == domain; }))
      continue;
    opsets.push_back({journal.model.save(domain), version, {}});
    journal.assign(opsetsOf(journal.model, scope), std::move(opsets));
  }
  return graph().opset(domain);
}

void Editor::eraseOpset(Function *function, StringRef domain) {
  auto opsets = opsetsOf(journal.model, function);
  if (std::erase_if(opsets, [&](const OpsetEntry &entry) { return entry.domain == domain; }) != 0)
    journal.assign(opsetsOf(journal.model, function), std::move(opsets));
}

void Editor::setOpset(StringRef domain, int64_t version) {
  std::vector<Function *> scopes = model().functions();
  scopes.push_back(nullptr);
  for (Function *scope : scopes) {
    auto opsets = opsetsOf(journal.model, scope);
    for (OpsetEntry &entry : opsets)
      if (entry.domain == canonicalDomain(domain))
        entry = {entry.domain, version, {}};
    journal.assign(opsetsOf(journal.model, scope), std::move(opsets));
  }
  model().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      journal.assign<const void *>(impl(node).operatorCache, nullptr);
  });
  journal.edits.changedInterface = true;
}

void Editor::eraseInnerNames() {
  model().walk([&](Graph &graph) {
    if (!impl(graph).owner)
      journal.assign<StringRef>(impl(graph).name, "graph");
    journal.assign(impl(graph).orphans, {});
    forEachValue(graph, [&](ValueImpl &value) {
      if (!value.kept && !(graph.isMain() && (value.input || value.isOutput())))
        journal.assign(value.name, StringRef());
    });
    for (Node &node : graph.nodes()) {
      if (!node.isKept())
        journal.assign(impl(node).name, StringRef());
      for (Attribute &attribute : impl(node).attributes)
        if (!attribute.tensors().empty())
          journal.assign(attribute, withoutTensorNames(attribute));
    }
  });
}

} // namespace onnxopt
