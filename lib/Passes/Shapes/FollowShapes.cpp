// Reshape, Resize and Expand get targets that are computed from the lengths at run time, and the bounds of a Slice
// count from the end. Any other operand that may hold the old size is a question for the user.
#include "Shapes/Follower.h"

namespace onnxopt {
namespace {

/// A position near either end counts from there, as that of a class token does. One that lies past the middle may
/// have been computed from the length, and nothing tells how.
bool isFar(int64_t position, int64_t length) {
  if (position < 0)
    return position < -2 && position >= -length && -2 * position > length;
  return position > 1 && position < length && 2 * position >= length;
}

} // namespace

void Follower::repairReshape(Node &node) {
  if (!follows(node.operand(0)))
    return;
  const Value *target = node.opType() == "Reshape" ? node.operand(1) : nullptr;
  auto sizeAt = [&](int64_t axis) { return target ? probes.fixedEntryOf(target, axis).value_or(0) : 0; };
  auto growsOutside = [&] {
    return readings.follows(node, "the outer piece of the length that it splits grows, rather than the inner one");
  };
  const auto followed = factors.throughReshape(node, [&](int64_t axis) { return sizeAt(axis) <= 0; }, growsOutside);
  if (!followed && constantOf(target))
    builders::decline("the constant " + describeConstant(*target, rewriter.shapes()) + " of " + node.describe() +
                      " cannot follow the new size: it is not known which of its lengths grow with " +
                      rewriter.typeOf(node.operand(0)).str());
  Entries entries;
  for (auto [axis, own] : llvm::enumerate(followed.value_or(std::vector<Factors>())))
    if (const auto index = static_cast<int64_t>(axis); !own.empty() && sizeAt(index) > 0)
      entries[index] = grown(sizeAt(index), own);
  setEntries(node, 1, entries);
}

void Follower::repairResize(Node &node) {
  constexpr unsigned sizesOperand = 3;
  Value *data = node.operand(0), *sizes = node.operand(sizesOperand);
  const auto resize = ops::Resize::match(node);
  const auto axes = sizes && resize ? resize->axes(rankOf(data)) : std::nullopt;
  Entries entries;
  for (auto [position, axis] : llvm::enumerate(axes.value_or(Integers()))) {
    const auto index = static_cast<int64_t>(position);
    const int64_t size = probes.fixedEntryOf(sizes, index).value_or(0);
    const ProbedLength own = probes.lengthOf(data, axis);
    const int64_t old = own.old.constant().value_or(0);
    if (size <= 0 || old <= 0 || (!own.follows() && size == old))
      continue;
    const Factor *earlier = size == old ? nullptr : earlierLength(node, size, own, axis);
    // One that undoes a stride goes back to a length that its own data had.
    if (earlier && (own.follows() || cameFromSize(node, sizesOperand)))
      entries[index] = grown(size, *earlier);
    else if (own.follows() && cameFromSize(node, sizesOperand))
      entries[index] = grown(size, Factor{own, data, axis});
  }
  setEntries(node, sizesOperand, entries);

  // A map of one cell that is scaled by an old length.
  if (resize && !sizes && std::ssize(resize->scales) == rankOf(data))
    for (auto [axis, scale] : llvm::enumerate(resize->scales)) {
      const ProbedLength own = probes.lengthOf(data, static_cast<int64_t>(axis));
      if (own.old.is(1) && scale > 1 && earlierLength(node, std::lround(scale), own, static_cast<int64_t>(axis)))
        cameFromSize(node, resize->scalesOperand, /*canFollow=*/false);
    }
}

void Follower::repairExpand(Node &node) {
  const Value *data = node.operand(0), *target = node.operand(1);
  const int64_t count = rewriter.typeOf(target).dim(0).constant().value_or(0);
  Entries entries;
  for (const int64_t index : allAxes(count)) {
    const int64_t size = probes.fixedEntryOf(target, index).value_or(1);
    if (size <= 1 || count - index > rankOf(data))
      continue;
    const ProbedLength own = probes.lengthOf(data, index - count);
    const int64_t axis = rankOf(node.result()) - count + index;
    const Factor *earlier = own.old.is(1) ? earlierLength(node, size, own, axis) : nullptr;
    if (own.follows() && own.old.is(size))
      entries[index] = {rewriter, rewriter.int64s(1)};
    else if (earlier && cameFromSize(node, 1))
      entries[index] = grown(size, *earlier);
  }
  setEntries(node, 1, entries);
}

void Follower::repairRange(const Node &slice, ops::Slice::Range &range, int64_t old) {
  const ops::Slice::Range given = range;
  // All of the axis on one side.
  if (range.step > 0) {
    range.start = range.start == -old ? 0 : range.start;
    range.end = range.end == old ? INT32_MAX : range.end;
  } else {
    range.start = range.start == old - 1 || range.start == old ? -1 : range.start;
    range.end = range.end == -old - 1 ? INT32_MIN : range.end;
  }
  if (!isFar(range.start, old) && !isFar(range.end, old))
    return;

  // As in x[:-1], or in a crop with equal margins.
  constexpr int64_t maxMargin = 3;
  ops::Slice::Range fromEnd = range;
  if (given.step > 0 && given.start > 0 && given.start < given.end && given.end == old - given.start)
    fromEnd.end = -given.start;
  for (int64_t *bound : {&fromEnd.start, &fromEnd.end})
    if (const int64_t margin = *bound >= 0 ? old - *bound : 0;
        margin > 0 && margin <= maxMargin && 4 * margin <= old)
      *bound = -margin;
  const bool canFollow = !isFar(fromEnd.start, old) && !isFar(fromEnd.end, old);
  const int64_t bound = isFar(range.start, old) ? range.start : range.end;
  if (readings.follows(slice, "its bound " + Twine(bound) + " came from the old length " + Twine(old), canFollow))
    range = fromEnd;
}

Node &Follower::repairSlice(Node &node) {
  auto slice = ops::Slice::match(node);
  if (!slice)
    return node;
  bool changes = false;
  for (ops::Slice::Range &range : slice->ranges) {
    const ProbedLength own = probes.lengthOf(slice->data(), range.axis);
    const ops::Slice::Range given = range;
    if (const int64_t old = own.old.constant().value_or(0); own.follows() && old != 0)
      repairRange(node, range, old);
    changes |= range.start != given.start || range.end != given.end;
  }
  return changes ? replace(node, ops::Slice::build(rewriter, slice->data(), slice->ranges)) : node;
}

/// A TopK of all elements sorts them.
void Follower::repairSort(Node &node) {
  const int64_t axis = normalizeAxis(node.intAttribute("axis", -1), rankOf(node.operand(0))).value_or(0);
  const ProbedLength own = probes.lengthOf(node.operand(0), axis);
  const auto count = node.operand(1) ? probes.fixedEntryOf(node.operand(1), 0) : std::nullopt;
  if (count && own.follows() && own.old.is(*count))
    setEntries(node, 1, {{0, grown(*count, Factor{own, node.operand(0), axis})}});
}

bool Follower::holdsOldSize(const Node &node, unsigned operand) const {
  const Tensor tensor = constantOf(node.operand(operand));
  if (!tensor || !isInteger(tensor.elementType()))
    return false;
  auto wasLength = [&](int64_t number) {
    return number > 1 && llvm::any_of(seen, [&](const Factor &factor) { return factor.length.old.is(number); });
  };
  const std::vector<int64_t> numbers = tensor.integers();
  if (ops::hasRole(node, operand, ops::Role::Sizes) || (isOp(node, "Loop") && operand == 0))
    return llvm::any_of(numbers, wasLength);
  if (!ops::hasRole(node, operand, ops::Role::Indices))
    return false;

  const bool isGather = isOp(node, "Gather");
  const auto gathered = normalizeAxis(node.intAttribute("axis", 0), rankOf(node.operand(0)));
  return llvm::any_of(factorsOf(node.operand(0)), [&](const Factor &factor) {
    const int64_t old = factor.length.old.constant().value_or(0);
    if (old <= 1 || (isGather && factor.axis != gathered))
      return false;
    // Other operators may have an index for each position, or a length for each sample.
    return llvm::any_of(numbers, [&](int64_t index) { return isFar(index, old) || index == old; }) ||
           llvm::is_contained(tensor.dims(), old);
  });
}

void Follower::checkOtherOperands(const Node &node) {
  for (const unsigned operand : llvm::seq<unsigned>(node.operands().size()))
    if (holdsOldSize(node, operand))
      cameFromSize(node, operand, /*canFollow=*/false);
}

} // namespace onnxopt
