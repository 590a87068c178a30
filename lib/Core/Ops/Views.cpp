#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <cmath>

namespace onnxopt {
namespace {

/// A list that is an attribute in older opsets and an operand in newer ones; empty if it is neither.
std::optional<Integers> listOf(const Node &node, StringRef attribute, size_t operand) {
  return node.operand(operand) ? constantIntegers(node.operand(operand)) : Integers(node.intsAttribute(attribute));
}

/// Whether what used to be an attribute of the operator is an operand in the editor's opset.
bool takesOperands(const Editor &editor, StringRef opType) {
  const ops::Row *row = ops::findStandardRow("", opType);
  ONNXOPT_REQUIRE(row, "ONNX has no operator " + quote(opType));
  return editor.opset() >= row->opsetOf(ops::Change::Operands);
}

Node &createWithList(Editor &editor, StringRef opType, Value *data, StringRef name, ArrayRef<int64_t> list,
                     SmallVector<Attribute> attributes = {}, size_t numResults = 1) {
  if (takesOperands(editor, opType))
    return editor.createNode("", opType, {data, editor.int64s(list)}, attributes, numResults);
  attributes.push_back(Attribute::ofInts(name, list));
  return editor.createNode("", opType, data, attributes, numResults);
}

template <typename View> std::optional<View> matchWithAxes(Node &node, StringRef opType) {
  auto axes = isOp(node, opType) ? listOf(node, "axes", 1) : std::nullopt;
  return axes && !axes->empty() ? std::optional(View{{&node}, *axes}) : std::nullopt;
}

/// Pads beyond this are taken for damage.
bool isSanePad(int64_t amount) { return amount > INT32_MIN && amount < INT32_MAX; }

/// False if the bound is there but is not a constant number.
bool readBound(const Node &clip, StringRef attribute, size_t operand, std::optional<double> &bound) {
  if (clip.attribute(attribute))
    bound = clip.floatAttribute(attribute, 0);
  else if (const Tensor tensor = constantOf(clip.operand(operand)); tensor && tensor.numElements() == 1)
    bound = tensor.splat();
  return bound ? !std::isnan(*bound) : !clip.operand(operand);
}

} // namespace

Integers allAxes(int64_t count) { return llvm::to_vector(llvm::seq(std::max<int64_t>(count, 0))); }

Integers inversePermutation(ArrayRef<int64_t> perm) {
  ONNXOPT_REQUIRE(std::ranges::is_permutation(perm, allAxes(std::ssize(perm))),
                  "what is no permutation was inverted");
  Integers result(perm.size());
  for (auto [position, axis] : llvm::enumerate(perm))
    result[axis] = static_cast<int64_t>(position);
  return result;
}

std::optional<int64_t> normalizeAxis(int64_t axis, int64_t rank) {
  if (rank < 0 || axis < -rank || axis >= rank)
    return std::nullopt;
  return axis < 0 ? axis + rank : axis;
}

std::optional<Integers> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Integers normal;
  for (int64_t axis : axes) {
    auto each = normalizeAxis(axis, rank);
    if (!each || llvm::is_contained(normal, *each))
      return std::nullopt;
    normal.push_back(*each);
  }
  return normal;
}

namespace ops {

std::optional<Transpose> Transpose::match(Node &node) {
  return isOp(node, "Transpose") ? std::optional(Transpose{{&node}}) : std::nullopt;
}

Value *Transpose::build(Editor &editor, Value *data, ArrayRef<int64_t> perm) {
  return editor.create("Transpose", data, Attribute::ofInts("perm", perm));
}

std::optional<Integers> Transpose::perm(int64_t rank) const {
  if (!node->attribute("perm"))
    return rank < 0 ? std::nullopt : std::optional(llvm::to_vector(llvm::reverse(allAxes(rank))));
  const ArrayRef<int64_t> written = node->intsAttribute("perm");
  const auto size = static_cast<int64_t>(written.size());
  auto normal = normalizeAxes(written, size);
  return normal && ArrayRef(*normal) == written && (rank < 0 || rank == size) ? normal : std::nullopt;
}

std::optional<Squeeze> Squeeze::match(Node &node) { return matchWithAxes<Squeeze>(node, "Squeeze"); }
std::optional<Unsqueeze> Unsqueeze::match(Node &node) { return matchWithAxes<Unsqueeze>(node, "Unsqueeze"); }

Value *Squeeze::build(Editor &editor, Value *data, ArrayRef<int64_t> axes) {
  return createWithList(editor, "Squeeze", data, "axes", axes).result();
}

Value *Unsqueeze::build(Editor &editor, Value *data, ArrayRef<int64_t> axes) {
  return createWithList(editor, "Unsqueeze", data, "axes", axes).result();
}

std::optional<Slice> Slice::match(Node &node) {
  if (!isOp(node, "Slice"))
    return std::nullopt;
  const auto starts = listOf(node, "starts", 1), ends = listOf(node, "ends", 2);
  const auto axes = listOf(node, "axes", 3), steps = listOf(node, "steps", 4);
  if (!starts || !ends || !axes || !steps || ends->size() != starts->size() || llvm::is_contained(*steps, 0) ||
      (!axes->empty() && axes->size() != starts->size()) || (!steps->empty() && steps->size() != starts->size()))
    return std::nullopt;
  Slice slice{{&node}, {}};
  for (auto [i, start] : llvm::enumerate(*starts))
    slice.ranges.push_back({axes->empty() ? static_cast<int64_t>(i) : (*axes)[i], start, (*ends)[i],
                            steps->empty() ? 1 : (*steps)[i]});
  return slice;
}

Value *Slice::build(Editor &editor, Value *data, ArrayRef<Range> ranges) {
  auto column = [&](int64_t Range::*field) {
    return llvm::map_to_vector(ranges, [&](const Range &range) { return range.*field; });
  };
  const Integers starts = column(&Range::start), ends = column(&Range::end), axes = column(&Range::axis);
  if (!takesOperands(editor, "Slice"))
    return editor.create(
        "Slice", data,
        {Attribute::ofInts("starts", starts), Attribute::ofInts("ends", ends), Attribute::ofInts("axes", axes)});
  const bool strided = llvm::any_of(ranges, [](const Range &range) { return range.step != 1; });
  return editor.create("Slice", {data, editor.int64s(starts), editor.int64s(ends), editor.int64s(axes),
                                 strided ? editor.int64s(column(&Range::step)) : nullptr});
}

Node &Split::build(Editor &editor, Value *data, int64_t axis, ArrayRef<int64_t> sizes) {
  return createWithList(editor, "Split", data, "split", sizes, {Attribute::ofInt("axis", axis)}, sizes.size());
}

std::optional<Reduce> Reduce::match(Node &node) {
  auto axes = ops::is(node, ops::Kind::Reduction) ? listOf(node, "axes", 1) : std::nullopt;
  if (!axes || (axes->empty() && node.intAttribute("noop_with_empty_axes", 0) != 0))
    return std::nullopt;
  return Reduce{{&node}, *axes, node.intAttribute("keepdims", 1) != 0};
}

Value *Reduce::build(Editor &editor, StringRef opType, Value *data, ArrayRef<int64_t> axes, bool keepDims) {
  const Attribute keep = Attribute::ofInt("keepdims", keepDims ? 1 : 0);
  return createWithList(editor, opType, data, "axes", axes, {keep}).result();
}

std::optional<Integers> Reduce::axes(int64_t rank) const {
  auto normal = writtenAxes.empty() && rank >= 0 ? allAxes(rank) : normalizeAxes(writtenAxes, rank);
  if (!normal || rank < 0)
    return std::nullopt;
  llvm::sort(*normal);
  return normal;
}

std::optional<Pad> Pad::match(Node &node) {
  auto pads = isOp(node, "Pad") ? listOf(node, "pads", 1) : std::nullopt;
  if (!pads || pads->size() % 2 != 0 || !llvm::all_of(*pads, isSanePad))
    return std::nullopt;
  Pad pad{{&node}, *pads, std::nullopt};
  if (node.stringAttribute("mode", "constant") == "constant")
    pad.fill = node.operand(2) ? constantSplat(node.operand(2)) : node.floatAttribute("value", 0);
  return pad;
}

std::optional<Integers> Pad::pads(int64_t rank) const {
  const size_t count = writtenPads.size() / 2;
  if (!node->operand(3))
    return rank < 0 || std::cmp_equal(rank, count) ? std::optional(writtenPads) : std::nullopt;
  auto axes = constantIntegers(node->operand(3));
  axes = axes && rank >= 0 && axes->size() == count ? normalizeAxes(*axes, rank) : std::nullopt;
  if (!axes)
    return std::nullopt;
  Integers all(2 * rank, 0);
  for (auto [i, axis] : llvm::enumerate(*axes)) {
    all[axis] = writtenPads[i];
    all[axis + rank] = writtenPads[i + count];
  }
  return all;
}

std::optional<Clip> Clip::match(Node &node) {
  Clip clip{{&node}, std::nullopt, std::nullopt};
  if (isOp(node, "Relu"))
    clip.low = 0;
  else if (!isOp(node, "Clip") || !readBound(node, "min", 1, clip.low) || !readBound(node, "max", 2, clip.high))
    return std::nullopt;
  return clip;
}

Value *Clip::build(Editor &editor, Value *data, ElementType type, std::optional<double> low,
                   std::optional<double> high) {
  SmallVector<Value *> operands = {data};
  SmallVector<Attribute> attributes;
  for (auto [name, bound] : {std::pair("min", low), std::pair("max", high)}) {
    if (takesOperands(editor, "Clip"))
      operands.push_back(bound ? editor.constant(Tensor::ofReals(type, {}, *bound)) : nullptr);
    else if (bound)
      attributes.push_back(Attribute::ofFloat(name, static_cast<float>(*bound)));
  }
  return editor.create("Clip", operands, attributes);
}

std::optional<Resize> Resize::match(Node &node) {
  if (!isOp(node, "Resize") && !isOp(node, "Upsample"))
    return std::nullopt;
  const bool takesRegion = isOp(node, "Resize") && node.graph().opset() >= rowOf(node)->opsetOf(Change::Meaning);
  Resize resize{{&node},
                takesRegion ? 2U : 1U,
                {},
                node.stringAttribute("keep_aspect_ratio_policy", "stretch") != "stretch",
                node.stringAttribute("coordinate_transformation_mode") == "tf_crop_and_resize"};
  if (const Attribute *listed = node.attribute("scales"))
    resize.scales.assign(listed->floats().begin(), listed->floats().end());
  else if (const Tensor scales = constantOf(node.operand(resize.scalesOperand)); scales && scales.isNumeric())
    resize.scales = scales.reals();
  return resize;
}

std::optional<Integers> Resize::axes(int64_t rank) const {
  return node->attribute("axes") ? normalizeAxes(node->intsAttribute("axes"), rank) : allAxes(rank);
}

std::optional<Cast> Cast::match(Node &node) {
  if (!isOp(node, "Cast"))
    return std::nullopt;
  return Cast{{&node}, static_cast<ElementType>(node.intAttribute("to", 0))};
}

Value *Cast::build(Editor &editor, Value *data, ElementType to) {
  return editor.create("Cast", data, Attribute::ofInt("to", static_cast<int64_t>(to)));
}

std::optional<Softmax> Softmax::match(Node &node) {
  const Row *row = rowOf(node);
  const int64_t oneAxisSince = row ? row->opsetOf(Change::OneAxis) : 0;
  if (oneAxisSince == 0)
    return std::nullopt;
  const bool spans = node.graph().opset() < oneAxisSince;
  return Softmax{{&node}, node.intAttribute("axis", spans ? 1 : -1), spans};
}

Value *Softmax::build(Editor &editor, StringRef opType, Value *data, int64_t axis, int64_t rank) {
  const Row *row = findStandardRow("", opType);
  ONNXOPT_REQUIRE(row && row->opsetOf(Change::OneAxis) != 0, quote(opType) + " is not of Softmax's family");
  const bool isLast = axis == -1 || axis == rank - 1;
  if (editor.opset() < row->opsetOf(Change::OneAxis) && !isLast)
    return nullptr;
  if (editor.opset() < row->opsetOf(Change::NegativeAxes))
    axis = rank - 1;
  return editor.create(opType, data, Attribute::ofInt("axis", axis));
}

std::optional<Integers> Softmax::axes(int64_t rank) const {
  const auto first = normalizeAxis(writtenAxis, rank);
  if (!first)
    return std::nullopt;
  return llvm::to_vector(llvm::seq(*first, spansFollowingAxes ? rank : *first + 1));
}

bool Softmax::isAlongLast(int64_t rank) const { return writtenAxis == -1 || (rank > 0 && writtenAxis == rank - 1); }

std::optional<AlongAxes> AlongAxes::match(Node &node, int64_t rank) {
  const Row *row = rowOf(node);
  if (!row || row->axes != AxisRule::AlongAxes)
    return std::nullopt;
  std::optional<Integers> axes;
  if (ops::is(node, ops::Kind::Reduction)) {
    if (const auto reduce = Reduce::match(node))
      axes = reduce->axes(rank);
  } else if (const auto softmax = Softmax::match(node)) {
    axes = softmax->axes(rank);
  } else if (const auto operand = row->operandWith(Role::Axes)) {
    if (const auto written = constantIntegers(node.operand(*operand)))
      axes = normalizeAxes(*written, rank);
  } else if (node.attribute("axes")) {
    axes = normalizeAxes(node.intsAttribute("axes"), rank);
  } else {
    axes = normalizeAxes(node.intAttribute("axis", row->defaultAxis), rank);
  }
  if (!axes)
    return std::nullopt;
  llvm::sort(*axes);
  return AlongAxes{{&node}, *axes, node.intAttribute("keepdims", 1) != 0, rank};
}

Node *AlongAxes::rebuild(Editor &editor, ArrayRef<Value *> operands, ArrayRef<int64_t> newAxes) const {
  ONNXOPT_REQUIRE(newAxes.size() == axes.size(), "a node was rebuilt along another number of axes");
  if (Reduce::match(*node))
    return Reduce::build(editor, node->opType(), operands[0], newAxes, keepsAxes)->producer();
  if (Softmax::match(*node)) {
    Value *result =
        newAxes.size() == 1 ? Softmax::build(editor, node->opType(), operands[0], newAxes[0], rank) : nullptr;
    return result ? result->producer() : nullptr;
  }
  if (const auto operand = rowOf(*node)->operandWith(Role::Axes)) {
    SmallVector<Value *> withAxes(operands);
    const Tensor old = constantOf(node->operand(*operand));
    withAxes[*operand] = editor.constant(Tensor::ofIntegers(old.elementType(), old.dims(), newAxes));
    return &editor.recreate(*node, withAxes);
  }
  if (node->attribute("axes"))
    return &editor.recreate(*node, operands, Attribute::ofInts("axes", newAxes));
  return &editor.recreate(*node, operands, Attribute::ofInt("axis", newAxes[0]));
}

std::optional<Window> Window::of(const Node &node, int64_t spatialRank) {
  if (spatialRank < 1)
    return std::nullopt;
  bool valid = true;
  auto read = [&](StringRef name, int64_t size, int64_t least) {
    Integers values = node.attribute(name) ? Integers(node.intsAttribute(name)) : Integers(size, least);
    valid &= std::cmp_equal(values.size(), size) &&
             llvm::all_of(values, [&](int64_t value) { return value >= least && value < INT32_MAX; });
    return values;
  };
  const StringRef mode = node.stringAttribute("auto_pad", "NOTSET");
  Window window{read("strides", spatialRank, 1), read("dilations", spatialRank, 1),
                read("pads", 2 * spatialRank, 0), mode == "SAME_UPPER" || mode == "SAME_LOWER"};
  read("kernel_shape", spatialRank, 1);
  if (mode != "NOTSET" && !mode.empty())
    valid &= (window.same || mode == "VALID") && llvm::all_of(window.pads, [](int64_t pad) { return pad == 0; });
  return valid ? std::optional(window) : std::nullopt;
}

} // namespace ops
} // namespace onnxopt
