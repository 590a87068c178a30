#include "Shapes/FirstAxis.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt {
namespace {

using ops::AxisMap, ops::AxisRule;

/// Each `passes` says whether the samples stay apart along the first axis, and notes the values that hold them.
class FirstAxisFollower {
public:
  explicit FirstAxisFollower(Shapes &shapes) : shapes(shapes) {}

  bool passes(Graph &graph) {
    for (Node &node : graph.nodes()) {
      bool isReached = false;
      node.forEachRead([&](Value &read) { isReached |= batched.contains(&read); });
      if (!isReached && drawsRandomNumbers(node))
        return false;
      if (!isReached)
        continue;
      if (node.callee() || !(node.bodies().empty() ? passes(node) : passesBodies(node)))
        return false;
      insertAll(batched, llvm::make_filter_range(node.results(), [](const Value *result) { return result; }));
    }
    return true;
  }

  llvm::DenseSet<const Value *> batched;

private:
  bool passes(Node &node) {
    const ops::Row *row = ops::rowOf(node);
    if (!row)
      return false;
    // These cases need no rank, which is often unknown after a node with a body.
    auto isSingle = [&](const Value *operand) {
      return !operand || (!isBatched(operand) && shapes.typeOf(operand).numElements().is(1));
    };
    const ArrayRef<Value *> others = node.operands().drop_front();
    if ((row->axes == AxisRule::FirstOnly && !isAnyBatched(others)) || isOp(node, "Identity") ||
        (row->isElementwise() && llvm::all_of(others, isSingle)))
      return true;
    // The bounds of a Slice or a Pad are not sizes of the batch.
    const bool holdsSizes = row->operandWith(ops::Role::Sizes) &&
                            !llvm::is_contained({AxisRule::Slice, AxisRule::Pad, AxisRule::AlongAxes}, row->axes);
    const auto map = ops::axisMapOf(node, shapes);
    if (holdsSizes || row->kind == ops::Kind::Reshaping || !map || map->results[0].empty() ||
        map->results[0][0] == AxisMap::none)
      return false;
    for (auto [operand, labels, fit] : llvm::zip(node.operands(), map->operands, map->fits)) {
      const auto *found = llvm::find(labels, map->results[0][0]);
      const bool hasAxis = found != labels.end(), hasItFirst = hasAxis && found == labels.begin();
      const bool servesAllSamples =
          !hasAxis || (fit == AxisMap::Fit::Broadcasts && shapes.typeOf(operand).dim(found - labels.begin()).is(1));
      if (isBatched(operand) ? !hasItFirst : !servesAllSamples)
        return false;
    }
    return true;
  }

  /// All samples must take the same branch or the same number of trips, and every result must hold them.
  bool passesBodies(Node &node) {
    const bool isLoop = isOp(node, "Loop");
    const size_t numControls = std::min<size_t>(isLoop ? 2 : 1, node.operands().size());
    const ArrayRef<Value *> carried = node.operands().drop_front(numControls);
    // A Loop stacks its further results along a new first axis.
    if (!(isOp(node, "If") || (isLoop && carried.size() == node.results().size())) ||
        isAnyBatched(node.operands().take_front(numControls)) || !areAllBatched(carried))
      return false;
    return llvm::all_of(node.bodies(), [&](Graph *body) {
      if (body->inputs().size() < carried.size() || body->outputs().size() < node.results().size())
        return false;
      insertAll(batched, body->inputs().take_back(carried.size()));
      return passes(*body) && areAllBatched(body->outputs().take_back(node.results().size())) &&
             !isAnyBatched(body->outputs().drop_back(node.results().size()));
    });
  }

  bool isBatched(const Value *value) const { return batched.contains(value); }
  bool isAnyBatched(ArrayRef<Value *> values) const {
    return llvm::any_of(values, [&](const Value *value) { return isBatched(value); });
  }
  bool areAllBatched(ArrayRef<Value *> values) const {
    return llvm::all_of(values, [&](const Value *value) { return isBatched(value); });
  }

  Shapes &shapes;
};

} // namespace

bool needsNoRepair(const BatchChange &change, PassContext &context) {
  FirstAxisFollower follower(context.shapes());
  for (const auto &[input, axis] : change.axes) {
    if (axis != 0)
      return false;
    follower.batched.insert(input);
  }
  return follower.passes(context.model().graph());
}

} // namespace onnxopt
