// Operators that read shapes, or give the same elements another shape.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

void setReshaped(Inference &in, ArrayRef<Dim> shape) {
  setShape(in, shape);
  if (const Shape *contents = in.contents(0))
    in.setContents(0, *contents);
}

void inferIdentity(Inference &in) {
  in.setType(0, in.type(0));
  if (const Shape *contents = in.contents(0))
    in.setContents(0, *contents);
}

void inferShape(Inference &in) {
  const int64_t rank = in.type(0).rank();
  if (rank < 0)
    return in.setType(0, Type::tensor(ElementType::Int64, Dim()));
  auto bound = [&](StringRef name, int64_t fallback) {
    const int64_t axis = in.node().intAttribute(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0), length = std::max<int64_t>(bound("end", rank) - start, 0);
  in.setType(0, Type::tensor(ElementType::Int64, Dim(length)));
  in.setContents(0, in.type(0).shape().slice(start, length));
}

void inferSize(Inference &in) {
  in.setType(0, Type::tensor(ElementType::Int64, {}));
  in.setContents(0, in.type(0).numElements());
}

/// Removes the factors that both sides have, where they cannot be zero or `evenZero` allows it.
void cancel(Shape &a, Shape &b, bool evenZero) {
  llvm::erase_if(a, [&](const Dim &dim) {
    auto *twin = llvm::find_if(b, [&](const Dim &other) { return provablyEqual(dim, other); });
    if (twin == b.end() || (!evenZero && dim.lowerBound() < 1))
      return false;
    b.erase(twin);
    return true;
  });
}

/// What an entry of a Reshape's target other than -1 comes to. Without allowzero, 0 copies the operand's dim.
Dim resolveEntry(Inference &in, ArrayRef<Dim> target, size_t index) {
  const Dim &entry = target[index];
  const Type &data = in.type(0);
  if (!provablyAtMost(0, entry))
    return {};
  if (entry.lowerBound() > 0 || in.node().intAttribute("allowzero", 0) != 0)
    return entry;
  if (data.hasRank() && index >= data.shape().size()) {
    in.requireAtLeast(entry, 1);
    return entry;
  }
  const Dim copied = data.dim(static_cast<int64_t>(index));
  if (entry.is(0) || zeroImplies(entry, copied))
    return entry.is(0) ? copied : entry;
  // If the entry is 0 the operand is empty. A copied dim that is not 0 then fails, unless another entry is 0 too.
  const bool othersPositive = llvm::all_of(llvm::enumerate(target), [&](const auto &other) {
    return other.index() == index || other.value().lowerBound() > 0;
  });
  return othersPositive && zeroImplies(entry, data.numElements()) ? entry : Dim();
}

void inferReshape(Inference &in) {
  const auto target = listOf(in, "shape", 1);
  if (!target)
    return setShape(in, std::nullopt);
  Shape shape, given, source(in.type(0).shape());
  std::optional<size_t> open;
  for (auto [index, entry] : llvm::enumerate(*target)) {
    if (entry.upperBound() < -1 || (entry.is(-1) && open))
      return in.contradict("the target shape is invalid");
    open = entry.is(-1) ? index : open;
    shape.push_back(resolveEntry(in, *target, index));
    if (!entry.is(-1))
      given.push_back(shape.back());
  }
  // Beside a 0, the length that -1 stands for would be undetermined.
  if (open)
    for (const Dim &dim : given)
      in.requireAtLeast(dim, 1);
  // One entry that we cannot read is whatever the others leave, if they are not 0.
  auto isUnknown = [](const Dim &dim) { return !dim.isKnown(); };
  if (!open && llvm::count_if(given, isUnknown) == 1 &&
      llvm::all_of(given, [&](const Dim &dim) { return isUnknown(dim) || dim.lowerBound() > 0; })) {
    open = llvm::find_if(shape, isUnknown) - shape.begin();
    llvm::erase_if(given, isUnknown);
  }
  if (in.type(0).hasRank()) {
    cancel(source, given, open.has_value());
    const Dim have = product(source), want = product(given);
    if (have.isConstant() && want.isConstant() &&
        !(open ? exactDiv(have, want).isKnown() : provablyEqual(have, want)))
      return in.contradict(in.type(0).str() + " cannot be reshaped to " + in.type(0).withShape(*target).str());
    if (open)
      shape[*open] = floorDiv(have, want);
    else
      in.requireEqual(have, want);
  }
  setReshaped(in, shape);
}

void inferFlatten(Inference &in) {
  const Type &data = in.type(0);
  int64_t axis = in.node().intAttribute("axis", 1);
  if (!data.hasRank())
    return setShape(in, Shape{axis == 0 ? Dim(1) : Dim(), Dim()});
  axis += axis < 0 ? data.rank() : 0;
  if (axis < 0 || axis > data.rank())
    return in.contradict("the axis is out of range");
  setReshaped(in, {product(data.shape().take_front(axis)), product(data.shape().drop_front(axis))});
}

void inferSqueeze(Inference &in) {
  const Type &data = in.type(0);
  const auto written = constantListOf(in, "axes", 1);
  const auto axes = written ? normalizeAxes(*written, data.rank()) : std::nullopt;
  setShape(in, std::nullopt);
  // Runtimes disagree on whether an empty list means "all" or "none".
  if (!axes || !data.hasRank() || (axes->empty() && (in.node().operand(1) || in.node().attribute("axes"))))
    return;
  Shape shape;
  for (auto [axis, dim] : llvm::enumerate(data.shape())) {
    if (axes->empty() && !dim.is(1) && !provablyDifferent(dim, 1))
      return;
    if (axes->empty() ? dim.is(1) : llvm::is_contained(*axes, static_cast<int64_t>(axis)))
      in.requireEqual(dim, 1);
    else
      shape.push_back(dim);
  }
  setReshaped(in, shape);
}

void inferUnsqueeze(Inference &in) {
  auto axes = in.type(0).hasRank() ? constantListOf(in, "axes", 1) : std::nullopt;
  axes = axes ? normalizeAxes(*axes, in.type(0).rank() + static_cast<int64_t>(axes->size())) : std::nullopt;
  if (!axes)
    return setShape(in, std::nullopt);
  llvm::sort(*axes);
  Shape shape(in.type(0).shape());
  for (int64_t axis : *axes)
    shape.insert(shape.begin() + axis, 1);
  setReshaped(in, shape);
}

void inferTranspose(Inference &in) {
  const auto perm = ops::Transpose{{const_cast<Node *>(&in.node())}}.perm(in.type(0).rank());
  if (!perm && in.type(0).hasRank())
    in.contradict("perm does not fit " + in.type(0).str());
  if (!perm)
    return setShape(in, std::nullopt);
  const auto shape = llvm::map_to_vector(*perm, [&](int64_t axis) { return in.type(0).dim(axis); });
  setShapeAndContents(in, shape, [&](ArrayRef<int64_t> index) {
    Integers source(index.size());
    for (auto [axis, position] : llvm::zip(*perm, index))
      source[axis] = position;
    return elementAt(in, 0, source);
  });
}

void inferExpand(Inference &in) {
  const auto target = listOf(in, "", 1);
  if (!target || !in.type(0).hasRank())
    return setShape(in, std::nullopt);
  setShapeAndContents(in, broadcastShapes(in, in.type(0).shape(), *target),
                      [&](ArrayRef<int64_t> index) { return elementAt(in, 0, index); });
}

void inferTile(Inference &in) {
  const Type &data = in.type(0);
  if (!data.hasRank())
    return setShape(in, std::nullopt);
  const Shape repeats = listOf(in, "", 1).value_or(Shape(data.rank()));
  if (repeats.size() != data.shape().size())
    return in.contradict("the repeats do not fit " + data.str());
  Shape shape;
  for (auto [dim, times] : llvm::zip(data.shape(), repeats))
    shape.push_back(dim * times);
  setShape(in, shape);
}

void inferPad(Inference &in) {
  const Type &data = in.type(0);
  if (!data.hasRank())
    return setShape(in, std::nullopt);
  const auto pads = listOf(in, "pads", 1);
  auto axes = in.node().operand(3) ? constantListOf(in, "", 3) : allAxes(data.rank());
  axes = axes ? normalizeAxes(*axes, data.rank()) : std::nullopt;
  if (!pads || !axes || pads->size() != 2 * axes->size())
    return setShape(in, Shape(data.rank()));
  Shape shape(data.shape());
  for (auto [i, axis] : llvm::enumerate(*axes))
    shape[axis] = shape[axis] + (*pads)[i] + (*pads)[i + axes->size()];
  setShape(in, shape);
}

void inferBlockMove(Inference &in) {
  const Type &data = in.type(0);
  const Dim block = in.node().intAttribute("blocksize", 0);
  if (data.rank() != 4)
    return setShape(in, Shape(4));
  if (in.node().opType() == "DepthToSpace")
    return setShape(
        in, Shape{data.dim(0), floorDiv(data.dim(1), block * block), data.dim(2) * block, data.dim(3) * block});
  setShape(in, Shape{data.dim(0), data.dim(1) * block * block, floorDiv(data.dim(2), block),
                     floorDiv(data.dim(3), block)});
}

} // namespace

void addLayoutRules(RuleTable &table) {
  table["Identity"] = inferIdentity;
  table["Shape"] = inferShape;
  table["Size"] = inferSize;
  table["Reshape"] = inferReshape;
  table["Flatten"] = inferFlatten;
  table["Squeeze"] = inferSqueeze;
  table["Unsqueeze"] = inferUnsqueeze;
  table["Transpose"] = inferTranspose;
  table["Expand"] = inferExpand;
  table["Tile"] = inferTile;
  table["Pad"] = inferPad;
  table["DepthToSpace"] = table["SpaceToDepth"] = inferBlockMove;
  table["CastLike"] = [](Inference &in) { in.setType(0, in.type(0).withElementType(in.type(1).elementType())); };
}

} // namespace onnxopt
