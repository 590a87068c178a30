// Gathers and scatters, in terms of simpler ones or of Slice and Concat.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

bool takesTuples(const Site &site) { return site.node.opType().ends_with("ND"); }

/// The axes of the data that one index, or one tuple of indices, addresses.
Integers indexedAxes(const Site &site) {
  if (!takesTuples(site))
    return {site[0].axis(site.integer("axis", 0))};
  const int64_t first = site.integer("batch_dims", 0), count = site[1].staticLength(-1);
  require(first >= 0 && count > 0 && first + count <= site[0].rank(), "its indices do not fit its data");
  return llvm::to_vector(llvm::seq(first, first + count));
}

/// The indices, with the negative ones counted from the front.
Term forwardIndices(const Site &site) {
  const Term indices = site[1];
  if (Intervals(site.rewriter.shapes()).of(indices.value()).low >= 0)
    return indices;
  const Lengths lengths =
      llvm::map_to_vector<4>(indexedAxes(site), [&](int64_t axis) { return site[0].length(axis); });
  const Term wrap = takesTuples(site) ? vectorOf(site.rewriter, lengths) : lengths[0].asScalar(site.rewriter);
  return indices + (indices < 0).cast(indices.element()) * wrap.cast(indices.element());
}

/// The same for constant indices into static axes, which must be in range.
Integers constantIndices(const Site &site) {
  const Integers axes = indexedAxes(site);
  const Integers lengths = llvm::map_to_vector(axes, [&](int64_t axis) { return site[0].staticLength(axis); });
  Integers indices = site[1].integers("its indices");
  require(!indices.empty(), "it has no indices");
  for (auto [position, index] : llvm::enumerate(indices))
    index = required(normalizeAxis(index, lengths[position % lengths.size()]), "an index is out of range");
  return indices;
}

Term countFromTheFront(const Site &site) {
  require(site[1].tensor() && llvm::any_of(site[1].tensor().integers(), [](int64_t index) { return index < 0; }));
  Terms operands = site.operands();
  operands[1] = site.constant(Tensor::ofIntegers(site[1].element(), site[1].staticShape(), constantIndices(site)));
  return site.same(operands)[0];
}

// Labels that are 0, 1, 2...
Term gatherFromPositions(const Site &site) {
  const Tensor table = site[0].tensor();
  require(table && table.rank() == 1 && isInteger(table.elementType()) &&
          llvm::equal(table.integers(), allAxes(table.dims()[0])));
  return forwardIndices(site).cast(table.elementType());
}

Term gatherInHalves(const Site &site) {
  require(site.cause() == Refusal::Cause::Form && site[1].tensor() && site[1].rank() == 1 &&
          site[1].staticLength(0) > 1);
  const int64_t axis = indexedAxes(site)[0], half = site[1].staticLength(0) / 2;
  return concat({site[0].gather(axis, site[1].slice(0, 0, half)), site[0].gather(axis, site[1].slice(0, half))},
                axis);
}

Term gatherBySlices(const Site &site) {
  constexpr size_t maxRuns = 256;
  const int64_t axis = indexedAxes(site)[0];
  const Integers indices = constantIndices(site);
  Terms runs;
  for (size_t first = 0, end = 1; first < indices.size(); first = end++) {
    while (end < indices.size() && indices[end] == indices[end - 1] + 1)
      ++end;
    runs.push_back(site[0].slice(axis, indices[first], indices[end - 1] + 1));
    require(runs.size() <= maxRuns, "its indices are too scattered");
  }
  return concat(runs, axis).reshape(gatheredLengths(site[0], axis, site[1]));
}

/// The data of a GatherND or a ScatterND as rows, and for each tuple of indices the number of its row.
struct Rows {
  explicit Rows(const Site &site) {
    const Integers axes = indexedAxes(site);
    const Lengths lengths = site[0].lengths();
    const Term tuples = forwardIndices(site);
    for (const int64_t axis : allAxes(axes.back() + 1)) {
      const Term index = axis < axes.front()
                             ? positions(site.rewriter, lengths[axis]).withTrailingAxes(tuples.rank() - 1 - axis)
                             : tuples.pick(-1, axis - axes.front());
      numbers = numbers ? numbers * lengths[axis].asScalar(site.rewriter) + index : index;
    }
    rowShape.assign(lengths.begin() + axes.back() + 1, lengths.end());
    count = productOf(ArrayRef(lengths).take_front(axes.back() + 1));
  }

  Term numbers;
  Length count = 0;
  Lengths rowShape;
};

Term gatherRows(const Site &site) {
  const Rows rows(site);
  Lengths lengths = rows.rowShape;
  lengths.insert(lengths.begin(), rows.count);
  return site[0].reshape(lengths).gather(0, rows.numbers);
}

/// For each index of a GatherElements or a ScatterElements, the position of its element in the flat data.
Term flatPositions(const Site &site) {
  const int64_t indexed = indexedAxes(site)[0], rank = site[0].rank();
  Term position;
  for (const int64_t axis : allAxes(rank)) {
    const Term index = axis == indexed
                           ? forwardIndices(site).cast(ElementType::Int64)
                           : positions(site.rewriter, site[1].length(axis)).withTrailingAxes(rank - axis);
    position = position ? position * site[0].length(axis).asScalar(site.rewriter) + index : index;
  }
  return position;
}

Term gatherFlat(const Site &site) { return site[0].flat().gather(0, flatPositions(site)); }

/// What a scatter leaves where its updates land.
Term combined(const Site &site, const Term &old, const Term &updates) {
  const StringRef reduction = site.text("reduction", "none");
  for (StringRef opType : {"Add", "Mul", "Max", "Min"})
    if (reduction.equals_insensitive(opType))
      return op(opType, {old, updates});
  require(reduction == "none", "there is no formula for the reduction " + quote(reduction));
  return updates;
}

/// Writes `updates` into the box of `x` that starts at `corner` and has their lengths, from `axis` on.
Term withBox(const Site &site, const Term &x, const Term &updates, ArrayRef<int64_t> corner, int64_t axis) {
  if (axis == std::ssize(corner))
    return combined(site, x, updates);
  const int64_t start = corner[axis], end = start + updates.staticLength(axis);
  Terms parts = {withBox(site, x.slice(axis, start, end), updates, corner, axis + 1)};
  if (start > 0)
    parts.insert(parts.begin(), x.slice(axis, 0, start));
  if (end < x.staticLength(axis))
    parts.push_back(x.slice(axis, end));
  return concat(parts, axis);
}

// An assignment to a slice lists every position of a box, in order.
Term scatterByConcat(const Site &site) {
  const Integers indices = constantIndices(site);
  const size_t depth = indexedAxes(site).size();
  const ArrayRef<int64_t> corner = ArrayRef(indices).take_front(depth), last = ArrayRef(indices).take_back(depth);
  Integers expected(corner);
  for (ArrayRef<int64_t> rest = indices; !rest.empty(); rest = rest.drop_front(depth)) {
    require(rest.take_front(depth) == ArrayRef(expected));
    size_t axis = depth - 1;
    for (; axis > 0 && expected[axis] >= last[axis]; --axis)
      expected[axis] = corner[axis];
    ++expected[axis];
  }
  Lengths box = site[0].lengths();
  for (size_t axis = 0; axis < depth; ++axis)
    box[axis] = last[axis] - corner[axis] + 1;
  require(productOf(ArrayRef(box).take_front(depth)).dim.is(static_cast<int64_t>(indices.size() / depth)));
  return withBox(site, site[0], site[2].reshape(box), corner, 0);
}

/// The row of the data on which each row of the updates lands, and the shape of a row.
std::pair<Integers, Lengths> destinationsOf(const Site &site) {
  const Integers indices = constantIndices(site), axes = indexedAxes(site);
  Integers rows;
  if (takesTuples(site)) {
    for (auto [position, index] : llvm::enumerate(indices)) {
      const auto axis = static_cast<int64_t>(position % axes.size());
      if (axis == 0)
        rows.push_back(0);
      rows.back() = rows.back() * site[0].staticLength(axis) + index;
    }
    return {rows, Lengths(ArrayRef(site[0].lengths()).drop_front(axes.size()))};
  }
  const Integers shape = site[1].staticShape(), whole = site[0].staticShape();
  require(shape.size() == whole.size(), "its indices do not fit its data");
  for (auto [position, index] : llvm::enumerate(indices)) {
    int64_t row = 0, stride = 1;
    for (int64_t axis = std::ssize(shape), rest = static_cast<int64_t>(position); axis-- > 0; rest /= shape[axis]) {
      require(axis == axes[0] || shape[axis] <= whole[axis], "its indices do not fit its data");
      row += stride * (axis == axes[0] ? index : rest % shape[axis]);
      stride *= whole[axis];
    }
    rows.push_back(row);
  }
  return {rows, {}};
}

// With constant indices, each row of the result is a known row of the data or of the updates. Where several updates
// are combined with one row, each round takes one of them.
Term scatterByGather(const Site &site) {
  constexpr size_t maxRounds = 16;
  const Lengths lengths = site[0].lengths();
  auto [destinations, shape] = destinationsOf(site);
  const int64_t count = requiredStatic(productOf(ArrayRef(lengths).drop_back(shape.size())).dim.constant());
  require(count <= maxTableElements, "its data has too many rows");
  shape.insert(shape.begin(), count);
  Term rows = site[0].reshape(shape);
  shape[0] = std::ssize(destinations);
  const Term updates = site[2].reshape(shape);
  const bool overwrites = site.text("reduction", "none") == "none";
  Integers waiting = allAxes(std::ssize(destinations));
  for (size_t round = 0; !waiting.empty(); ++round) {
    require(round < maxRounds, "too many updates land in one place");
    Integers sources = allAxes(count), taken, later;
    for (const int64_t update : waiting) {
      if (!overwrites && sources[destinations[update]] >= count) {
        later.push_back(update);
        continue;
      }
      sources[destinations[update]] = count + std::ssize(taken);
      taken.push_back(update);
    }
    const Term old = rows.gather(0, matchers::permuted(destinations, taken));
    const Term fresh = taken.size() == destinations.size() ? updates : updates.gather(0, taken);
    rows = concat({rows, combined(site, old, fresh)}, 0).gather(0, sources);
    waiting = later;
  }
  return rows.reshape(lengths);
}

Term scatterElementsOfRows(const Site &site) {
  const Rows rows(site);
  const Length width = productOf(rows.rowShape), count = productOf(rows.numbers.lengths());
  const Term indices = rows.numbers.reshape({count, 1}).expand({count, width});
  const Term result =
      op("ScatterElements", {site[0].reshape({rows.count, width}), indices, site[2].reshape({count, width})},
         site.attributes({"reduction"}));
  return result.reshape(site[0].lengths());
}

// Each row of the data takes the sum of the updates that name it.
Term scatterByReduction(const Site &site) {
  constexpr int64_t maxPairs = 1 << 22;
  require(site.text("reduction", "none") == "add");
  const Rows rows(site);
  const Length width = productOf(rows.rowShape), count = productOf(rows.numbers.lengths());
  requireStatic((count.dim * rows.count.dim * width.dim).upperBound() <= maxPairs,
                "a length is dynamic, or it has too many updates");
  const Term lands =
      op("Equal", {rows.numbers.reshape({count, 1}), positions(site.rewriter, rows.count)}).unsqueeze(2);
  return site[0] + where(lands, site[2].reshape({count, 1, width}), site[2].number(0))
                       .reduce("ReduceSum", 0, false)
                       .reshape(site[0].lengths());
}

Term scatterFlat(const Site &site) {
  return op("ScatterND", {site[0].flat(), flatPositions(site).flat().unsqueeze(1), site[2].flat()},
            site.attributes({"reduction"}))
      .reshape(site[0].lengths());
}

Term oneHotByEqual(const Site &site) {
  const Term indices = site[0].cast(ElementType::Int64), values = site[2];
  const int64_t rank = indices.rank() + 1,
                axis = required(normalizeAxis(site.integer("axis", -1), rank), "an axis is out of range");
  const Length depth(site.resultType().dim(axis), [&] { return site[1].cast(ElementType::Int64).reshape({1}); });
  const Term forward = indices + (indices < 0).cast(ElementType::Int64) * depth.asScalar(site.rewriter);
  const Term isHot =
      op("Equal", {forward.unsqueeze(axis), positions(site.rewriter, depth).withTrailingAxes(rank - axis)});
  if (values.tensor() && values.tensor().isNumeric() && values.tensor().reals() == std::vector<double>{0, 1})
    return isHot.cast(values.element());
  return where(isHot, values.pick(0, 1), values.pick(0, 0));
}

Term compressByGather(const Site &site) {
  const Term x = site.node.attribute("axis") ? site[0] : site[0].flat();
  if (!site[1].tensor())
    return x.gather(site.integer("axis", 0), op("NonZero", site[1]).squeeze(0));
  const Integers flags = site[1].integers("its condition");
  return x.gather(site.integer("axis", 0),
                  filterToVector(allAxes(std::ssize(flags)), [&](int64_t index) { return flags[index] != 0; }));
}

Term reverseByGather(const Site &site) {
  const Term x = site[0].moveAxis(site.integer("batch_axis", 1), 0);
  const Term steps = positions(site.rewriter, x.length(1)), ends = site[1].unsqueeze(1);
  const Term sources = where(steps < ends, ends - 1 - steps, steps);
  const Term starts = (positions(site.rewriter, x.length(0)) * x.length(1).asScalar(site.rewriter)).unsqueeze(1);
  Lengths rows = x.lengths();
  rows.erase(rows.begin());
  rows[0] = x.length(0) * x.length(1);
  return x.reshape(rows).gather(0, starts + sources).moveAxis(0, site.integer("batch_axis", 1));
}

} // namespace

Lowerings indexingLowerings() {
  return {
      lowering("count-from-the-front", "Replace negative constant indices",
               "Gather GatherElements GatherND ScatterElements ScatterND", countFromTheFront),
      lowering("gather-from-positions", "Gather from 0, 1, 2... -> its indices", "Gather", gatherFromPositions),
      lowering("gather-in-halves", "Gather -> two Gathers and a Concat", "Gather", gatherInHalves),
      lowering("gather-by-slices", "Gather with constant indices -> Slices and a Concat", "Gather", gatherBySlices),
      lowering("gather-nd-by-gather", "GatherND -> Gather", "GatherND", gatherRows),
      lowering("gather-elements-by-gather", "GatherElements -> Gather", "GatherElements", gatherFlat),
      lowering("scatter-by-concat", "ScatterND into a constant box -> Slices and Concats", "ScatterND",
               scatterByConcat),
      lowering("scatter-by-gather", "A scatter with constant indices -> Concat and Gather",
               "Scatter ScatterElements ScatterND", scatterByGather),
      lowering("scatter-nd-by-elements", "ScatterND -> ScatterElements", "ScatterND", scatterElementsOfRows),
      lowering("scatter-by-reduction", "A small ScatterND that adds -> Where and ReduceSum", "ScatterND",
               scatterByReduction),
      lowering("scatter-elements-by-nd", "ScatterElements -> ScatterND", "ScatterElements", scatterFlat),
      lowering("one-hot-by-equal", "OneHot -> Equal", "OneHot", oneHotByEqual),
      lowering("compress-by-gather", "Compress -> Gather", "Compress", compressByGather),
      lowering("reverse-by-gather", "ReverseSequence -> Gather", "ReverseSequence", reverseByGather),
  };
}

} // namespace onnxopt::lowerings
