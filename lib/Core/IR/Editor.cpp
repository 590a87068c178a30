// Edits of nodes and values.
#include "onnxopt/IR/Editor.h"

#include "IR/Cloner.h"
#include "IR/Journal.h"
#include "IR/TensorData.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace onnxopt {
namespace {

/// A position beyond this is taken for a mistake, such as -1.
constexpr unsigned maxOperands = 1 << 24;

SmallVector<Value *> inlineWith(Journal &journal, Cloner &cloner, const Graph &body, ArrayRef<Value *> arguments) {
  ONNXOPT_REQUIRE(!body.encloses(*journal.graph), "a graph was to be inlined into itself");
  const bool isForeign = &body.model() != &journal.model;
  if (isForeign)
    journal.model.borrowArenasOf(impl(body.model()));
  auto adopt = [&](auto &value) -> auto & {
    if (isForeign)
      value.name = value.origin = {};
    return value;
  };
  for (auto [index, input] : llvm::enumerate(body.inputs()))
    cloner.map(*input, index < arguments.size() ? arguments[index] : nullptr);
  for (Value *initializer : body.initializers()) {
    if (initializer->isInput() && cloner.lookup(initializer))
      continue;
    if (journal.graph->owner && initializer->initializer())
      cloner.map(*initializer, Editor(journal).constant(initializer->initializer()));
    else if (journal.graph->owner)
      journal.refusal = Refusal("a function cannot hold a sparse initializer");
    else
      journal.noteNew(adopt(cloner.cloneInitializer(*initializer, *journal.graph)));
  }
  for (Node &node : body.nodes()) {
    NodeImpl &copy = *cloner.clone(node, *journal.graph);
    // What a body states may hold only in one iteration, or be as stale as the branch was unreachable.
    for (Value *result : copy.results)
      if (result && adopt(impl(*result)).info && copy.Node::domain().empty())
        impl(*result).info = nullptr;
    journal.insert(copy);
    if (!isForeign)
      journal.edits.inlined.push_back(&copy);
  }
  return llvm::map_to_vector(body.outputs(), [&](Value *output) { return cloner.lookup(output); });
}

/// The nodes that this rewrite made to compute `value`.
llvm::SmallPtrSet<const Node *, 8> newProducers(const Journal &journal, Value &value) {
  llvm::SmallPtrSet<const Node *, 8> nodes;
  SmallVector<Value *> pending = {&value};
  while (!pending.empty()) {
    Value *each = pending.pop_back_val();
    if (journal.isNew(*each) && each->producer() && nodes.insert(each->producer()).second)
      each->producer()->forEachRead([&](Value &read) { pending.push_back(&read); });
  }
  return nodes;
}

/// Names count toward a model's size.
void passName(Journal &journal, ValueImpl &value, SavedText name) {
  journal.edits.byteGrowth +=
      (encodedNameSize(name) - encodedNameSize(value.name)) * static_cast<int64_t>(value.uses.size() + 1);
  journal.assign(value.name, name);
}

void inherit(Journal &journal, const ValueImpl &from, ValueImpl &to) {
  if (!journal.isNew(to) || !to.origin.empty())
    return;
  if (!from.input && !from.isOutput())
    passName(journal, to, from.name);
  to.origin = from.origin;
  if (to.producer && !to.info && to.graph == from.graph)
    to.info = from.info;
  if (to.producer && from.producer && to.producer->name.empty() && to.producer->otherFields.empty()) {
    to.producer->name = from.producer->name;
    to.producer->otherFields = from.producer->otherFields;
    journal.edits.byteGrowth += static_cast<int64_t>(to.producer->name.size() + to.producer->otherFields.size());
  }
}

/// A value in the graph of `output` that holds what `to` does and can bear the output's name.
Value *valueForOutputName(Journal &journal, const Value &output, Value &to) {
  Editor editor(journal);
  if (!editor.needsIdentity(output, to))
    return &to;
  const auto position = std::pair(journal.graph, journal.before);
  editor.insertAtEnd(output.graph());
  if (output.producer())
    editor.insertBefore(*output.producer());
  Value *named = &to;
  const bool isFreshConstant = to.initializer() && journal.isNew(to) && !to.isOutput();
  // Before opset 9 Constant has only float types, so there the initializer itself is the output.
  if (isFreshConstant && editor.opset() >= 9)
    named = editor.create("Constant", {}, Attribute::ofTensor("value", to.initializer()));
  else if (!isFreshConstant || &to.graph() != &output.graph())
    named = editor.create("Identity", &to);
  std::tie(journal.graph, journal.before) = position;
  return named;
}

} // namespace

Model &Editor::model() const { return journal.model; }
Graph &Editor::graph() const { return *journal.graph; }

void Editor::forgetOrigin(Value &value) { journal.assign(impl(value).origin, SavedText()); }

void Editor::insertBefore(Node &node) {
  ONNXOPT_REQUIRE(&node.graph().model() == &journal.model, node.describe() + " belongs to another model");
  journal.graph = impl(node).graph;
  journal.before = &impl(node);
}

void Editor::insertAtEnd(Graph &graph) {
  ONNXOPT_REQUIRE(&graph.model() == &journal.model, "nodes were to go into a graph of another model");
  journal.graph = &impl(graph);
  journal.before = nullptr;
}

/// Whether `start` is `goal`, or calls it through any number of functions.
static bool leadsTo(const Function &start, const Function &goal) {
  llvm::SmallSetVector<const Function *, 8> reached;
  reached.insert(&start);
  for (size_t next = 0; next < reached.size(); ++next)
    reached[next]->body().walk([&](Graph &graph) {
      for (const Node &node : graph.nodes())
        if (node.callee())
          reached.insert(node.callee());
    });
  return reached.contains(&goal);
}

Node &Editor::createNode(StringRef domain, StringRef opType, ArrayRef<Value *> operands,
                         ArrayRef<Attribute> attributes, size_t numResults) {
  ONNXOPT_REQUIRE(!opType.empty(), "a node was made without an operator");
  if (graph().opset(canonicalDomain(domain)) == 0)
    journal.refusal = Refusal("the domain " + quote(domain.empty() ? "ai.onnx" : domain) + " is not imported");
  NodeImpl *node = journal.model.nodePool.make();
  node->graph = journal.graph;
  node->domain = journal.model.save(domain);
  node->opType = journal.model.save(opType);
  while (!operands.empty() && !operands.back())
    operands = operands.drop_back();
  for (Value *operand : operands)
    node->addOperand(operand);
  for (const Attribute &attribute : attributes)
    node->attributes.push_back(Cloner(journal.model).adopt(attribute, *node));
  for (size_t i = 0; i < numResults; ++i)
    node->addResult();
  journal.insert(*node);
  if (node->callee() && graph().function() && leadsTo(*node->callee(), *graph().function())) {
    journal.refusal = Refusal("the function " + quote(graph().function()->name()) + " would call itself");
    node->overload = journal.model.save("refused"); // Until the rewrite is undone, nothing may follow the call.
  }
  return *node;
}

Value *Editor::create(StringRef opType, ArrayRef<Value *> operands, ArrayRef<Attribute> attributes) {
  return createNode("", opType, operands, attributes).result();
}

Node &Editor::recreate(const Node &node, ArrayRef<Value *> operands, ArrayRef<Attribute> changes,
                       ArrayRef<StringRef> dropped) {
  SmallVector<Attribute> attributes;
  for (const Attribute &attribute : node.attributes())
    if (!llvm::is_contained(dropped, attribute.name()) &&
        llvm::none_of(changes, [&](const Attribute &change) { return change.name() == attribute.name(); }))
      attributes.push_back(attribute);
  llvm::append_range(attributes, changes);
  NodeImpl &copy = impl(createNode(node.domain(), node.opType(), operands, attributes, node.results().size()));
  copy.overload = journal.model.save(node.overload());
  for (auto [old, result] : llvm::zip(node.results(), copy.results))
    if (!old) {
      journal.graph->droppedResults.push_back(&impl(*result));
      result = nullptr;
    }
  return copy;
}

Value *Editor::constant(const Tensor &tensor) {
  ONNXOPT_REQUIRE(tensor, "a constant was made of a null Tensor");
  if (tensor.elementType() == ElementType::Unknown)
    journal.refusal = Refusal("the element type of a new constant is unknown");
  // Even if it is empty, the reader would refuse it.
  if (!detail::elementCount(tensor.dims()))
    journal.refusal = Refusal("the dims of " + tensor.type().str() + " are out of range");
  if (journal.graph->owner)
    return create("Constant", {}, Attribute::ofTensor("value", tensor));
  SourceImpl &value = journal.graph->addValue();
  value.tensor = tensor;
  journal.graph->listInitializer(value);
  journal.noteNew(value);
  return &value;
}

SmallVector<Value *> Editor::inlineGraph(const Graph &body, ArrayRef<Value *> arguments) {
  Cloner cloner(journal.model);
  return inlineWith(journal, cloner, body, arguments);
}

SmallVector<Value *> Editor::inlineCall(const Node &call) {
  ONNXOPT_REQUIRE(call.callee(), call.describe() + " was inlined, but calls no function");
  Cloner cloner(journal.model, &call);
  return inlineWith(journal, cloner, call.callee()->body(), call.operands());
}

bool Editor::needsIdentity(const Value &from, const Value &to) const {
  return from.isOutput() && (!to.producer() || &to.graph() != &from.graph() || to.isOutput() || to.isKept());
}

void Editor::replace(Value &from, Value &to) {
  if (&from == &to)
    return;
  ONNXOPT_REQUIRE(&from.graph().model() == &journal.model && &to.graph().model() == &journal.model,
                  quote(from.name()) + " or what replaces it belongs to another model");
  journal.guard(from);
  // An output that captures a value from an outer graph is no reason to rename that value.
  const bool ownsOutput = from.isOutput() && llvm::any_of(from.uses(), [&](const Use &use) {
                            return use.isOutput() && &use.graph() == &from.graph();
                          });
  if (ownsOutput && from.isInput() && from.graph().isMain())
    journal.refusal = Refusal(quote(from.name()) + " is both an input and an output");
  inherit(journal, impl(from), impl(to));
  Value *named = ownsOutput ? valueForOutputName(journal, from, to) : &to;
  if (ownsOutput) {
    passName(journal, impl(*named), impl(from).name);
    inherit(journal, impl(from), impl(*named));
    // A body may leave its output untyped. ONNX's inference does not fill that in if value_info has an entry too.
    if (from.graph().parentNode() && impl(*named).info != impl(from).info)
      journal.assign(impl(*named).info, impl(from).info);
  }
  // Readers share the Constant that an output needs, rather than have the data twice.
  Value &target = named->producer() && named->producer()->operands().empty() ? *named : to;
  const bool readByNew = llvm::any_of(from.uses(), [&](const Use &use) {
    return use.user() && use.user()->result() && journal.isNew(*use.user()->result());
  });
  const auto exempt = readByNew ? newProducers(journal, to) : llvm::SmallPtrSet<const Node *, 8>();
  for (const Use &use : SmallVector<Use>(from.uses())) {
    NodeImpl &holder = NodeImpl::holderOf(use);
    if (exempt.contains(&holder))
      continue;
    Value &value = use.isOutput() ? *named : target;
    journal.defineBefore(value, holder);
    journal.redirect(holder, use.index(), &value);
    journal.edits.byteGrowth += encodedNameSize(value.name()) - encodedNameSize(from.name());
    if (use.user())
      journal.edits.rewired.push_back(&holder);
  }
  journal.edits.replaced.emplace_back(&from, &target);
}

void Editor::replace(Node &node, ArrayRef<Value *> results) {
  journal.guard(node);
  for (auto [index, result] : llvm::enumerate(node.results())) {
    if (!result || !result->isUsed())
      continue;
    if (index < results.size() && results[index])
      replace(*result, *results[index]);
    else
      journal.refusal = Refusal("nothing takes the place of " + quote(result->name()));
  }
  if (!node.isUsed())
    journal.erase(impl(node));
}

void Editor::setOperand(Node &node, unsigned index, Value *value) {
  ONNXOPT_REQUIRE(!node.isErased(), "an operand of " + node.describe() + " was set after it was erased");
  ONNXOPT_REQUIRE(index < maxOperands, "operand " + Twine(index) + " of " + node.describe() + " was set");
  journal.guard(node);
  if (index >= node.operands().size()) {
    SmallVector<Value *> operands(node.operands());
    operands.resize(index + 1);
    journal.setOperands(impl(node), operands);
  }
  if (value)
    journal.defineBefore(*value, impl(node));
  journal.redirect(impl(node), index, value);
  journal.assign<const void *>(impl(node).operatorCache, nullptr);
  journal.edits.altered.push_back(&node);
}

void Editor::setAttribute(Node &node, const Attribute &attribute) {
  ONNXOPT_REQUIRE(!node.isErased(), "an attribute of " + node.describe() + " was set after it was erased");
  journal.guard(node);
  const Attribute *old = node.attribute(attribute.name());
  if (!attribute.graphs().empty() || (old && !old->graphs().empty())) {
    journal.fault = "a graph cannot be set in place; recreate the node";
    return;
  }
  auto attributes = impl(node).attributes;
  if (old)
    attributes[old - node.attributes().begin()] = attribute;
  else
    attributes.push_back(attribute);
  journal.assign(impl(node).attributes, std::move(attributes));
  journal.assign<const void *>(impl(node).operatorCache, nullptr);
  journal.edits.altered.push_back(&node);
}

void Editor::setInitializer(Value &initializer, const Tensor &tensor) {
  ONNXOPT_REQUIRE(initializer.isInitializer() || (initializer.isInput() && initializer.graph().isMain()),
                  quote(initializer.name()) + " was given contents, but is no initializer");
  ONNXOPT_REQUIRE(tensor, quote(initializer.name()) + " was given a null Tensor");
  journal.guard(initializer);
  if (initializer.isInitializer())
    journal.edits.byteGrowth -= static_cast<int64_t>(encodedSize(initializer));
  else
    impl(initializer).graph->listInitializer(asSource(initializer));
  journal.assign(asSource(initializer).tensor, tensor);
  journal.assign(asSource(initializer).sparse, {});
  journal.edits.byteGrowth += static_cast<int64_t>(encodedSize(initializer));
  journal.edits.changedInterface = true;
}

void Editor::truncateResults(Node &node, size_t count) {
  journal.guard(node);
  for (NodeImpl &self = impl(node); self.results.size() > count;) {
    Value *result = self.results.takeLast();
    if (result && result->isUsed())
      journal.fault = quote(result->name()) + " is still used";
    if (result)
      self.graph->droppedResults.push_back(&impl(*result));
    journal.onUndo([&self, result] {
      self.results.append(result);
      if (result)
        self.graph->droppedResults.erase(llvm::find(llvm::reverse(self.graph->droppedResults), result).base() - 1);
    });
  }
  journal.edits.rewired.push_back(&node);
}

void Editor::keepOnlyOutputs(Graph &body, ArrayRef<size_t> indices) {
  ONNXOPT_REQUIRE(body.parentNode(), "an output was erased from a graph that is no body of a node");
  SmallVector<Value *> outputs;
  std::vector<OutputSlot> slots;
  for (const size_t index : indices) {
    ONNXOPT_REQUIRE(index < body.outputs().size(), "there is no output " + Twine(index) + " to keep");
    outputs.push_back(body.outputs()[index]);
    slots.push_back(impl(body).slots[index]);
  }
  journal.setOperands(impl(body).sink, outputs);
  journal.assign(impl(body).slots, std::move(slots));
  journal.assign<const void *>(impl(body).parent->operatorCache, nullptr);
}

void Editor::reorder(Graph &graph, ArrayRef<Node *> nodes) {
  llvm::SmallPtrSet<const Node *, 32> placed;
  for (const Node *node : nodes) {
    node->forEachRead([&](const Value &read) {
      ONNXOPT_REQUIRE(&read.graph() != &graph || !read.producer() || placed.contains(read.producer()),
                      node->describe() + " was to come before a value that it reads");
    });
    ONNXOPT_REQUIRE(&node->graph() == &graph && !node->isErased() && placed.insert(node).second,
                    node->describe() + " is no further node of the graph to reorder");
  }
  ONNXOPT_REQUIRE(nodes.size() == graph.numNodes(), "a new order must have all nodes of the graph");
  for (Node *node : nodes)
    journal.move(impl(*node), nullptr);
}

void Editor::erase(Node &node) { journal.erase(impl(node)); }

int64_t Editor::nodeGrowth() {
  journal.sweep();
  return journal.edits.nodeGrowth;
}

int64_t Editor::byteGrowth() {
  journal.sweep();
  return journal.edits.byteGrowth;
}

} // namespace onnxopt
