// Operators that cut, join, repeat or reshape, each in terms of the others.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

/// A Concat has no more operands than this.
constexpr int64_t maxParts = 256;

Term byReshape(const Site &site) {
  if (site.is("Flatten")) {
    const Term matrix = site[0].flattenedAt(site.integer("axis", 1));
    const Node *reshape = matrix.value() == site[0].value() ? nullptr : matrix.value()->producer();
    requireStatic(!reshape || reshape->attribute("allowzero") || constantOf(reshape->operand(1)) ||
                      site[0].type().numElements().lowerBound() > 0,
                  "a length may be 0, which a Reshape takes only from opset 14 on");
    return matrix;
  }
  const Lengths from = site[0].lengths();
  const Type to = site.resultType();
  requireStatic(to.hasRank(), "its axes must be constant");
  Lengths lengths;
  const auto *next = from.begin();
  for (const Dim &dim : to.shape()) {
    if (!dim.isConstant())
      next = std::find_if(next, from.end(), [&](const Length &length) { return provablyEqual(length.dim, dim); });
    requireStatic(dim.isConstant() || next != from.end(), "its axes must be constant");
    lengths.push_back(dim.isConstant() ? Length(dim.lowerBound()) : *next++);
  }
  return site[0].reshape(lengths);
}

Terms splitBySlices(const Site &site) {
  const int64_t axis = site[0].axis(site.integer("axis", 0));
  Terms parts;
  int64_t start = 0;
  for (size_t index = 0; index < site.node.results().size(); ++index) {
    const bool isLast = index + 1 == site.node.results().size();
    const int64_t end = isLast ? INT32_MAX : start + requiredStatic(site.resultType(index).dim(axis).constant());
    parts.push_back(site[0].slice(axis, std::exchange(start, end), end));
  }
  return parts;
}

/// A shader has only so many buffers. Steps of these widths are tried, until the target takes one.
constexpr size_t widthsOfSteps[] = {8, 4, 2};

bool isTaken(const Term &made) {
  return Site(*made.value()->producer(), made.rewriter()).cause() == Refusal::Cause::None;
}

Term concatInSteps(const Site &site) {
  require(site.cause() == Refusal::Cause::Form);
  Terms parts = site.operands();
  const auto *width = llvm::find_if(widthsOfSteps, [&](size_t each) {
    return each < parts.size() && isTaken(site.same(ArrayRef(parts).take_front(each))[0]);
  });
  require(width != std::end(widthsOfSteps));
  while (parts.size() > 1) {
    Terms joined;
    for (size_t first = 0; first < parts.size(); first += *width)
      joined.push_back(concat(ArrayRef(parts).drop_front(first).take_front(*width), site.integer("axis", 0)));
    parts = joined;
  }
  return parts[0];
}

Terms splitAtMost(const Site &site, const Term &x, ArrayRef<int64_t> sizes, size_t width) {
  if (sizes.size() == 1)
    return {x};
  const size_t perGroup = (sizes.size() + width - 1) / width;
  Integers totals;
  for (size_t first = 0; first < sizes.size(); first += perGroup)
    totals.push_back(sumOf(sizes.drop_front(first).take_front(perGroup)));
  const Terms groups =
      site.resultsOf(ops::Split::build(site.rewriter, x.value(), x.axis(site.integer("axis", 0)), totals));
  Terms parts;
  for (auto [index, group] : llvm::enumerate(groups))
    parts.append(splitAtMost(site, group, sizes.drop_front(index * perGroup).take_front(perGroup), width));
  return parts;
}

Integers sizesOfParts(const Site &site) {
  const int64_t axis = site[0].axis(site.integer("axis", 0));
  return llvm::map_to_vector(llvm::seq(site.node.results().size()), [&](size_t index) {
    return requiredStatic(site.resultType(index).dim(axis).constant());
  });
}

Terms splitInSteps(const Site &site) {
  require(site.cause() == Refusal::Cause::Form);
  for (const size_t width : widthsOfSteps) {
    if (width >= site.node.results().size())
      continue;
    const size_t first = site.rewriter.createdNodes().size();
    Terms parts = splitAtMost(site, site[0], sizesOfParts(site), width);
    if (llvm::all_of(site.rewriter.createdNodes().drop_front(first),
                     [&](const Node *made) { return isTaken(site.term(made->result())); }))
      return parts;
  }
  decline();
}

Terms splitWithSizes(const Site &site) {
  require(!site[1] && !site.node.attribute("split"));
  const int64_t axis = site[0].axis(site.integer("axis", 0));
  return site.resultsOf(ops::Split::build(site.rewriter, site.node.operand(0), axis, sizesOfParts(site)));
}

Term sliceByGather(const Site &site) {
  Term x = site[0];
  const auto ranges = requiredStatic(site.rewriter.shapes().rangesOf(site.node), "its axes must be constant");
  for (auto [index, range] : llvm::enumerate(ranges)) {
    const auto axis = static_cast<int64_t>(index);
    if (range.step == 1 && provablyEqual(range.length, site[0].type().dim(axis)))
      continue;
    requireStatic(range.step != 0 && range.start.isConstant() && range.length.isConstant() &&
                  range.length.lowerBound() <= maxTableElements);
    x = x.gather(axis, llvm::map_to_vector(allAxes(range.length.lowerBound()), [&](int64_t step) {
                   return range.start.lowerBound() + step * range.step;
                 }));
  }
  return x;
}

// Where the bounds are computed, the positions are too.
Term sliceByRange(const Site &site) {
  require(site[1] && !ops::Slice::match(site.node));
  Term x = site[0];
  const int64_t count = site[1].staticLength(0);
  const Integers axes = site[3] ? site[3].integers("its axes") : allAxes(count);
  require(std::ssize(axes) == count &&
          (!site[4] || llvm::all_of(site[4].integers("its steps"), [](int64_t step) { return step == 1; })));
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const Term length = x.length(axis).asScalar(site.rewriter);
    auto boundIn = [&](const Term &bounds) {
      const Term written = bounds.pick(0, static_cast<int64_t>(index)).cast(ElementType::Int64);
      const Term counted = where(written < 0, written + length, written);
      return where(counted < 0, length.number(0), where(counted > length, length, counted));
    };
    x = x.gather(axis, op("Range", {boundIn(site[1]), boundIn(site[2]), length.number(1)}));
  }
  return x;
}

Term tileByExpand(const Site &site) {
  Term x = site[0];
  for (auto [index, count] : llvm::enumerate(site[1].integers("its repeats"))) {
    const auto axis = static_cast<int64_t>(index);
    if (count == 1)
      continue;
    Lengths lengths = x.lengths(), repeats(x.rank() + 1, 1);
    repeats[x.axis(axis)] = count;
    lengths[axis] = lengths[axis] * count;
    x = x.unsqueeze(axis).expand(repeats).reshape(lengths);
  }
  return x;
}

/// How often an Expand or a Tile repeats each axis of its result.
Integers repeatsOf(const Site &site) {
  if (site.is("Tile"))
    return site[1].integers("its repeats");
  const Type from = site[0].type(), to = site.resultType();
  requireStatic(from.hasRank() && to.hasRank(), "a rank is unknown");
  return llvm::map_to_vector(llvm::seq(-to.rank(), int64_t(0)), [&](int64_t axis) -> int64_t {
    const Dim before = -axis > from.rank() ? Dim(1) : from.dim(axis);
    return provablyEqual(before, to.dim(axis))
               ? 1
               : requiredStatic(before.is(1) ? to.dim(axis).constant() : std::nullopt);
  });
}

Term expandByTile(const Site &site) {
  const Integers repeats = repeatsOf(site);
  return op("Tile", {site[0].unsqueeze(allAxes(std::ssize(repeats) - site[0].rank())),
                     site.constant(Tensor::int64s(repeats))});
}

Term repeatByConcat(const Site &site) {
  const Integers repeats = repeatsOf(site);
  Term x = site[0].unsqueeze(allAxes(std::ssize(repeats) - site[0].rank()));
  for (auto [axis, count] : llvm::enumerate(repeats)) {
    require(count > 0 && count <= maxParts, "it repeats too often");
    x = concat(Terms(count, x), static_cast<int64_t>(axis));
  }
  return x;
}

Term expandByProduct(const Site &site) {
  const Integers repeats = repeatsOf(site);
  Term x = site[0].unsqueeze(allAxes(std::ssize(repeats) - site[0].rank()));
  for (auto [axis, count] : llvm::enumerate(repeats)) {
    require(count <= maxTableElements, "it repeats too often");
    Integers dims(repeats.size() - axis, 1);
    dims[0] = count;
    if (count != 1)
      x = x * x.numbers(dims, std::vector<double>(count, 1));
  }
  return x;
}

Term fillByExpand(const Site &site) {
  const Attribute *value = site.node.attribute("value");
  const Tensor fill = value ? value->tensors()[0] : Tensor::ofReals(ElementType::Float, {}, 0.0);
  require(fill.isReadable() && fill.numElements() == 1);
  return op("Expand", {site.constant(fill.reshaped({})), site[0]});
}

Term depthToSpace(const Site &site) {
  const Term x = site[0];
  const int64_t side = site.integer("blocksize", 0);
  require(side > 0 && x.rank() == 4 && x.staticLength(1) % (side * side) == 0);
  const Length batch = x.length(0), depth = x.staticLength(1) / (side * side), height = x.length(2),
               width = x.length(3);
  const Term blocks = site.text("mode", "DCR") == "DCR"
                          ? x.reshape({batch, side, side, depth, height, width}).transpose({0, 3, 4, 1, 5, 2})
                          : x.reshape({batch, depth, side, side, height, width}).transpose({0, 1, 4, 2, 5, 3});
  return blocks.reshape({batch, depth, height * side, width * side});
}

Term spaceToDepth(const Site &site) {
  const Term x = site[0];
  const int64_t side = site.integer("blocksize", 0);
  require(side > 0 && x.rank() == 4);
  auto inBlocks = [&](const Length &length) { return combine("Div", length, side, floorDiv(length.dim, side)); };
  const Length batch = x.length(0), depth = x.length(1), height = inBlocks(x.length(2)),
               width = inBlocks(x.length(3));
  const Integers perm = site.text("mode", "DCR") == "DCR" ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4};
  return x.reshape({batch, depth, height, side, width, side})
      .transpose(perm)
      .reshape({batch, depth * (side * side), height, width});
}

Integers padsOf(const Site &site) {
  return requiredStatic(
      requiredStatic(ops::Pad::match(site.node), "its amounts must be constant").pads(site[0].rank()),
      "its axes must be constant");
}

/// Cuts off what negative amounts remove, and sets those to 0.
Term cropped(Term x, Integers &pads) {
  const int64_t rank = x.rank();
  for (const int64_t axis : allAxes(rank)) {
    int64_t &before = pads[axis], &after = pads[axis + rank];
    require(-std::min<int64_t>(before, 0) - std::min<int64_t>(after, 0) <= x.type().dim(axis).upperBound(),
            "it cuts more than there is");
    x = x.slice(axis, std::max<int64_t>(-before, 0), after < 0 ? after : INT32_MAX);
    before = std::max<int64_t>(before, 0);
    after = std::max<int64_t>(after, 0);
  }
  return x;
}

Term plainPad(const Site &site) {
  Integers pads = padsOf(site);
  const Term x = cropped(site[0], pads);
  require(site[1] && (site[3] || x.value() != site.node.operand(0)));
  return site.same({x, site.constant(Tensor::int64s(pads)), site[2]})[0];
}

/// What a Pad puts before an axis, or after it.
Term marginOf(const Site &site, const Term &x, int64_t axis, int64_t width, bool isBefore) {
  const StringRef mode = site.text("mode", "constant");
  Lengths lengths = x.lengths();
  const Dim length = std::exchange(lengths[axis], width).dim;
  if (mode == "constant")
    return (site[2] ? site[2].reshape({}) : x.number(site.number("value", 0))).expand(lengths);
  if (mode == "edge")
    return (isBefore ? x.slice(axis, 0, 1) : x.slice(axis, -1)).expand(lengths);
  if (mode == "wrap") {
    requireStatic(length.lowerBound() >= width, "a length is dynamic, or shorter than the padding");
    return isBefore ? x.slice(axis, -width) : x.slice(axis, 0, width);
  }
  require(mode == "reflect" && length.upperBound() > width, "the padding is wider than what it reflects");
  const int64_t first = isBefore ? width : length.constant().value_or(0) - 2;
  return x.gather(axis, llvm::map_to_vector(allAxes(width), [&](int64_t step) { return first - step; }));
}

Term padByConcat(const Site &site) {
  Integers pads = padsOf(site);
  Term x = cropped(site[0], pads);
  for (const int64_t axis : allAxes(x.rank())) {
    const int64_t before = pads[axis], after = pads[axis + x.rank()];
    require(std::max(before, after) <= maxTableElements);
    Terms parts = {x};
    if (before > 0)
      parts.insert(parts.begin(), marginOf(site, x, axis, before, true));
    if (after > 0)
      parts.push_back(marginOf(site, x, axis, after, false));
    x = concat(parts, axis);
  }
  return x;
}

/// For each element of the last two axes, its column less its row.
Term diagonalsOf(const Term &x) {
  return positions(x.rewriter(), x.length(-1)) - positions(x.rewriter(), x.length(-2)).unsqueeze(1);
}

Term triangleByWhere(const Site &site) {
  const Term x = site[0], diagonals = diagonalsOf(x), last = site[1] ? site[1].reshape({}) : diagonals.number(0);
  return where(site.integer("upper", 1) != 0 ? diagonals < last : diagonals > last, x.number(0), x);
}

Term eyeByEqual(const Site &site) {
  const Term diagonals = diagonalsOf(site[0]);
  return op("Equal", {diagonals, diagonals.number(static_cast<double>(site.integer("k", 0)))})
      .cast(site.resultType().elementType());
}

Term sizeByShape(const Site &site) { return productOf(site[0].lengths()).asScalar(site.rewriter); }

} // namespace

Lowerings layoutLowerings() {
  return {
      lowering("by-reshape", "Flatten, Squeeze and Unsqueeze -> Reshape", "Flatten Squeeze Unsqueeze", byReshape)
          .markAsFormula(),
      lowering("split-with-sizes", "Give a Split the sizes of its parts", "Split", splitWithSizes),
      lowering("split-in-steps", "A wide Split -> several narrow ones", "Split", splitInSteps),
      lowering("concat-in-steps", "A wide Concat -> several narrow ones", "Concat", concatInSteps),
      lowering("split-by-slices", "Split -> Slices", "Split", splitBySlices),
      lowering("slice-by-gather", "Slice -> Gather", "Slice", sliceByGather),
      lowering("slice-by-range", "Slice with computed bounds -> Gather of a Range", "Slice", sliceByRange),
      lowering("tile-by-expand", "Tile -> Expand and Reshape", "Tile", tileByExpand),
      lowering("expand-by-tile", "Expand -> Tile", "Expand", expandByTile),
      lowering("expand-by-product", "Expand -> Mul by ones", "Expand", expandByProduct),
      lowering("repeat-by-concat", "Tile and Expand -> Concat", "Tile Expand", repeatByConcat),
      lowering("fill-by-expand", "ConstantOfShape -> Expand", "ConstantOfShape", fillByExpand),
      lowering("lower-depth-to-space", "DepthToSpace -> Reshape and Transpose", "DepthToSpace", depthToSpace),
      lowering("lower-space-to-depth", "SpaceToDepth -> Reshape and Transpose", "SpaceToDepth", spaceToDepth),
      lowering("plain-pad", "Take negative amounts and the list of axes off a Pad", "Pad", plainPad),
      lowering("pad-by-concat", "Pad in any mode -> Concat", "Pad", padByConcat),
      lowering("triangle-by-where", "Trilu -> Where", "Trilu com.microsoft.Trilu", triangleByWhere),
      lowering("eye-by-equal", "EyeLike -> Equal", "EyeLike", eyeByEqual),
      lowering("size-by-shape", "Size -> Shape", "Size", sizeByShape),
  };
}

} // namespace onnxopt::lowerings
