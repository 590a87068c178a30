// The read-only face of the IR.
#include "IR/Impl.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

constinit const Tensor noTensor;

std::vector<Opset> listed(const OpsetImports &imports) {
  std::vector<Opset> opsets;
  for (const OpsetEntry &entry : imports.entries())
    opsets.push_back({entry.domain.str(), entry.version});
  return opsets;
}

} // namespace

Node *Use::user() const { return impl(*slots).role == NodeImpl::Role::Operator ? slots : nullptr; }
bool Use::isOutput() const { return impl(*slots).role == NodeImpl::Role::Outputs; }
Graph &Use::graph() const { return slots->graph(); }

StringRef Value::name() const { return impl(*this).name; }
StringRef Value::origin() const { return impl(*this).origin; }
unsigned Value::id() const { return impl(*this).id; }
Graph &Value::graph() const { return *impl(*this).graph; }
Node *Value::producer() const { return impl(*this).producer; }
bool Value::isInput() const { return impl(*this).input; }
bool Value::isOutput() const { return impl(*this).outputUses != 0; }
bool Value::isInitializer() const { return initializer() || sparseInitializer(); }
const Tensor &Value::initializer() const { return producer() ? noTensor : asSource(*this).tensor; }
const SparseTensor *Value::sparseInitializer() const { return producer() ? nullptr : asSource(*this).sparse.get(); }
bool Value::isErased() const { return impl(*this).erased; }
bool Value::isKept() const { return impl(*this).kept; }
ArrayRef<Use> Value::uses() const { return impl(*this).uses; }

Node *Value::soleUser() const { return hasOneUse() && &uses()[0].graph() == &graph() ? uses()[0].user() : nullptr; }

Type Value::statedType() const {
  const ValueImpl &self = impl(*this);
  if (self.input && asSource(self).asInput && asSource(self).asInput->type.isKnown())
    return asSource(self).asInput->type;
  if (self.info && (self.info->type.hasRank() || !isOutput()))
    return self.info->type;
  if (isOutput())
    for (const Use &use : uses())
      if (use.isOutput() && use.graph().statedOutputType(use.index()).isKnown())
        return use.graph().statedOutputType(use.index());
  return self.info ? self.info->type : Type();
}

StringRef Node::name() const { return impl(*this).name; }
StringRef Node::domain() const { return canonicalDomain(impl(*this).domain); }
StringRef Node::opType() const { return impl(*this).opType; }
StringRef Node::overload() const { return impl(*this).overload; }
ArrayRef<Value *> Node::operands() const { return impl(*this).operands; }
ArrayRef<Value *> Node::results() const { return impl(*this).results; }
Value *Node::operand(size_t index) const { return index < operands().size() ? operands()[index] : nullptr; }
Value *Node::result(size_t index) const { return index < results().size() ? results()[index] : nullptr; }
ArrayRef<Attribute> Node::attributes() const { return impl(*this).attributes; }
Graph &Node::graph() const { return *impl(*this).graph; }
bool Node::isBefore(const Node &other) const { return impl(*this).order < impl(other).order; }
Node *Node::previous() const { return impl(*this).preceding; }
bool Node::isErased() const { return impl(*this).erased; }
bool Node::isKept() const { return impl(*this).kept; }

std::string Node::qualifiedOpType() const {
  return domain().empty() ? opType().str() : (domain() + "." + opType()).str();
}

std::string Node::describe() const {
  if (!name().empty())
    return qualifiedOpType() + " " + quote(name());
  for (Value *value : results())
    if (value && !value->name().empty())
      return qualifiedOpType() + " " + quote(value->name());
  return qualifiedOpType();
}

bool Node::isUsed() const { return impl(*this).numUsedResults != 0; }

const Attribute *Node::attribute(StringRef name) const {
  for (const Attribute &each : attributes())
    if (each.name() == name)
      return &each;
  return nullptr;
}

int64_t Node::intAttribute(StringRef name, int64_t fallback) const {
  return intsAttribute(name).size() == 1 ? intsAttribute(name)[0] : fallback;
}

float Node::floatAttribute(StringRef name, float fallback) const {
  const Attribute *found = attribute(name);
  return found && found->floats().size() == 1 ? found->floats()[0] : fallback;
}

StringRef Node::stringAttribute(StringRef name, StringRef fallback) const {
  const Attribute *found = attribute(name);
  return found && found->strings().size() == 1 ? StringRef(found->strings()[0]) : fallback;
}

ArrayRef<int64_t> Node::intsAttribute(StringRef name) const {
  const Attribute *found = attribute(name);
  return found ? found->ints() : ArrayRef<int64_t>();
}

Graph *Node::graphAttribute(StringRef name) const {
  const Attribute *found = attribute(name);
  return found && found->graphs().size() == 1 ? found->graphs()[0] : nullptr;
}

SmallVector<Graph *, 2> Node::bodies() const {
  SmallVector<Graph *, 2> graphs;
  for (const Attribute &each : attributes())
    llvm::append_range(graphs, each.graphs());
  return graphs;
}

void Node::forEachRead(function_ref<void(Value &)> visit) const {
  for (Value *value : operands())
    if (value)
      visit(*value);
  if (impl(*this).graph->model.graphsMade == 1)
    return;
  for (Graph *body : bodies())
    body->walk([&](Graph &inner) {
      auto visitCaptures = [&](const Node &reader) {
        for (Value *value : reader.operands())
          if (value && !body->encloses(value->graph()))
            visit(*value);
      };
      for (Node &node : inner.nodes())
        visitCaptures(node);
      visitCaptures(impl(inner).sink);
      visitCaptures(impl(inner).annotated);
    });
}

Function *Node::callee() const {
  const auto &functions = impl(*this).graph->model.functionsByName;
  if (functions.empty())
    return nullptr;
  auto found = functions.find({domain(), opType(), overload()});
  return found == functions.end() || found->second->erased ? nullptr : found->second;
}

Node *Node::next() const {
  NodeImpl *node = impl(*this).following;
  // Only an erased node can lead to another.
  while (isErased() && node && node->erased)
    node = node->following;
  return node;
}

StringRef Graph::name() const { return impl(*this).name; }
llvm::iterator_range<NodeIterator> Graph::nodes() const {
  return {NodeIterator(impl(*this).first), NodeIterator()};
}
Node *Graph::lastNode() const { return impl(*this).last; }
size_t Graph::numNodes() const { return impl(*this).size; }
ArrayRef<Value *> Graph::inputs() const { return impl(*this).inputs; }
ArrayRef<Value *> Graph::outputs() const { return impl(*this).sink.operands; }
const Type &Graph::statedOutputType(size_t index) const { return impl(*this).slots[index].valueInfo->type; }
StringRef Graph::outputOrigin(size_t index) const { return impl(*this).slots[index].origin; }
Model &Graph::model() const { return impl(*this).model; }
Node *Graph::parentNode() const { return impl(*this).parent; }
bool Graph::isMain() const { return this == &model().graph(); }

std::vector<Value *> Graph::initializers() const {
  std::vector<Value *> live;
  live.reserve(impl(*this).initializers.size());
  for (ValueImpl *value : impl(*this).initializers)
    if (!value->erased && value->isInitializer())
      live.push_back(value);
  return live;
}

Function *Graph::function() const { return parentNode() ? parentNode()->graph().function() : impl(*this).owner; }

bool Graph::encloses(const Graph &other) const {
  return this == &other || (other.parentNode() && encloses(other.parentNode()->graph()));
}

int64_t Graph::opset(StringRef domain) const {
  const Function *within = function();
  return (within ? impl(*within).opsets : impl(*this).model.opsets).versionOf(domain);
}

void Graph::walk(function_ref<void(Graph &)> visit) {
  visit(*this);
  if (impl(*this).model.graphsMade == 1)
    return;
  for (Node &node : nodes())
    for (Graph *body : node.bodies())
      if (!node.isErased())
        body->walk(visit);
}

StringRef Function::name() const { return impl(*this).name; }
StringRef Function::domain() const { return canonicalDomain(impl(*this).domain); }
StringRef Function::overload() const { return impl(*this).overload; }
Graph &Function::body() const { return *impl(*this).body; }
SmallVector<Graph *, 2> Function::defaultGraphs() const { return impl(*this).defaultsHolder->bodies(); }
ArrayRef<Attribute> Function::defaults() const { return impl(*this).defaultsHolder->attributes; }
std::vector<Opset> Function::opsets() const { return listed(impl(*this).opsets); }

Graph &Model::graph() const { return *impl(*this).main; }
unsigned Model::numValueIds() const { return impl(*this).nextValueId; }
int64_t Model::irVersion() const { return impl(*this).irVersion; }
std::vector<Opset> Model::opsets() const { return listed(impl(*this).opsets); }
bool Model::hasTrainingInfo() const { return impl(*this).training; }

std::vector<Function *> Model::functions() const {
  std::vector<Function *> live;
  for (const auto &function : impl(*this).functions)
    if (!function->erased)
      live.push_back(function.get());
  return live;
}

void Model::walk(function_ref<void(Graph &)> visit) const {
  graph().walk(visit);
  for (Function *function : functions())
    function->body().walk(visit);
}

void forEachValue(const Graph &graph, function_ref<void(Value &)> visit) {
  for (Value *input : graph.inputs())
    visit(*input);
  for (Value *initializer : graph.initializers())
    if (!initializer->isInput())
      visit(*initializer);
  for (const Node &node : graph.nodes())
    for (Value *result : node.results())
      if (result)
        visit(*result);
}

} // namespace onnxopt
