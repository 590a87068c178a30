// Operators that pick, cut and join.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

/// A Slice's bound counted from the front, not clamped yet. Exporters write "the end" as any huge number.
Dim fromFront(const Dim &bound, const Dim &length) {
  if (bound.isConstant() && bound.lowerBound() >= std::max(Dim::maxLength, length.lowerBound()))
    return length;
  if (bound.isConstant() && bound.lowerBound() <= -Dim::maxLength && bound.lowerBound() < -length.lowerBound())
    return -1;
  if (provablyAtMost(0, bound))
    return bound;
  return provablyAtMost(bound, -1) ? bound + length : Dim();
}

SliceRange resolve(const Dim &start, const Dim &end, const Dim &stride, const Dim &length) {
  const int64_t step = stride.constant().value_or(0);
  const Dim first = fromFront(start, length), last = fromFront(end, length);
  if (step > 0)
    return {minOf(maxOf(first, 0), length), ceilDiv(maxOf(minOf(last, length) - maxOf(first, 0), 0), step), step};
  // ONNX Runtime reads a huge end as "to the front" when stepping back; the specification does not.
  if (step == 0 || end.lowerBound() >= Dim::maxLength)
    return {{}, {}, step};
  const Dim from = minOf(maxOf(first, 0), length - 1);
  return {from, ceilDiv(maxOf(from - maxOf(last, -1), 0), 0 - stride), step};
}

void inferSlice(Inference &in) {
  const Type &data = in.type(0);
  const auto ranges = sliceRanges(in.node(), data, [&](size_t operand) { return in.contents(operand); });
  if (!ranges)
    return setShape(in, data.hasRank() ? std::optional(Shape(data.rank())) : std::nullopt);
  const auto shape = llvm::map_to_vector(*ranges, [](const SliceRange &range) { return range.length; });
  setShapeAndContents(in, shape, [&](ArrayRef<int64_t> index) {
    Shape source;
    for (auto [range, position] : llvm::zip(*ranges, index))
      source.push_back(range.start + Dim(range.step) * position);
    const auto numbers = constants(source);
    return numbers ? elementAt(in, 0, *numbers) : Dim();
  });
}

void inferGather(Inference &in) {
  const Type &data = in.type(0), &indices = in.type(1);
  const auto axis = axisOf(in, 0);
  if (!axis || !indices.hasRank())
    return setShape(in, std::nullopt);
  // Runtimes do not look at the indices when there is nothing to copy.
  Shape others(data.shape());
  others.erase(others.begin() + *axis);
  if (const Shape *positions = in.contents(1); positions && product(others).lowerBound() > 0)
    for (const Dim &position : *positions)
      if (auto number = position.constant(); number && *number > INT32_MIN && *number < INT32_MAX)
        in.requireAtLeast(data.dim(*axis), *number < 0 ? -*number : *number + 1);
  Shape shape = others;
  shape.insert(shape.begin() + *axis, indices.shape().begin(), indices.shape().end());
  setShapeAndContents(in, shape, [&](ArrayRef<int64_t> index) {
    const auto written = elementAt(in, 1, index.slice(*axis, indices.rank())).constant();
    const auto position = written ? normalizeAxis(*written, data.dim(*axis).lowerBound()) : std::nullopt;
    if (!position)
      return Dim();
    Integers source(index.take_front(*axis));
    source.push_back(*position);
    llvm::append_range(source, index.drop_front(*axis + indices.rank()));
    return elementAt(in, 0, source);
  });
}

void inferGatherND(Inference &in) {
  const Type &data = in.type(0), &indices = in.type(1);
  const int64_t batch = in.node().intAttribute("batch_dims", 0), depth = indices.dim(-1).constant().value_or(-1);
  if (depth < 0 || batch < 0 || batch > data.rank() || depth > data.rank() - batch)
    return setShape(in, std::nullopt);
  Shape shape(indices.shape().drop_back());
  llvm::append_range(shape, data.shape().drop_front(batch + depth));
  setShape(in, shape);
}

/// The length of another axis than the joined one. The specification wants it equal in all operands, but ONNX
/// Runtime ignores an operand that is empty, as a cache is at first. So only operands that add something can be
/// relied on.
Dim sharedLength(Inference &in, int64_t axis, int64_t joinedAxis) {
  std::optional<Dim> length;
  bool areAllEqual = true;
  for (size_t operand = 0; operand < in.node().operands().size(); ++operand) {
    const Type &type = in.type(operand);
    areAllEqual &= provablyEqual(type.dim(axis), in.type(0).dim(axis));
    if (type.dim(joinedAxis).lowerBound() > 0)
      length = length ? in.requireEqual(*length, type.dim(axis)) : type.dim(axis);
  }
  return length.value_or(areAllEqual ? in.type(0).dim(axis) : Dim());
}

void inferConcat(Inference &in) {
  const size_t count = in.node().operands().size();
  size_t ranked = 0;
  while (ranked + 1 < count && !in.type(ranked).hasRank())
    ++ranked;
  const Type &reference = in.type(ranked);
  const auto axis = normalizeAxis(in.node().intAttribute("axis", 0), reference.rank());
  setShape(in, std::nullopt);
  if (!axis)
    return;
  Shape shape(reference.shape());
  shape[*axis] = 0;
  bool anyContents = false;
  for (size_t i = 0; i < count; ++i) {
    const Type &type = in.type(i);
    if (type.hasRank() && type.rank() != reference.rank())
      return in.contradict(reference.str() + " and " + type.str() + " differ in rank");
    // ONNX Runtime lets an empty operand have any other dims.
    if (type.numElements().is(0) && !type.dim(*axis).is(0))
      return;
    shape[*axis] = shape[*axis] + type.dim(*axis);
    anyContents |= in.contents(i) != nullptr;
  }
  for (int64_t other = 0; other < reference.rank(); ++other)
    if (other != *axis)
      shape[other] = sharedLength(in, other, *axis);
  in.setType(0, reference.withShape(shape));
  auto element = [&](ArrayRef<int64_t> index) {
    Integers source(index);
    size_t operand = 0;
    while (operand + 1 < count && source[*axis] >= in.type(operand).dim(*axis).lowerBound())
      source[*axis] -= in.type(operand++).dim(*axis).lowerBound();
    return elementAt(in, operand, source);
  };
  if (auto contents = anyContents ? tabulate(shape, element) : std::nullopt)
    in.setContents(0, *contents);
}

void inferSplit(Inference &in) {
  const Type &data = in.type(0);
  const auto count = static_cast<int64_t>(in.node().results().size());
  const auto axis = axisOf(in, 0);
  Shape sizes = listOf(in, "split", 1).value_or(Shape(count));
  if (axis && sizes.empty()) {
    const Dim length = data.dim(*axis);
    const bool uneven = in.node().attribute("num_outputs") != nullptr;
    sizes.assign(count, uneven ? ceilDiv(length, count) : floorDiv(length, count));
    if (uneven)
      sizes.back() = length - sizes[0] * (count - 1);
  }
  if (axis && std::cmp_not_equal(sizes.size(), count))
    return in.contradict("the sizes do not match the number of results");
  Dim offset = 0;
  for (int64_t i = 0; i < count; ++i) {
    in.setType(i, Type::tensor(data.elementType()));
    if (!axis)
      continue;
    Shape shape(data.shape());
    shape[*axis] = sizes[i];
    in.setType(i, data.withShape(shape));
    auto element = [&](ArrayRef<int64_t> index) {
      Integers source(index);
      source[*axis] += offset.lowerBound();
      return elementAt(in, 0, source);
    };
    if (auto contents = in.contents(0) && offset.isConstant() ? tabulate(shape, element) : std::nullopt)
      in.setContents(i, *contents);
    offset = offset + sizes[i];
  }
  if (axis)
    in.requireEqual(offset, data.dim(*axis));
}

void inferTopK(Inference &in) {
  const auto axis = axisOf(in, -1);
  const auto k = listOf(in, "k", 1);
  Type type = Type::tensor(in.type(0).elementType());
  if (axis) {
    Shape shape(in.type(0).shape());
    shape[*axis] = k && k->size() == 1 ? k->front() : Dim();
    type = type.withShape(shape);
  }
  in.setType(0, type);
  in.setType(1, type.withElementType(ElementType::Int64));
}

void inferOneHot(Inference &in) {
  const Type &indices = in.type(0);
  const auto axis =
      indices.hasRank() ? normalizeAxis(in.node().intAttribute("axis", -1), indices.rank() + 1) : std::nullopt;
  if (!axis)
    return;
  Shape shape(indices.shape());
  shape.insert(shape.begin() + *axis, scalarOf(in, 1));
  in.setType(0, Type::tensor(in.type(2).elementType(), shape));
}

void inferCompress(Inference &in) {
  if (!in.node().attribute("axis"))
    return setShape(in, Shape(1));
  if (const auto axis = axisOf(in, 0)) {
    Shape shape(in.type(0).shape());
    shape[*axis] = {};
    setShape(in, shape);
  }
}

} // namespace

std::optional<SmallVector<SliceRange, 4>> sliceRanges(const Node &slice, const Type &data,
                                                      function_ref<const Shape *(size_t)> contents) {
  // Nothing for an operand that we cannot read; empty for one that is absent.
  auto list = [&](StringRef attribute, size_t operand) -> std::optional<Shape> {
    if (!slice.operand(operand))
      return llvm::to_vector_of<Dim, 4>(slice.intsAttribute(attribute));
    return contents(operand) ? std::optional(*contents(operand)) : std::nullopt;
  };
  const auto starts = list("starts", 1), ends = list("ends", 2), written = list("axes", 3), steps = list("", 4);
  auto axes = written ? constants(*written) : std::nullopt;
  if (axes && axes->empty())
    axes = starts ? std::optional(allAxes(std::ssize(*starts))) : std::nullopt;
  axes = axes && data.hasRank() ? normalizeAxes(*axes, data.rank()) : std::nullopt;
  if (!axes)
    return std::nullopt;
  SmallVector<SliceRange, 4> ranges;
  for (const Dim &dim : data.shape())
    ranges.push_back({0, dim, 1});
  auto entry = [&](const std::optional<Shape> &from, size_t i) {
    return from && from->size() == axes->size() ? (*from)[i] : Dim();
  };
  for (auto [i, axis] : llvm::enumerate(*axes))
    ranges[axis] =
        resolve(entry(starts, i), entry(ends, i), slice.operand(4) ? entry(steps, i) : Dim(1), data.dim(axis));
  return ranges;
}

void addIndexingRules(RuleTable &table) {
  table["Slice"] = inferSlice;
  table["Gather"] = inferGather;
  table["GatherND"] = inferGatherND;
  table["Concat"] = inferConcat;
  table["Split"] = inferSplit;
  table["TopK"] = inferTopK;
  table["OneHot"] = inferOneHot;
  table["Compress"] = inferCompress;
  table["NonMaxSuppression"] = [](Inference &in) { in.setType(0, Type::tensor(ElementType::Int64, {Dim(), 3})); };
  table["GatherElements"] = [](Inference &in) {
    in.setType(0, in.type(1).withElementType(in.type(0).elementType()));
  };
  table["NonZero"] = [](Inference &in) {
    in.setType(0,
               Type::tensor(ElementType::Int64, {in.type(0).rank() > 0 ? Dim(in.type(0).rank()) : Dim(), Dim()}));
  };
  // The elements of a sequence need not be alike, whatever its type says.
  table["SequenceAt"] = [](Inference &in) { in.setType(0, in.type(0).inner().withoutShape()); };
}

} // namespace onnxopt
