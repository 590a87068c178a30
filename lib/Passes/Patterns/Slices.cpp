// Slice, and Gather with constant indices.
#include "Patterns/Families.h"

#include <algorithm>

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

using Range = ops::Slice::Range;

/// Each Slice looks at all readers of its operand, so their number is limited.
constexpr size_t maxReaders = 256;

/// A run of elements along one axis.
struct Piece {
  Node *node;
  int64_t axis, start, length;
};

/// For a Slice that takes a constant, non-empty run of one axis.
std::optional<Piece> pieceOf(Node &node, Rewriter &rewriter) {
  const auto ranges = isOp(node, "Slice") && !node.isKept() ? rewriter.shapes().rangesOf(node) : std::nullopt;
  if (!ranges)
    return std::nullopt;
  std::optional<Piece> piece;
  for (auto [axis, range, dim] : llvm::enumerate(*ranges, rewriter.typeOf(node.operand(0)).shape())) {
    if (range.step == 1 && provablyEqual(range.length, dim))
      continue;
    if (piece || range.step != 1 || !range.start.isConstant() || !range.length.isConstant() || range.length.is(0))
      return std::nullopt;
    piece = Piece{&node, static_cast<int64_t>(axis), range.start.lowerBound(), range.length.lowerBound()};
  }
  return piece;
}

/// What `second` takes of what `first` took. Bounds counted from the end are only known where the lengths are.
std::optional<Range> compose(const Range &first, const Range &second, const SliceRange &a, const SliceRange &b) {
  if (first.step != 1 || second.step < 1)
    return std::nullopt;
  const auto start = (a.start + b.start).constant();
  const auto end = (a.start + b.start + minOf(b.length * second.step, a.length - b.start)).constant();
  if (start && end)
    return Range{first.axis, *start, *end, second.step};
  if (std::min({first.start, first.end, second.start, second.end}) < 0)
    return std::nullopt;
  auto shifted = [&](int64_t bound) { return (Dim(first.start) + bound).upperBound(); };
  return Range{first.axis, shifted(second.start), std::min(first.end, shifted(second.end)), second.step};
}

Outcome replaceByOneSlice(const ops::Slice &outer, Rewriter &rewriter) {
  const auto inner = producerOf<ops::Slice>(outer.data());
  if (!inner)
    return rewriter.noMatch();
  const auto before = rewriter.shapes().rangesOf(*inner->node), after = rewriter.shapes().rangesOf(*outer.node);
  const int64_t rank = rewriter.rankOf(inner->data());
  auto ranges = inner->ranges, more = outer.ranges;
  for (Range &range : llvm::concat<Range>(ranges, more)) {
    if (range.axis < 0 && !normalizeAxis(range.axis, rank))
      return rewriter.decline("a negative axis needs the rank");
    range.axis += range.axis < 0 ? rank : 0;
  }
  for (const Range &second : more) {
    auto *first = std::ranges::find(ranges, second.axis, &Range::axis);
    if (first == ranges.end()) {
      ranges.push_back(second);
      continue;
    }
    const auto both =
        before && after ? compose(*first, second, (*before)[second.axis], (*after)[second.axis]) : std::nullopt;
    if (!both)
      return rewriter.decline("the two ranges of one axis do not compose");
    *first = *both;
  }
  return rewriter.replaceWith(ops::Slice::build(rewriter, inner->data(), ranges));
}

// A Slice that only other Slices read, such as the even rows of which a stem takes the even and the odd
// columns: it goes only if all of them take it in.
Outcome mergeIntoAllSlices(Node &inner, Rewriter &rewriter) {
  const SmallVector<Use> uses(inner.result()->uses());
  if (uses.size() < 2 || uses.size() > maxReaders)
    return rewriter.noMatch();
  for (const Use &use : uses) {
    const auto outer = use.user() && use.index() == 0 ? ops::Slice::match(*use.user()) : std::nullopt;
    if (!outer ||
        !rewriter.attempt(*outer->node, [&](Rewriter &each) { return replaceByOneSlice(*outer, each); }).applied())
      return rewriter.noMatch();
  }
  return rewriter.doneIfSmaller();
}

Outcome mergeSlices(Node &slice, Rewriter &rewriter) {
  const auto outer = ops::Slice::match(slice);
  if (!outer)
    return rewriter.noMatch();
  Node *inner = producerOf(outer->data(), "Slice");
  if (inner && !outer->data()->hasOneUse())
    return mergeIntoAllSlices(*inner, rewriter);
  const Outcome outcome = replaceByOneSlice(*outer, rewriter);
  return outcome.applied() ? rewriter.doneIfSmaller() : outcome;
}

// Slices that take separate runs of one axis of a value become one Split. What lies between them is split off
// unused, but only if that is the smaller part, since a Split copies it.
Outcome slicesToSplit(Node &root, Rewriter &rewriter) {
  Value &data = *root.operand(0);
  const auto own =
      data.uses().size() > 1 && data.uses().size() <= maxReaders ? pieceOf(root, rewriter) : std::nullopt;
  const auto total = own ? rewriter.typeOf(&data).dim(own->axis).constant() : std::nullopt;
  if (!total || constantOf(&data) || rewriter.shapes().contentsOf(&data) ||
      !targetRuns("Split", rewriter.elementTypeOf(&data), rewriter))
    return rewriter.noMatch();
  SmallVector<Piece> pieces;
  for (const Use &use : data.uses())
    if (use.user() && use.index() == 0 && &use.graph() == &root.graph() && use.user()->isUsed())
      if (const auto piece = pieceOf(*use.user(), rewriter); piece && piece->axis == own->axis)
        pieces.push_back(*piece);
  if (pieces.size() < 2)
    return rewriter.noMatch();
  std::ranges::sort(pieces, {}, &Piece::start);
  Integers sizes, positions;
  int64_t end = 0, taken = 0;
  for (const Piece &piece : pieces) {
    if (piece.start < end)
      return rewriter.decline("the Slices overlap");
    if (piece.start > end)
      sizes.push_back(piece.start - end);
    positions.push_back(std::ssize(sizes));
    sizes.push_back(piece.length);
    end = piece.start + piece.length;
    taken += piece.length;
  }
  if (2 * taken <= *total)
    return rewriter.decline("the Slices leave most of the axis out");
  if (end < *total)
    sizes.push_back(*total - end);
  const Node &split = ops::Split::build(rewriter, &data, own->axis, sizes);
  for (auto [piece, position] : llvm::zip(pieces, positions))
    rewriter.replace(*piece.node, split.result(position));
  return rewriter.done();
}

// A Slice that takes exactly one operand of a Concat is that operand.
Outcome sliceOfConcat(Node &slice, Rewriter &rewriter) {
  const Node *concat = producerOf(slice.operand(0), "Concat");
  const auto axis = concat ? axisOf(*concat, 0, rewriter) : std::nullopt;
  const auto ranges = axis ? rewriter.shapes().rangesOf(slice) : std::nullopt;
  if (!ranges || !llvm::all_of(*ranges, [](const SliceRange &range) { return range.step == 1; }))
    return rewriter.noMatch();
  Dim offset = 0;
  for (Value *operand : concat->operands()) {
    if (provablyEqual(offset, (*ranges)[*axis].start) &&
        sameShape(rewriter.typeOf(operand), rewriter.typeOf(slice.result())))
      return rewriter.replaceWith(operand);
    offset = offset + rewriter.typeOf(operand).dim(*axis);
  }
  return rewriter.noMatch();
}

/// Tells which run of its source the result of a Slice or a Split is. It walks each Split only once.
class PieceFinder {
public:
  explicit PieceFinder(Rewriter &rewriter) : rewriter(rewriter) {}

  std::optional<Piece> find(const Value *value) {
    Node *node = producerOf(value);
    if (!node)
      return std::nullopt;
    if (node->opType() != "Split")
      return pieceOf(*node, rewriter);
    if (!ofSplits.contains(value))
      addResultsOf(*node);
    return ofSplits.lookup(value);
  }

private:
  void addResultsOf(Node &split) {
    const auto axis = axisOf(split, 0, rewriter);
    int64_t start = 0;
    for (const Value *result : split.results()) {
      const auto length = axis ? rewriter.typeOf(result).dim(*axis).constant() : std::nullopt;
      if (!length)
        return;
      ofSplits[result] = Piece{&split, *axis, start, *length};
      start += *length;
    }
  }

  Rewriter &rewriter;
  llvm::DenseMap<const Value *, std::optional<Piece>> ofSplits;
};

// A Concat of runs of one value is one Slice if they follow each other, and else, as in a roll, one Gather.
Outcome joinSlices(Node &concat, Rewriter &rewriter) {
  const auto axis = axisOf(concat, 0, rewriter);
  SmallVector<Piece> pieces;
  bool areNeighbours = true;
  PieceFinder finder(rewriter);
  for (Value *operand : concat.operands()) {
    const auto piece = finder.find(operand);
    if (!piece || piece->axis != axis || (!pieces.empty() && piece->node->operand(0) != pieces[0].node->operand(0)))
      return rewriter.noMatch();
    areNeighbours &= pieces.empty() || piece->start == pieces.back().start + pieces.back().length;
    pieces.push_back(*piece);
  }
  Value *source = pieces[0].node->operand(0);
  if (areNeighbours)
    return rewriter.replaceWith(ops::Slice::build(
        rewriter, source, Range{*axis, pieces[0].start, pieces.back().start + pieces.back().length, 1}));
  Integers indices;
  for (const Piece &piece : pieces)
    for (int64_t offset = 0; offset < piece.length && std::ssize(indices) <= maxGatherIndices; ++offset)
      indices.push_back(piece.start + offset);
  Value *gathered = buildGather(rewriter, source, *axis, indices);
  return gathered ? rewriter.replaceIfSmaller(gathered) : rewriter.decline("a Gather would be slow");
}

// A reshape that only changes the axes made by a Gather's constant indices moves to the indices; a Slice of one
// element counts as such a Gather. So Unsqueeze(Gather(x, 2)) is Gather(x, [2]), and Squeeze(x[2:3]) is Gather(x,
// 2).
Outcome reshapeIndices(Node &reshape, Rewriter &rewriter) {
  Node *node = producerOf(reshape.operand(0));
  if (!node)
    return rewriter.noMatch();
  Tensor indices = node->opType() == "Gather" ? constantOf(node->operand(1)) : Tensor();
  auto axis = indices ? axisOf(*node, 0, rewriter) : std::nullopt;
  if (const auto piece = pieceOf(*node, rewriter); piece && piece->length == 1) {
    indices = Tensor::int64s(piece->start);
    axis = piece->axis;
  }
  if (!axis)
    return rewriter.noMatch();
  const ArrayRef<Dim> source = rewriter.typeOf(node->operand(0)).shape(),
                      result = rewriter.typeOf(reshape.result()).shape();
  const ArrayRef<Dim> front = source.take_front(*axis), back = source.drop_front(*axis + 1);
  if (rewriter.rankOf(reshape.result()) < std::ssize(source) - 1 ||
      !provablyEqual(front, result.take_front(front.size())) || !provablyEqual(back, result.take_back(back.size())))
    return rewriter.noMatch();
  const ArrayRef<Dim> middle = result.drop_front(front.size()).drop_back(back.size());
  const auto dims = constants(middle);
  if (!dims || !product(middle).is(indices.numElements()))
    return rewriter.noMatch();
  return rewriter.replaceWith(rewriter.create(
      "Gather", {node->operand(0), rewriter.constant(indices.reshaped(*dims))}, Attribute::ofInt("axis", *axis)));
}

// Gather(Gather(x, a), b) -> Gather(x, a[b]) along one axis.
Outcome mergeGathers(Node &outer, Rewriter &rewriter) {
  const Node *inner = producerOf(outer.operand(0), "Gather");
  const auto axis = inner ? axisOf(*inner, 0, rewriter) : std::nullopt;
  if (!axis || axis != axisOf(outer, 0, rewriter) || rewriter.rankOf(inner->operand(1)) != 1)
    return rewriter.noMatch();
  const auto first = constantIntegers(inner->operand(1));
  auto indices = constantIntegers(outer.operand(1));
  if (!first || !indices)
    return rewriter.noMatch();
  for (int64_t &index : *indices) {
    const auto position = normalizeAxis(index, std::ssize(*first));
    if (!position)
      return rewriter.decline("an index is out of range");
    index = (*first)[*position];
  }
  const Tensor merged = Tensor::int64s(*indices).reshaped(constantOf(outer.operand(1)).dims());
  return rewriter.replaceWith(rewriter.recreate(*inner, {inner->operand(0), rewriter.constant(merged)}));
}

} // namespace

Patterns slicePatterns() {
  return {
      {"merge-slices", "Merge two Slices", "Slice", mergeSlices},
      {"slice-of-concat", "Replace a Slice of one operand of a Concat by that operand", "Slice", sliceOfConcat},
      {"slices-to-split", "Replace Slices that share out an axis by a Split", "Slice", slicesToSplit},
      {"join-slices", "Replace a Concat of parts of one value by a Slice or a Gather", "Concat",
       unlessGatherIsMisread(joinSlices)},
      {"reshape-indices",
       "Fold a Squeeze or Unsqueeze into the Gather or Slice before it",
       {ops::Kind::Reshaping},
       reshapeIndices},
      {"merge-gathers", "Merge two Gathers with constant indices", "Gather", unlessGatherIsMisread(mergeGathers)},
  };
}

} // namespace onnxopt
