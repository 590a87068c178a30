// Copies another model into the one that is edited.
#include "IR/Cloner.h"
#include "IR/Journal.h"
#include "onnxopt/IR/Editor.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt {
namespace {

std::string qualifiedName(StringRef domain, StringRef name) { return (domain + "." + name).str(); }

/// Visits the nodes of all graphs, functions and defaults of functions.
void forEachNode(const Model &model, function_ref<void(Node &)> visit) {
  auto visitGraph = [&](Graph &graph) { llvm::for_each(graph.nodes(), visit); };
  model.walk(visitGraph);
  for (const Function *function : model.functions())
    for (Graph *graph : function->defaultGraphs())
      graph->walk(visitGraph);
}

llvm::StringSet<> operatorsAndFunctionsOf(const Model &model) {
  llvm::StringSet<> names;
  forEachNode(model, [&](Node &node) { names.insert(qualifiedName(node.domain(), node.opType())); });
  for (const Function *function : model.functions())
    names.insert(qualifiedName(function->domain(), function->name()));
  return names;
}

/// Afterwards `other` is only good for being copied: its calls no longer find their functions.
void renameClashingFunctions(Model &other, Journal &journal) {
  const llvm::StringSet<> ours = operatorsAndFunctionsOf(journal.model);
  llvm::StringSet<> theirs = operatorsAndFunctionsOf(other);
  for (Function *function : other.functions()) {
    const std::string stem = qualifiedName(function->domain(), function->name());
    if (!ours.contains(stem))
      continue;
    std::string suffix = "_2";
    for (int number = 3; ours.contains(stem + suffix) || !theirs.insert(stem + suffix).second; ++number)
      suffix = "_" + std::to_string(number);
    impl(*function).name = journal.model.save(function->name().str() + suffix);
  }
  forEachNode(other, [&](Node &node) {
    const auto namesake = journal.model.functionsByName.find({node.domain(), node.opType(), node.overload()});
    if (const Function *callee = node.callee())
      impl(node).opType = impl(node).graph->model.save(callee->name());
    else if (namesake != journal.model.functionsByName.end() && !namesake->second->erased)
      journal.refusal =
          Refusal(node.qualifiedOpType() + " is a function in one model, and a custom operator in the other");
  });
}

void addFunction(Journal &journal, std::unique_ptr<FunctionImpl> function) {
  journal.edits.byteGrowth += static_cast<int64_t>(encodedSize(*function->body));
  journal.onUndo([added = function.get()] { added->erased = true; });
  journal.model.functionsByName.erase({canonicalDomain(function->domain), function->name, function->overload});
  journal.model.addFunction(std::move(function));
}

} // namespace

SmallVector<Value *> Editor::importModel(const Model &other, ArrayRef<Value *> arguments) {
  ONNXOPT_REQUIRE(!graph().function(), "a model was to be imported into a function");
  ONNXOPT_REQUIRE(arguments.size() == other.graph().inputs().size() && !llvm::is_contained(arguments, nullptr),
                  "a model was imported without a value for each of its inputs");
  ModelImpl &model = journal.model;
  model.borrowArenasOf(impl(other));
  for (const std::string &path : impl(other).files.data)
    if (!llvm::is_contained(model.files.data, path))
      model.files.importedData.push_back(path);
  const std::unique_ptr<Model> source = other.clone();
  source->walk([](Graph &graph) { forEachImpl(graph, [](ValueImpl &value) { value.origin = {}; }); });
  for (const Opset &opset : other.opsets())
    if (importOpset(opset.domain, opset.version) != opset.version)
      journal.refusal =
          Refusal("the two models import the domain " + quote(opset.domain) + " at different versions");
  setIrVersion(std::max(model.irVersion, other.irVersion()));

  renameClashingFunctions(*source, journal);
  Cloner cloner(model);
  for (const Function *function : source->functions())
    addFunction(journal, cloner.clone(*function));
  for (auto [input, argument] : llvm::zip(source->graph().inputs(), arguments))
    cloner.map(*input, argument);
  for (const Value *initializer : source->graph().initializers())
    if (!initializer->isInput())
      journal.noteNew(cloner.cloneInitializer(*initializer, *model.main));
  for (const Node &node : source->graph().nodes()) {
    NodeImpl &copy = *cloner.clone(node, *journal.graph);
    journal.insert(copy);
    journal.edits.inlined.push_back(&copy);
  }
  return llvm::map_to_vector(source->graph().outputs(), [&](Value *output) { return cloner.lookup(output); });
}

} // namespace onnxopt
