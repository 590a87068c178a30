// Edits that concern a model as a whole: its functions, versions and inner names.
#include "IR/AttributeData.h"
#include "IR/Cloner.h"
#include "IR/Journal.h"
#include "IR/TensorData.h"
#include "onnxopt/IR/Editor.h"

namespace onnxopt {
namespace {

OpsetImports &opsetsOf(ModelImpl &model, Function *function) {
  return function ? impl(*function).opsets : model.opsets;
}

void addConstant(GraphImpl &body, const Value &initializer, Cloner &cloner) {
  NodeImpl *node = body.model.nodePool.make();
  body.link(*node, nullptr);
  node->opType = body.model.save("Constant");
  node->attributes.push_back(Attribute::ofTensor("value", initializer.initializer()));
  node->addResult()->name = impl(initializer).name;
  cloner.map(initializer, node->result());
}

void eraseName(Tensor &tensor) {
  if (!tensor)
    return;
  auto copy = std::make_shared<detail::TensorData>(tensor.data());
  copy->form.name.clear();
  tensor = Tensor(std::move(copy));
}

void eraseNames(SparseTensor &sparse) {
  eraseName(sparse.values);
  eraseName(sparse.indices);
}

Attribute withoutTensorNames(const Attribute &attribute) {
  auto data = std::make_shared<detail::AttributeData>(attribute.data());
  llvm::for_each(data->tensors, eraseName);
  llvm::for_each(data->sparseTensors, eraseNames);
  return Attribute(std::move(data));
}

} // namespace

void Editor::createFunction(StringRef domain, StringRef name, ArrayRef<Value *> inputs, ArrayRef<Node *> nodes,
                            ArrayRef<Value *> outputs, ArrayRef<StringRef> parameters) {
  ONNXOPT_REQUIRE(!llvm::is_contained(nodes, nullptr) && !llvm::is_contained(inputs, nullptr) &&
                      !llvm::is_contained(outputs, nullptr),
                  "the function " + quote(name) + " was given a null node or value");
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
  const auto untyped = makeValueInfo();
  for (Value *input : inputs) {
    SourceImpl &formal = body.addValue(impl(*input).name);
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
        journal.refusal = Refusal("the function would read " + quote(read.name()) + " from outside");
    });
    if (journal.refusal)
      return;
    body.link(*cloner.clone(*node, body), nullptr);
  }
  for (Value *output : outputs)
    body.addOutput(*cloner.lookup(output), {untyped, {}});

  const std::tuple key(canonicalDomain(function->domain), function->name, StringRef());
  if (auto old = model.functionsByName.find(key); old != model.functionsByName.end() && !old->second->erased) {
    journal.refusal = Refusal("a function " + quote(name) + " is already defined");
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
    OpsetImports &opsets = opsetsOf(journal.model, scope);
    if (opsets.contains(domain))
      continue;
    opsets.add({journal.model.save(domain), version, {}});
    journal.onUndo([&opsets] { opsets.removeLast(); });
  }
  return graph().opset(domain);
}

void Editor::eraseOpsetsIf(Function *function, function_ref<bool(StringRef)> isUnwanted) {
  OpsetImports &opsets = opsetsOf(journal.model, function);
  OpsetImports rest;
  for (const OpsetEntry &entry : opsets.entries())
    if (!isUnwanted(entry.domain))
      rest.add(entry);
  if (rest.entries().size() != opsets.entries().size())
    journal.assign(opsets, std::move(rest));
}

void Editor::setOpset(StringRef domain, int64_t version) {
  std::vector<Function *> scopes = model().functions();
  scopes.push_back(nullptr);
  for (Function *scope : scopes) {
    OpsetImports &opsets = opsetsOf(journal.model, scope);
    journal.assign(opsets, opsets.withVersion(canonicalDomain(domain), version));
  }
  model().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      journal.assign<const void *>(impl(node).operatorCache, nullptr);
  });
  journal.edits.changedInterface = true;
}

void Editor::eraseInnerNames() {
  auto eraseTensorNames = [&](NodeImpl &node) {
    for (Attribute &attribute : node.attributes)
      if (!attribute.tensors().empty() || !attribute.data().sparseTensors.empty())
        journal.assign(attribute, withoutTensorNames(attribute));
  };
  auto eraseIn = [&](Graph &graph) {
    if (!impl(graph).owner)
      journal.assign<StringRef>(impl(graph).name, "graph");
    journal.assign(impl(graph).orphans, {});
    forEachImpl(graph, [&](ValueImpl &value) {
      if (!value.kept && !(graph.isMain() && (value.input || value.isOutput())))
        journal.assign(value.name, SavedText());
      if (value.sparseInitializer()) {
        auto sparse = std::make_shared<SparseTensor>(*value.sparseInitializer());
        eraseNames(*sparse);
        journal.assign<std::shared_ptr<const SparseTensor>>(asSource(value).sparse, sparse);
      }
    });
    for (Node &node : graph.nodes()) {
      if (!node.isKept())
        journal.assign(impl(node).name, SavedText());
      eraseTensorNames(impl(node));
    }
  };
  model().walk(eraseIn);
  for (Function *function : model().functions()) {
    eraseTensorNames(*impl(*function).defaultsHolder);
    for (Graph *graph : function->defaultGraphs())
      graph->walk(eraseIn);
  }
}

} // namespace onnxopt
