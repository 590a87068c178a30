#include "IR/Journal.h"
#include "IR/Impl.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace onnxopt {
namespace {

/// Visits `node` and every holder of operands inside it.
void forEachHolder(NodeImpl &node, function_ref<void(NodeImpl &)> visit) {
  visit(node);
  for (Graph *body : node.bodies()) {
    for (Node &inner : body->nodes())
      forEachHolder(impl(inner), visit);
    visit(impl(*body).sink);
    visit(impl(*body).annotated);
  }
}

int64_t countWork(NodeImpl &node) {
  int64_t count = 0;
  forEachHolder(node, [&](NodeImpl &each) {
    count += each.role == NodeImpl::Role::Operator && each.opType != "Constant" ? 1 : 0;
  });
  return count;
}

} // namespace

Journal::Journal(Model &model) : model(impl(model)) {}

Journal::~Journal() {
  for (NodeImpl *node : graveyard)
    model.discard(*node);
}

void Journal::begin(Node *anchor) {
  before = anchor ? &impl(*anchor) : nullptr;
  graph = anchor ? before->graph : model.main.get();
  firstNewId = model.nextValueId;
  refusal = {};
  fault.clear();
  for (std::vector<Node *> *nodes : {&edits.created, &edits.erased, &edits.rewired, &edits.altered, &edits.inlined})
    nodes->clear();
  edits.replaced.clear();
  edits.released.clear();
  edits.erasedOperands.clear();
  waivesTarget = false;
  edits.changedInterface = false;
  edits.nodeGrowth = edits.byteGrowth = 0;
}

void Journal::sweep() {
  while (!maybeUnused.empty()) {
    ValueImpl &value = *maybeUnused.back();
    maybeUnused.pop_back();
    if (value.isUsed() || value.kept || value.input || value.erased)
      continue;
    if (!value.producer)
      erase(asSource(value));
    else if (!value.producer->erased && !value.producer->kept && !value.producer->isUsed())
      erase(*value.producer);
  }
}

void Journal::rollBack() {
  for (; !undoLog.empty(); undoLog.pop_back())
    undoLog.back()();
  maybeUnused.clear();
}

Journal::Savepoint Journal::save() {
  return {undoLog.size(),
          edits.created.size(),
          edits.erased.size(),
          edits.rewired.size(),
          edits.altered.size(),
          edits.replaced.size(),
          edits.inlined.size(),
          edits.erasedOperands.size(),
          edits.released.size(),
          edits.nodeGrowth,
          edits.byteGrowth,
          refusal,
          std::exchange(maybeUnused, {})};
}

void Journal::rollBackTo(Savepoint savepoint) {
  for (; undoLog.size() > savepoint.steps; undoLog.pop_back())
    undoLog.back()();
  edits.created.resize(savepoint.created);
  edits.erased.resize(savepoint.erased);
  edits.rewired.resize(savepoint.rewired);
  edits.altered.resize(savepoint.altered);
  edits.replaced.resize(savepoint.replaced);
  edits.inlined.resize(savepoint.inlined);
  edits.erasedOperands.resize(savepoint.erasedOperands);
  edits.released.resize(savepoint.released);
  edits.nodeGrowth = savepoint.nodeGrowth;
  edits.byteGrowth = savepoint.byteGrowth;
  refusal = std::move(savepoint.refusal);
  maybeUnused = std::move(savepoint.maybeUnused);
}

void Journal::release(const Savepoint &savepoint) { llvm::append_range(maybeUnused, savepoint.maybeUnused); }

const Edits &Journal::commit() {
  ONNXOPT_ASSERT(!refusal && fault.empty() && maybeUnused.empty());
  undoLog.clear();
  model.namesSettled = false;
  for (Node *node : edits.erased)
    graveyard.push_back(&impl(*node));
  return edits;
}

void Journal::insert(NodeImpl &node) {
  while (before && before->erased)
    before = before->following;
  graph->link(node, before);
  onUndo([this, &node] {
    node.graph->unlink(node);
    node.erased = true;
    forEachHolder(node, [](NodeImpl &holder) { holder.clearOperands(); });
    graveyard.push_back(&node);
  });
  node.forEachRead([&](Value &value) { defineBefore(value, node); });
  for (Value *result : node.results)
    if (result)
      maybeUnused.push_back(&impl(*result));
  edits.created.push_back(&node);
  edits.nodeGrowth += countWork(node);
  edits.byteGrowth += static_cast<int64_t>(encodedSize(node));
}

void Journal::noteNew(SourceImpl &initializer) {
  onUndo([&initializer] {
    initializer.erased = true;
    initializer.tensor = {};
  });
  // Before IR 4, every initializer has to be an input too.
  const int64_t needed =
      std::max<int64_t>(4, initializer.tensor ? types::irVersionOf(initializer.tensor.elementType()) : 0);
  if (model.irVersion < needed)
    assign(model.irVersion, needed);
  maybeUnused.push_back(&initializer);
  edits.byteGrowth += static_cast<int64_t>(encodedSize(initializer));
}

void Journal::redirect(NodeImpl &holder, unsigned index, Value *value) {
  Value *old = holder.operands[index];
  onUndo([&holder, index, old] { holder.setOperand(index, old); });
  holder.setOperand(index, value);
  if (old) {
    maybeUnused.push_back(&impl(*old));
    edits.released.push_back(old);
  }
}

void Journal::setOperands(NodeImpl &holder, ArrayRef<Value *> values) {
  for (unsigned i = 0; i < holder.operands.size(); ++i)
    redirect(holder, i, nullptr);
  onUndo([&holder, size = holder.operands.size()] {
    holder.clearOperands();
    for (size_t i = 0; i < size; ++i)
      holder.addOperand(nullptr);
  });
  holder.clearOperands();
  for (Value *value : values)
    holder.addOperand(value);
}

void Journal::detach(NodeImpl &node) {
  forEachHolder(node, [&](NodeImpl &holder) {
    // Only what lies outside loses a use. The node's own graphs stay whole, for whoever still reads them.
    for (unsigned i = 0; i < holder.operands.size(); ++i)
      if (holder.operands[i] && holder.operands[i]->graph().encloses(*node.graph))
        redirect(holder, i, nullptr);
    assign(holder.erased, true);
  });
}

void Journal::erase(NodeImpl &node) {
  if (node.erased)
    return;
  guard(node);
  edits.nodeGrowth -= countWork(node);
  edits.byteGrowth -= static_cast<int64_t>(encodedSize(node));
  edits.erased.push_back(&node);
  llvm::append_range(edits.erasedOperands, node.operands);
  onUndo([&node, position = node.following] { node.graph->link(node, position); });
  node.graph->unlink(node);
  detach(node);
}

void Journal::erase(SourceImpl &initializer) {
  if (initializer.isInitializer())
    edits.byteGrowth -= static_cast<int64_t>(encodedSize(initializer));
  assign(initializer.erased, true);
  assign(initializer.tensor, Tensor());
}

void Journal::move(NodeImpl &node, NodeImpl *position) {
  onUndo([&node, old = node.following] {
    node.graph->unlink(node);
    node.graph->link(node, old);
  });
  node.graph->unlink(node);
  node.graph->link(node, position);
}

void Journal::defineBefore(Value &value, NodeImpl &reader) {
  ONNXOPT_REQUIRE(&value.graph().model() == &model, quote(value.name()) + " belongs to another model");
  NodeImpl *limit = ancestorIn(value.graph(), reader);
  if (!limit) {
    fault = quote(value.name()) + " is not in the scope of " + reader.describe();
    return;
  }
  auto isLate = [&](const Value &read) {
    return read.producer() && &read.graph() == limit->graph && !read.producer()->isBefore(*limit);
  };
  if (impl(value).erased)
    fault = reader.describe() + " reads an erased initializer";
  if (value.producer() && value.producer()->isErased())
    fault = reader.describe() + " reads the result of an erased node";
  if (!fault.empty() || !isLate(value))
    return;
  SmallVector<NodeImpl *> late = {impl(value).producer};
  llvm::SmallPtrSet<Node *, 8> seen = {late[0]};
  for (size_t i = 0; i < late.size(); ++i)
    late[i]->forEachRead([&](Value &read) {
      if (isLate(read) && seen.insert(read.producer()).second)
        late.push_back(impl(read).producer);
    });
  if (seen.contains(limit)) {
    fault = limit->describe() + " would depend on its own result";
    return;
  }
  llvm::sort(late, [](NodeImpl *a, NodeImpl *b) { return a->isBefore(*b); });
  for (NodeImpl *node : late)
    move(*node, limit);
}

void Journal::guard(const Value &value) {
  if (value.isKept())
    refusal = Refusal(quote(value.name()) + " is kept");
}

void Journal::guard(const Node &node) {
  ONNXOPT_REQUIRE(&node.graph().model() == &model, node.describe() + " belongs to another model");
  if (node.isKept())
    refusal = Refusal(node.describe() + " is kept");
}

} // namespace onnxopt
