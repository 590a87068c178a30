// Makes nested graphs, and copies nodes into them.
#include "IR/AttributeData.h"
#include "IR/Cloner.h"
#include "IR/Journal.h"
#include "onnxopt/IR/Editor.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

ValueInfoRef valueInfoOf(const Type &type) {
  auto valueInfo = makeValueInfo();
  valueInfo->type = type;
  valueInfo->typeChanged = true;
  return valueInfo;
}

} // namespace

Node &Editor::copyNode(const Node &node, function_ref<Value *(Value &)> substitute) {
  ONNXOPT_REQUIRE(&node.graph().model() == &journal.model, node.describe() + " belongs to another model");
  Cloner cloner(journal.model);
  node.forEachRead([&](Value &read) { cloner.map(read, substitute(read)); });
  NodeImpl &copy = *cloner.clone(node, *journal.graph);
  copy.kept = false;
  for (Value *result : copy.results)
    if (result) {
      impl(*result).kept = false;
      impl(*result).origin = {};
    }
  journal.insert(copy);
  journal.edits.inlined.push_back(&copy);
  return copy;
}

Graph &Editor::addBody(Node &node, StringRef attribute, ArrayRef<Type> inputs) {
  ONNXOPT_REQUIRE(llvm::is_contained(llvm::reverse(journal.edits.created), &node) && !node.attribute(attribute),
                  node.describe() + " was given a body, but is not new or has that attribute already");
  auto body = std::make_unique<GraphImpl>(journal.model);
  body->parent = &impl(node);
  body->name = journal.model.save(attribute);
  for (const Type &type : inputs) {
    SourceImpl &input = body->addValue();
    input.input = true;
    input.asInput = valueInfoOf(type);
    body->inputs.push_back(&input);
  }
  auto data = std::make_shared<detail::AttributeData>();
  data->name = attribute.str();
  data->kind = Attribute::Kind::Graph;
  Graph &graph = *data->graphs.emplace_back(body.release());
  impl(node).attributes.emplace_back(std::move(data));
  impl(node).operatorCache = nullptr;
  return graph;
}

void Editor::addOutput(Graph &body, Value &value, const Type &type) {
  ONNXOPT_REQUIRE(body.parentNode(), "an output was added to a graph that is no body of a node");
  insertAtEnd(body);
  // Runtimes want each output of a body from a node of its own.
  const bool canBeOutput = value.producer() && &value.graph() == &body && !value.isOutput();
  SmallVector<Value *> outputs(body.outputs());
  outputs.push_back(canBeOutput ? &value : create("Identity", &value));
  std::vector<OutputSlot> slots = impl(body).slots;
  slots.push_back({valueInfoOf(type), {}});
  journal.setOperands(impl(body).sink, outputs);
  journal.assign(impl(body).slots, std::move(slots));
  journal.assign<const void *>(impl(body).parent->operatorCache, nullptr);
}

} // namespace onnxopt
