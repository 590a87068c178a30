#include "Processing/SomePositions.h"

namespace onnxopt {

using namespace builders;

namespace {

/// The operands that have the positions of the node's result. Nothing unless the node works on each by itself.
std::optional<SmallVector<unsigned>> operandsByPosition(Node &node, Rewriter &rewriter) {
  const bool isPlain = node.results().size() == 1 && !node.isKept() && rewriter.context().isPure(node) &&
                       !ops::is(node, ops::Kind::Reshaping) && !isOp(node, "Slice");
  const auto map = isPlain ? ops::axisMapOf(node, rewriter.shapes()) : std::nullopt;
  if (!map || map->results[0].size() < 2 || llvm::is_contained(ArrayRef(map->results[0]).take_front(2), ops::AxisMap::none))
    return std::nullopt;
  const ArrayRef<int64_t> leading = ArrayRef(map->results[0]).take_front(2);
  const Type result = rewriter.typeOf(node.result());
  SmallVector<unsigned> found;
  for (auto [index, labels] : llvm::enumerate(map->operands)) {
    const Type type = rewriter.typeOf(node.operand(index));
    const int64_t axis = llvm::find(labels, leading[1]) - labels.begin();
    const bool holdsSizes = ops::hasRole(node, index, ops::Role::Sizes);
    if (!holdsSizes && (axis == std::ssize(labels) || type.dim(axis).is(1)))
      continue;
    if (holdsSizes || axis != 1 || labels[0] != leading[0] ||
        !provablyEqual(type.shape().take_front(2), result.shape().take_front(2)))
      return std::nullopt;
    found.push_back(index);
  }
  return found.empty() ? std::nullopt : std::optional(found);
}

} // namespace

Term somePositionsOf(const Term &x, function_ref<Term(const Term &)> pick) {
  Rewriter &rewriter = x.rewriter();
  // How many of a value's uses need only the picked positions. The caller's is one.
  llvm::DenseMap<const Value *, size_t> numNarrowUses = {{x.value(), 1}};
  SmallVector<std::pair<Node *, SmallVector<unsigned>>> narrowed;
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(x.value()->graph().nodes()));
  for (Node *node : llvm::reverse(nodes)) {
    const auto wanted = numNarrowUses.find(node->result());
    if (wanted == numNarrowUses.end() || wanted->second != node->result()->uses().size())
      continue;
    if (const auto operands = operandsByPosition(*node, rewriter)) {
      narrowed.emplace_back(node, *operands);
      for (const unsigned index : *operands)
        ++numNarrowUses[node->operand(index)];
    }
  }

  llvm::DenseMap<const Value *, Value *> picked;
  auto pickedOf = [&](Value *value) {
    Value *&known = picked[value];
    return known = known ? known : pick({rewriter, value}).value();
  };
  for (const auto &[node, indices] : llvm::reverse(narrowed)) {
    SmallVector<Value *> operands(node->operands());
    for (const unsigned index : indices)
      operands[index] = pickedOf(operands[index]);
    picked[node->result()] = rewriter.recreate(*node, operands).result();
  }
  return {rewriter, pickedOf(x.value())};
}

} // namespace onnxopt
