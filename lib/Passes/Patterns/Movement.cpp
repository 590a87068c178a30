// A chain of reshapes, Transposes and Expands only moves data. Once it is known where each element goes, the chain
// is rebuilt in its shortest form: a Reshape, a Transpose with a Reshape on one or both sides, or a Gather.
#include "Patterns/Families.h"
#include "Patterns/Layout.h"

#include <algorithm>

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

constexpr size_t maxChain = 8;

using Factors = ArrayRef<Layout::Factor>;

bool isConsecutive(Factors factors) {
  return llvm::all_of(llvm::enumerate(factors), [&](const auto &entry) {
    return entry.value().position == factors[0].position + static_cast<int64_t>(entry.index());
  });
}

Dim lengthOf(Factors factors) {
  return product(llvm::map_to_vector(factors, [](const Layout::Factor &factor) { return factor.length; }));
}

/// Gathers what `factors`, counted from `offset`, select of an axis. May be null.
Value *gather(Value *source, int64_t axis, Factors factors, int64_t offset, Rewriter &rewriter) {
  if (!rewriter.typeOf(source).dim(axis).isConstant() ||
      lengthOf(factors).constant().value_or(INT64_MAX) > maxGatherIndices)
    return nullptr;
  Integers indices = {offset};
  for (const Layout::Factor &factor : factors) {
    Integers longer;
    for (int64_t base : indices)
      for (int64_t step = 0; step < factor.length.lowerBound(); ++step)
        longer.push_back(base + step * factor.stride.lowerBound());
    indices = longer;
  }
  return buildGather(rewriter, source, axis, indices);
}

class Rebuilder {
public:
  Rebuilder(const Layout &layout, Value *source, const Node &root, Rewriter &rewriter)
      : layout(layout), factors(layout.factors()), source(source), root(root), rewriter(rewriter),
        from(rewriter.typeOf(source)), to(rewriter.typeOf(root.result())) {}

  /// Null if there is no way with fewer than `limit` nodes.
  Value *build(size_t limit) {
    const bool repeats = llvm::any_of(factors, [](const Layout::Factor &factor) { return factor.sourceAxis < 0; });
    if (!repeats && isConsecutive(factors))
      return reshaped(source);
    if (Value *gathered = asGather())
      return gathered;
    if (repeats)
      return nullptr;
    const auto perm = permOfSourceAxes();
    if (perm && provablyEqual(llvm::map_to_vector(*perm, [&](int64_t axis) { return from.dim(axis); }), to.shape()))
      return ops::Transpose::build(rewriter, source, *perm);
    if (limit <= 2)
      return nullptr;
    if (llvm::all_of(layout.axes(), [](Factors axis) { return isConsecutive(axis); }))
      if (Value *value = reshapeAndTranspose(layout.axes()))
        return value;
    if (perm)
      return reshaped(ops::Transpose::build(rewriter, source, *perm));
    if (limit <= 3)
      return nullptr;
    SmallVector<Layout::Axis> runs;
    for (const Layout::Factor &factor : factors) {
      if (runs.empty() || runs.back().back().position + 1 != factor.position)
        runs.emplace_back();
      runs.back().push_back(factor);
    }
    return reshaped(reshapeAndTranspose(runs));
  }

private:
  Value *reshaped(Value *value) { return value ? buildReshape(rewriter, value, to.shape(), &root) : nullptr; }

  /// The order of the source's axes in the result, if none is torn apart.
  std::optional<Integers> permOfSourceAxes() const {
    Integers order;
    for (auto [index, factor] : llvm::enumerate(factors)) {
      if (!llvm::is_contained(order, factor.sourceAxis))
        order.push_back(factor.sourceAxis);
      else if (order.back() != factor.sourceAxis || factors[index - 1].position + 1 != factor.position)
        return std::nullopt;
    }
    // Axes of length 1 can go anywhere, so put them where the result has such.
    for (int64_t axis = 0, place = 0; axis < from.rank(); ++axis) {
      if (!from.dim(axis).is(1))
        continue;
      while (place < std::ssize(order) && !to.dim(place).is(1))
        ++place;
      order.insert(order.begin() + place++, axis);
    }
    return order;
  }

  /// Reshapes the source so that each group is one axis, then transposes them into their order.
  Value *reshapeAndTranspose(ArrayRef<Layout::Axis> groups) {
    Integers movable;
    for (int64_t index : allAxes(std::ssize(groups)))
      if (!groups[index].empty())
        movable.push_back(index);
    Integers sorted = movable, order = allAxes(std::ssize(groups));
    std::ranges::sort(sorted, {}, [&](int64_t index) { return groups[index][0].position; });
    for (auto [place, index] : llvm::zip(movable, sorted))
      order[place] = index;
    const auto shape = llvm::map_to_vector(order, [&](int64_t index) { return lengthOf(groups[index]); });
    Value *value = buildReshape(rewriter, source, shape);
    return value ? ops::Transpose::build(rewriter, value, inversePermutation(order)) : nullptr;
  }

  /// For a chain that shuffles or repeats along one short axis other than the last, and leaves the rest in place.
  Value *asGather() {
    std::optional<int64_t> moved;
    for (int64_t axis = 0; axis < to.rank(); ++axis) {
      const Factors own = layout.axes()[axis];
      if (!llvm::all_of(own, [&](const Layout::Factor &f) { return f.sourceAxis == axis || f.sourceAxis < 0; }))
        return nullptr;
      if (isConsecutive(own) && provablyEqual(to.dim(axis), from.dim(axis)))
        continue;
      if (moved)
        return nullptr;
      moved = axis;
    }
    return moved && from.rank() == to.rank() ? gather(source, *moved, layout.axes()[*moved], 0, rewriter) : nullptr;
  }

  const Layout &layout;
  const SmallVector<Layout::Factor> factors;
  Value *source;
  const Node &root;
  Rewriter &rewriter;
  const Type from, to;
};

bool movesData(const Node &node) {
  return ops::is(node, ops::Kind::Reshaping) || node.opType() == "Transpose" || node.opType() == "Expand";
}

bool apply(Node &node, Layout &layout, Rewriter &rewriter) {
  const Type &result = rewriter.typeOf(node.result());
  const auto transpose = ops::Transpose::match(node);
  if (!transpose && !result.hasRank())
    return false;
  if (!transpose)
    return node.opType() == "Expand" ? layout.expand(result.shape()) : layout.reshape(result.shape());
  const auto perm = transpose->perm(std::ssize(layout.axes()));
  if (perm)
    layout.transpose(*perm);
  return perm.has_value();
}

/// The nodes that lead up to `last`, from it backwards.
SmallVector<Node *> chainTo(Node &last) {
  SmallVector<Node *> chain = {&last};
  while (chain.size() < maxChain) {
    Node *node = producerOf(chain.back()->operand(0));
    if (!node || !movesData(*node) || !node->result()->hasOneUse())
      break;
    chain.push_back(node);
  }
  return chain;
}

std::optional<Layout> layoutOf(ArrayRef<Node *> chain, Rewriter &rewriter) {
  const Type &source = rewriter.typeOf(chain.back()->operand(0));
  Layout layout(source.shape());
  const bool follows = source.hasRank() && llvm::all_of(llvm::reverse(chain),
                                                        [&](Node *node) { return apply(*node, layout, rewriter); });
  return follows ? std::optional(layout) : std::nullopt;
}

Outcome shortenMovement(Node &root, Rewriter &rewriter) {
  for (auto chain = chainTo(root); chain.size() > 1; chain.pop_back())
    if (const auto layout = layoutOf(chain, rewriter))
      if (Value *value = Rebuilder(*layout, chain.back()->operand(0), root, rewriter).build(chain.size()))
        return rewriter.replaceIfSmaller(value);
  return rewriter.noMatch();
}

/// What a Gather of one constant index takes from a chain's result, taken from the chain's source. Null unless the
/// index picks within one axis of the source, and all else is in its order.
Value *pickFromSource(Node &pick, const Layout &layout, Value *source, Rewriter &rewriter) {
  if (!isOp(pick, "Gather") || rewriter.rankOf(pick.operand(1)) != 0)
    return nullptr;
  const auto index = constantIntegers(pick.operand(1));
  const auto axis = index ? axisOf(pick, 0, rewriter) : std::nullopt;
  if (!axis || layout.axes()[*axis].size() != 1)
    return nullptr;
  const Layout::Factor picked = layout.axes()[*axis][0];
  const auto position = normalizeAxis(index->front(), picked.length.constant().value_or(-1));
  auto rest = layout.factors();
  llvm::erase_if(rest, [&](const Layout::Factor &factor) { return factor.position == picked.position; });
  if (!position || picked.sourceAxis < 0 || !std::ranges::is_sorted(rest, {}, &Layout::Factor::position) ||
      (!rest.empty() && rest[0].sourceAxis < 0))
    return nullptr;
  llvm::erase_if(rest, [&](const Layout::Factor &factor) { return factor.sourceAxis != picked.sourceAxis; });
  Value *value = gather(source, picked.sourceAxis, rest, *position * picked.stride.lowerBound(), rewriter);
  return value ? buildReshape(rewriter, value, rewriter.typeOf(pick.result()).shape()) : nullptr;
}

// Gathers that take a chain's result apart, as after ShuffleNet's shuffle, read the chain's source instead.
Outcome gatherThroughMovement(Node &root, Rewriter &rewriter) {
  Node *last = producerOf(root.operand(0));
  if (!last || !movesData(*last) || last->result()->uses().size() > maxChain)
    return rewriter.noMatch();
  const auto chain = chainTo(*last);
  const auto layout = layoutOf(chain, rewriter);
  Value *source = chain.back()->operand(0);
  for (const Use &use : SmallVector<Use>(last->result()->uses())) {
    if (!layout || !use.user() || use.user()->isErased() || use.index() != 0)
      return rewriter.noMatch();
    rewriter.insertBefore(*use.user());
    Value *value = pickFromSource(*use.user(), *layout, source, rewriter);
    if (!value)
      return rewriter.noMatch();
    rewriter.replace(*use.user(), value);
  }
  return rewriter.doneIfSmaller();
}

} // namespace

Patterns movementPatterns() {
  return {{"shorten-movement",
           "Rebuild a chain of Reshape, Transpose and Expand in its shortest form",
           {{ops::Kind::Reshaping}, "Transpose"},
           unlessGatherIsMisread(shortenMovement)},
          {"gather-through-movement", "Let Gathers read what a chain of Reshape and Transpose started from",
           "Gather", gatherThroughMovement}};
}

} // namespace onnxopt
