// Computes a node in another rank, between Reshapes. Neighbouring axes that the node treats alike become one.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

namespace onnxopt::lowerings {
namespace {

using Cause = Refusal::Cause;

/// Runs of neighbouring axes.
class Groups {
public:
  /// An axis joins the one before it if both have the same kind, and that is not negative.
  explicit Groups(ArrayRef<int64_t> kinds) {
    for (auto [axis, kind] : llvm::enumerate(kinds)) {
      const bool joins = axis > 0 && kind >= 0 && kind == kinds[axis - 1];
      groupOf.push_back(axis == 0 ? 0 : groupOf.back() + (joins ? 0 : 1));
    }
  }

  /// The axes in `apart` stay by themselves.
  static Groups around(ArrayRef<int64_t> apart, int64_t rank) {
    return Groups(llvm::map_to_vector(
        allAxes(rank), [&](int64_t axis) -> int64_t { return llvm::is_contained(apart, axis) ? -1 : 0; }));
  }

  int64_t size() const { return groupOf.empty() ? 0 : groupOf.back() + 1; }

  Lengths merged(ArrayRef<Length> lengths) const {
    Lengths result(size(), 1);
    for (auto [group, length] : llvm::zip(groupOf, lengths))
      result[group] = result[group] * length;
    return result;
  }

  Integers groupOf;
};

void requireRankIsRefused(const Site &site) {
  const Cause cause = site.cause();
  require((cause == Cause::Rank || cause == Cause::RankLimit) && !standardOp(site.node).empty());
}

/// With axes of length 1 in front, up to `rank`.
Lengths alignedLengths(const Term &x, int64_t rank) {
  Lengths lengths = x.lengths();
  lengths.insert(lengths.begin(), rank - x.rank(), 1);
  return lengths;
}

/// The lengths that the operands broadcast to, and for each axis which of them have it.
struct Broadcast {
  Broadcast(ArrayRef<Lengths> operands, size_t rank) : lengths(rank, 1), kinds(rank, 0) {
    for (size_t axis = 0; axis < rank; ++axis) {
      for (auto [index, operand] : llvm::enumerate(operands)) {
        if (operand[axis].dim.is(1))
          continue;
        requireStatic(lengths[axis].dim.is(1) || provablyEqual(lengths[axis].dim, operand[axis].dim),
                      "a length is dynamic, and may be broadcast");
        lengths[axis] = operand[axis];
        kinds[axis] |= int64_t(1) << index;
      }
      // An axis of length 1 can join either neighbour.
      if (kinds[axis] == 0 && axis > 0)
        kinds[axis] = kinds[axis - 1];
    }
    for (size_t axis = rank; axis-- > 1;)
      if (kinds[axis - 1] == 0)
        kinds[axis - 1] = kinds[axis];
  }

  Lengths lengths;
  Integers kinds;
};

Term mergeElementwise(const Site &site) {
  requireRankIsRefused(site);
  constexpr size_t maxOperands = 16;
  require(ops::isElementwise(site.node) && site.node.operands().size() <= maxOperands);
  Terms operands = site.operands();
  int64_t rank = 0;
  for (const Term &operand : operands)
    rank = std::max(rank, operand ? operand.rank() : 0);
  const auto shapes = llvm::map_to_vector<2>(
      operands, [&](const Term &x) { return x ? alignedLengths(x, rank) : Lengths(rank, 1); });
  const Broadcast broadcast(shapes, rank);
  const Groups groups(broadcast.kinds);
  const int64_t limit = site.rewriter.target().isAssumed() ? rank : site.rewriter.target().needs().maxRank;
  require(groups.size() < rank && groups.size() <= limit, "its operands broadcast along too many axes");
  for (auto [operand, shape] : llvm::zip(operands, shapes))
    if (operand && operand.rank() != 0)
      operand = operand.reshape(groups.merged(shape));
  return site.same(operands)[0].reshape(broadcast.lengths);
}

// A Transpose becomes steps that each move one run of axes forward. Such a step has at most four axes.
Term transposeInSteps(const Site &site) {
  requireRankIsRefused(site);
  Term x = site[0];
  const Integers perm = required(ops::Transpose::match(site.node)->perm(x.rank()));
  const Lengths lengths = x.lengths();
  auto isLong = [&](int64_t axis) { return !lengths[axis].dim.is(1); };
  const Integers wanted = filterToVector(perm, isLong);
  Integers order = filterToVector(allAxes(x.rank()), isLong);
  auto lengthOf = [&](size_t first, size_t end) {
    return productOf(llvm::map_to_vector(ArrayRef(order).slice(first, end - first),
                                         [&](int64_t axis) { return lengths[axis]; }));
  };
  for (size_t place = 0; place < wanted.size(); ++place) {
    const size_t start = llvm::find(order, wanted[place]) - order.begin();
    if (start == place)
      continue;
    size_t end = start + 1;
    while (end < order.size() && order[end] == wanted[place + end - start])
      ++end;
    Lengths parts = {lengthOf(place, start), lengthOf(start, end)};
    if (place > 0)
      parts.insert(parts.begin(), lengthOf(0, place));
    if (end < order.size())
      parts.push_back(lengthOf(end, order.size()));
    x = x.reshape(parts).moveAxis(place > 0 ? 2 : 1, place > 0 ? 1 : 0);
    std::rotate(order.begin() + place, order.begin() + start, order.begin() + end);
  }
  return x.reshape(llvm::map_to_vector(perm, [&](int64_t axis) { return lengths[axis]; }));
}

Terms mergeAroundAxes(const Site &site) {
  requireRankIsRefused(site);
  const auto view = required(ops::AlongAxes::match(site.node, site[0].rank()));
  const Groups groups = Groups::around(view.axes, view.rank);
  require(groups.size() < view.rank, "it works along too many axes");
  Terms operands = site.operands();
  for (auto [index, operand] : llvm::enumerate(operands))
    if (ops::hasRole(site.node, index, ops::Role::Data))
      operand = operand.reshape(groups.merged(operand.lengths()));
  const Node *merged =
      view.rebuild(site.rewriter, valuesOf(operands), matchers::permuted(groups.groupOf, view.axes));
  require(merged, "the opset cannot express it in another rank");
  Terms results = site.resultsOf(*merged);
  for (Term &result : results) {
    Lengths lengths;
    for (const int64_t axis : allAxes(view.rank))
      if (!llvm::is_contained(view.axes, axis))
        lengths.push_back(site[0].length(axis));
      else if (view.keepsAxes)
        lengths.push_back(result.length(groups.groupOf[axis]));
    result = result.reshape(lengths);
  }
  return results;
}

/// Applies `change` to `x` as three axes: those before `axis`, that one, and those after.
Term alongOneAxis(const Term &x, int64_t axis, function_ref<Term(const Term &)> change) {
  Lengths lengths = x.lengths();
  const Term changed = change(x.reshape({productOf(ArrayRef(lengths).take_front(axis)), lengths[axis],
                                         productOf(ArrayRef(lengths).drop_front(axis + 1))}));
  lengths[axis] = changed.length(1);
  return changed.reshape(lengths);
}

Term sliceEachAxis(const Site &site) {
  requireRankIsRefused(site);
  Term x = site[0];
  for (const ops::Slice::Range &range :
       requiredStatic(ops::Slice::match(site.node), "its bounds must be constant").ranges)
    x = alongOneAxis(x, x.axis(range.axis),
                     [&](const Term &rows) { return rows.slice(1, range.start, range.end, range.step); });
  return x;
}

Term padEachAxis(const Site &site) {
  requireRankIsRefused(site);
  Term x = site[0];
  const int64_t rank = x.rank();
  const ops::Pad view = requiredStatic(ops::Pad::match(site.node), "its amounts must be constant");
  const Integers pads = required(view.pads(rank));
  for (const int64_t axis : allAxes(rank))
    if (pads[axis] != 0 || pads[axis + rank] != 0)
      x = alongOneAxis(x, axis, [&](const Term &rows) {
        return rows.pad({0, pads[axis], 0, 0, pads[axis + rank], 0}, required(view.fill));
      });
  return x;
}

Term gatherInThreeAxes(const Site &site) {
  requireRankIsRefused(site);
  const int64_t axis = site[0].axis(site.integer("axis", 0));
  const Lengths lengths = gatheredLengths(site[0], axis, site[1]);
  const Term indices = site[1].flat();
  return alongOneAxis(site[0], axis, [&](const Term &rows) { return rows.gather(1, indices); }).reshape(lengths);
}

Term expandInThreeAxes(const Term &source, ArrayRef<Length> wanted) {
  Term x = source.reshape(alignedLengths(source, std::ssize(wanted)));
  for (auto [axis, length] : llvm::enumerate(wanted))
    if (!length.dim.is(1) && !provablyEqual(x.length(static_cast<int64_t>(axis)).dim, length.dim))
      x = alongOneAxis(x, static_cast<int64_t>(axis),
                       [&](const Term &rows) { return rows.expand({1, length, 1}); });
  return x;
}

Term expandEachAxis(const Site &site) {
  requireRankIsRefused(site);
  Lengths wanted = llvm::to_vector_of<Length, 4>(site[1].integers("its shape"));
  wanted.insert(wanted.begin(), std::max<int64_t>(site[0].rank() - std::ssize(wanted), 0), 1);
  return expandInThreeAxes(site[0], wanted);
}

Term mergeBatchAxes(const Site &site) {
  requireRankIsRefused(site);
  Terms operands = site.operands();
  const int64_t rank = std::max(operands[0].rank(), operands[1].rank());
  require(rank > 3 && operands[0].rank() >= 2 && operands[1].rank() >= 2);
  Lengths result =
      Broadcast({alignedLengths(operands[0], rank), alignedLengths(operands[1], rank)}, rank - 2).lengths;
  const Lengths batch = result;
  result.append({operands[0].length(-2), operands[1].length(-1)});
  for (Term &operand : operands)
    if (operand.rank() > 2) {
      Lengths full = batch;
      full.append({1, 1});
      operand =
          expandInThreeAxes(operand, full).reshape({productOf(batch), operand.length(-2), operand.length(-1)});
    }
  return site.same(operands)[0].reshape(result);
}

// For an operator that treats all positions of a channel alike.
Term normalizeAsImage(const Site &site) {
  requireRankIsRefused(site);
  Terms operands = site.operands();
  const Lengths lengths = site[0].lengths();
  require(lengths.size() >= 2 && lengths.size() != 4 && site.node.results().size() == 1);
  if (lengths.size() == 3) {
    operands[0] = site[0].unsqueeze(3);
    return site.same(operands)[0].squeeze(3);
  }
  operands[0] = site[0].reshape({lengths[0], lengths[1], productOf(ArrayRef(lengths).drop_front(2)), 1});
  return site.same(operands)[0].reshape(lengths);
}

// A window along one axis becomes one of height 1 over an image.
Term slideOverImage(const Site &site) {
  requireRankIsRefused(site);
  return overImage(site);
}

Term reshapeOnce(const Site &site) {
  require(site.cause() == Cause::RankLimit);
  Value *source = site.node.operand(0);
  while (producerOf(source) && ops::is(*producerOf(source), ops::Kind::Reshaping))
    source = source->producer()->operand(0);
  require(source != site.node.operand(0) && site.resultType().hasRank());
  Value *reshaped = builders::buildReshape(site.rewriter, source, site.resultType().shape(), &site.node);
  requireStatic(reshaped);
  return site.term(reshaped);
}

} // namespace

Term overImage(const Site &site) {
  require(site[0].rank() == 3 && site.node.results().size() == 1);
  SmallVector<Attribute> changes;
  for (auto [name, filler] :
       {std::pair("kernel_shape", 1), {"strides", 1}, {"dilations", 1}, {"output_padding", 0}, {"output_shape", 1}})
    if (const ArrayRef<int64_t> list = site.node.intsAttribute(name); !list.empty())
      changes.push_back(Attribute::ofInts(name, {filler, list.back()}));
  if (const ArrayRef<int64_t> pads = site.node.intsAttribute("pads"); !pads.empty())
    changes.push_back(Attribute::ofInts("pads", {0, pads.front(), 0, pads.back()}));
  Terms operands = site.operands();
  for (Term &operand : llvm::MutableArrayRef(operands).take_front(2))
    operand = operand.unsqueeze(2);
  return site.same(operands, changes)[0].squeeze(2);
}

Lowerings rankLowerings() {
  return {
      lowering("merge-elementwise-axes", "Merge the axes of an elementwise node whose rank the target refuses", "*",
               mergeElementwise),
      lowering("merge-other-axes", "Merge the axes beside those along which a node works", "*", mergeAroundAxes),
      lowering("merge-batch-axes", "Merge the batch axes of a MatMul", "MatMul", mergeBatchAxes),
      lowering("transpose-in-steps", "Replace a Transpose by several of at most four axes", "Transpose",
               transposeInSteps),
      lowering("slice-each-axis", "Slice one axis at a time, in rank 3", "Slice", sliceEachAxis),
      lowering("pad-each-axis", "Pad one axis at a time, in rank 3", "Pad", padEachAxis),
      lowering("expand-each-axis", "Expand one axis at a time, in rank 3", "Expand", expandEachAxis),
      lowering("gather-in-rank-3", "Merge the axes around a Gather", "Gather", gatherInThreeAxes),
      lowering("normalize-as-image", "Normalize channels in rank 4", "BatchNormalization InstanceNormalization",
               normalizeAsImage),
      lowering("slide-over-image", "Turn a convolution or a pool along one axis into one along two",
               "Conv ConvTranspose MaxPool AveragePool LpPool", slideOverImage),
      lowering("reshape-once", "Skip a Reshape to a rank that the target lacks", {ops::Kind::Reshaping},
               reshapeOnce),
  };
}

} // namespace onnxopt::lowerings
