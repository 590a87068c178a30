#include "onnxopt/Transforms/SomePositions.h"

#include "onnxopt/Analysis/AxisMap.h"

#include <llvm/ADT/DenseMap.h>

#include <map>

namespace onnxopt {

using namespace builders;

namespace {

constexpr int64_t none = ops::AxisMap::none;

/// An axis of that length, other than `excepted`.
std::optional<int64_t> axisOfLength(const Dim &dim, const Type &type, int64_t excepted) {
  for (const int64_t axis : allAxes(type.rank()))
    if (axis != excepted && provablyEqual(type.dim(axis), dim))
      return axis;
  return std::nullopt;
}

/// The reshape must leave the axis whole, and its other lengths must follow from those of its operand.
std::optional<int64_t> axisBeforeReshape(const Type &from, const Type &to, int64_t axis) {
  for (const int64_t own : allAxes(std::max<int64_t>(from.rank(), 0))) {
    auto isAtHand = [&](int64_t other) {
      return other == axis || to.dim(other).isConstant() || axisOfLength(to.dim(other), from, own);
    };
    if (provablyEqual(from.dim(own), to.dim(axis)) &&
        provablyEqual(product(from.shape().take_front(own)), product(to.shape().take_front(axis))) &&
        llvm::all_of(allAxes(to.rank()), isAtHand))
      return own;
  }
  return std::nullopt;
}

/// Each query attends by itself, unless its position counts, as it does beside a cache or in a causal block.
std::optional<ops::AxisMap> mapWithQueries(Node &attention, Rewriter &rewriter) {
  constexpr unsigned maskOperand = 3;
  std::optional<ops::AxisMap> map = ops::axisMapOf(attention, rewriter.shapes());
  auto ignoresPositions = [&](const Attribute &each) {
    return llvm::is_contained({"kv_num_heads", "q_num_heads", "scale", "softcap"}, each.name());
  };
  if (!map || attention.operands().size() > maskOperand + 1 ||
      !llvm::all_of(attention.attributes(), ignoresPositions))
    return std::nullopt;
  const int64_t queries = rewriter.rankOf(attention.result()) - 2;
  map->operands[0][queries] = queries;
  if (rewriter.rankOf(attention.operand(maskOperand)) >= 2)
    map->operands[maskOperand].end()[-2] = queries;
  return map;
}

Term reshapedLike(const Node &reshape, int64_t axis, const Term &picked, int64_t pickedAxis) {
  const Type from = picked.rewriter().typeOf(reshape.operand(0)), to = picked.rewriter().typeOf(reshape.result());
  return picked.reshape(llvm::map_to_vector(allAxes(to.rank()), [&](int64_t each) {
    if (each == axis)
      return picked.length(pickedAxis);
    const std::optional<int64_t> number = to.dim(each).constant();
    return number ? Length(*number) : picked.length(required(axisOfLength(to.dim(each), from, pickedAxis)));
  }));
}

struct Narrowing {
  Node *node;
  int64_t axis;
  Integers operandAxes;
};

bool suits(const Narrowing &step, const Pick &pick, Rewriter &rewriter) {
  const auto numFollowed = llvm::count_if(step.operandAxes, [](int64_t axis) { return axis != none; });
  if (numFollowed == 0 || (pick.isTakenOnce && numFollowed > 1))
    return false;
  const std::optional<Integers> rows =
      pick.isByRow ? operandAxesAlong(*step.node, 0, false, rewriter) : std::nullopt;
  auto keepsRows = [&](size_t operand) {
    const int64_t axis = step.operandAxes[operand];
    return rows && (axis == none ? (*rows)[operand] == none : axis == 1 && (*rows)[operand] == 0);
  };
  return !pick.isByRow || llvm::all_of(llvm::seq(step.operandAxes.size()), keepsRows);
}

/// The latest node comes first.
std::vector<Narrowing> planNarrowing(const Term &x, const Pick &pick) {
  // For each value and axis, how many uses need only the picked positions.
  llvm::DenseMap<std::pair<const Value *, int64_t>, size_t> numNarrowUses = {{{x.value(), pick.axis}, 1}};
  std::vector<Narrowing> steps;
  for (SmallVector<std::pair<Value *, int64_t>> pending = {{x.value(), pick.axis}}; !pending.empty();) {
    const auto [value, axis] = pending.pop_back_val();
    Node *node = value->producer();
    if (!node || &node->graph() != &x.rewriter().graph() || value->isKept() ||
        numNarrowUses.at({value, axis}) != value->uses().size())
      continue;
    const auto axes = operandAxesAlong(*node, axis, pick.isOfOneEnd, x.rewriter());
    if (!axes || !suits({node, axis, *axes}, pick, x.rewriter()))
      continue;
    steps.push_back({node, axis, *axes});
    for (auto [operand, own] : llvm::zip_equal(node->operands(), *axes))
      if (own != none && ++numNarrowUses[{operand, own}] == operand->uses().size())
        pending.emplace_back(operand, own);
  }
  return steps;
}

} // namespace

std::optional<Integers> operandAxesAlong(Node &node, int64_t axis, bool mayBroadcast, Rewriter &rewriter) {
  const Type result = rewriter.typeOf(node.result());
  if (node.results().size() != 1 || node.isKept() || !rewriter.context().isPure(node) || axis >= result.rank())
    return std::nullopt;
  Integers axes(node.operands().size(), none);
  if (ops::is(node, ops::Kind::Reshaping)) {
    axes[0] = axisBeforeReshape(rewriter.typeOf(node.operand(0)), result, axis).value_or(none);
    return axes[0] == none ? std::nullopt : std::optional(axes);
  }

  const auto map =
      isOp(node, "Attention") ? mapWithQueries(node, rewriter) : ops::axisMapOf(node, rewriter.shapes());
  if (!map || isOp(node, "Slice") || map->results[0][axis] == none)
    return std::nullopt;
  bool isParallel = false;
  for (auto [index, labels, fit] : llvm::enumerate(map->operands, map->fits)) {
    if (node.operand(index) && ops::hasRole(node, index, ops::Role::Sizes))
      return std::nullopt;
    const int64_t own = llvm::find(labels, map->results[0][axis]) - labels.begin();
    if (own == std::ssize(labels))
      continue;
    isParallel = true;
    const Dim length = rewriter.typeOf(node.operand(index)).dim(own);
    if (length.is(1) && !result.dim(axis).is(1))
      continue;
    if (!provablyEqual(length, result.dim(axis)) && !(mayBroadcast && fit == ops::AxisMap::Fit::Broadcasts))
      return std::nullopt;
    axes[index] = own;
  }
  return isParallel ? std::optional(axes) : std::nullopt;
}

Picked somePositionsOf(const Term &x, const Pick &pick) {
  Rewriter &rewriter = x.rewriter();
  const std::vector<Narrowing> steps = planNarrowing(x, pick);
  std::map<std::pair<const Value *, int64_t>, Term> picked;
  auto pickedOf = [&](Value *value, int64_t axis) {
    Term &known = picked[{value, axis}];
    return known = known ? known : pick.take({rewriter, value}, axis);
  };
  SmallVector<Node *> narrowed;
  for (const auto &[node, axis, operandAxes] : llvm::reverse(steps)) {
    const Site site(*node, rewriter);
    Terms operands = site.operands();
    for (auto [operand, own] : llvm::zip_equal(operands, operandAxes))
      operand = own == none ? operand : pickedOf(operand.value(), own);
    const bool reshapes = ops::is(*node, ops::Kind::Reshaping);
    picked[{node->result(), axis}] =
        reshapes ? reshapedLike(*node, axis, operands[0], operandAxes[0]) : site.same(operands)[0];
    narrowed.push_back(node);
  }
  return {pickedOf(x.value(), pick.axis), std::move(narrowed)};
}

} // namespace onnxopt
