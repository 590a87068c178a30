#include "IR/Impl.h"

#include <algorithm>

namespace onnxopt {
namespace {

constexpr uint64_t orderGap = uint64_t(1) << 32;

/// Gives `node` an order between its neighbours'. Where there is no room, spreads the nodes that follow, over a
/// stretch just wide enough to keep the amortized cost logarithmic.
void assignOrder(NodeImpl &node) {
  const uint64_t base = node.preceding ? node.preceding->order : 0;
  uint64_t count = 1;
  NodeImpl *end = node.following;
  for (; end && end->order - base <= count * count; end = end->following)
    ++count;
  const uint64_t step = end ? (end->order - base) / (count + 1) : orderGap;
  uint64_t order = base;
  for (NodeImpl *each = &node; each != end; each = each->following)
    each->order = order += step;
}

} // namespace

NodeImpl::~NodeImpl() {
  for (Graph *body : bodies())
    delete &impl(*body);
}

void NodeImpl::setOperand(unsigned index, Value *value) {
  if (operands[index]) {
    ValueImpl &old = impl(*operands[index]);
    const Use moved = old.uses[old.uses.size() - 1];
    old.uses[usePositions[index]] = moved;
    holderOf(moved).usePositions[moved.index()] = usePositions[index];
    old.uses.takeLast();
    old.outputUses -= role == Role::Outputs ? 1 : 0;
    if (old.producer && old.uses.empty())
      --old.producer->numUsedResults;
  }
  operands[index] = value;
  if (value) {
    ValueImpl &used = impl(*value);
    if (used.producer && used.uses.empty())
      ++used.producer->numUsedResults;
    usePositions[index] = used.uses.size();
    used.uses.append({this, index});
    used.outputUses += role == Role::Outputs ? 1 : 0;
  }
}

void NodeImpl::addOperand(Value *value) {
  operands.append(nullptr);
  usePositions.append(0);
  setOperand(operands.size() - 1, value);
}

void NodeImpl::clearOperands() {
  for (unsigned i = 0; i < operands.size(); ++i)
    setOperand(i, nullptr);
  operands.clear();
  usePositions.clear();
}

ValueImpl *NodeImpl::addResult(bool omitted) {
  ValueImpl *value = omitted ? nullptr : graph->model.resultPool.make();
  results.append(value);
  if (value) {
    value->graph = graph;
    value->producer = this;
    value->id = graph->model.nextValueId++;
  }
  return value;
}

GraphImpl::GraphImpl(ModelImpl &model) : model(model) {
  ++model.graphsMade;
  sink.role = NodeImpl::Role::Outputs;
  annotated.role = NodeImpl::Role::Annotations;
  sink.graph = annotated.graph = this;
  sink.order = annotated.order = UINT64_MAX;
}

GraphImpl::~GraphImpl() {
  while (first)
    model.discard(*std::exchange(first, first->following));
  for (SourceImpl *source : sources)
    model.sourcePool.discard(source);
  for (ValueImpl *result : droppedResults)
    model.resultPool.discard(result);
}

SourceImpl &GraphImpl::addValue(SavedText valueName) {
  SourceImpl &value = *sources.emplace_back(model.sourcePool.make());
  value.name = valueName;
  value.graph = this;
  value.id = model.nextValueId++;
  return value;
}

void GraphImpl::listInitializer(SourceImpl &value) {
  if (!std::exchange(value.listed, true))
    initializers.push_back(&value);
}

void GraphImpl::addOutput(Value &value, OutputSlot slot) {
  sink.addOperand(&value);
  slots.push_back(std::move(slot));
}

void GraphImpl::link(NodeImpl &node, NodeImpl *before) {
  node.graph = this;
  node.following = before;
  node.preceding = before ? before->preceding : last;
  (node.preceding ? node.preceding->following : first) = &node;
  (before ? before->preceding : last) = &node;
  ++size;
  assignOrder(node);
}

void GraphImpl::unlink(NodeImpl &node) {
  (node.preceding ? node.preceding->following : first) = node.following;
  (node.following ? node.following->preceding : last) = node.preceding;
  --size;
}

ModelImpl::ModelImpl() : arena(std::make_shared<llvm::BumpPtrAllocator>()) {}
ModelImpl::~ModelImpl() = default;

void ModelImpl::discard(NodeImpl &node) {
  for (Value *result : node.results)
    if (result)
      resultPool.discard(&impl(*result));
  nodePool.discard(&node);
}

bool ModelImpl::addFunction(std::unique_ptr<FunctionImpl> function) {
  FunctionImpl &added = *functions.emplace_back(std::move(function));
  return functionsByName.try_emplace({canonicalDomain(added.domain), added.name, added.overload}, &added).second;
}

NodeImpl *ancestorIn(const Graph &graph, NodeImpl &node) {
  NodeImpl *ancestor = &node;
  while (ancestor && ancestor->graph != &graph)
    ancestor = ancestor->graph->parent;
  return ancestor;
}

std::vector<std::pair<StringRef, ValueInfoRef>> valueInfos(const Graph &graph) {
  auto entries = impl(graph).orphans;
  forEachImpl(graph, [&](ValueImpl &value) {
    if (value.info)
      entries.emplace_back(value.name, value.info);
  });
  std::ranges::stable_sort(entries, {}, [](const auto &entry) { return entry.second->position; });
  return entries;
}

} // namespace onnxopt
