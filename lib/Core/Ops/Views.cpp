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

Node &createWithList(Editor &editor, StringRef opType, Value *data, StringRef name, ArrayRef<int64_t> list,
                     int64_t operandSince, SmallVector<Attribute> attributes = {}, size_t numResults = 1) {
  if (editor.opset() >= operandSince)
    return editor.createNode("", opType, {data, editor.int64s(list)}, attributes, numResults);
  attributes.push_back(Attribute::ofInts(name, list));
  return editor.createNode("", opType, data, attributes, numResults);
}

template <typename View> std::optional<View> matchWithAxes(Node &node, StringRef opType) {
  auto axes = isOp(node, opType) ? listOf(node, "axes", 1) : std::nullopt;
  return axes && !axes->empty() ? std::optional(View{{&node}, *axes}) : std::nullopt;
}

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
  return createWithList(editor, "Squeeze", data, "axes", axes, 13).result();
}

Value *Unsqueeze::build(Editor &editor, Value *data, ArrayRef<int64_t> axes) {
  return createWithList(editor, "Unsqueeze", data, "axes", axes, 13).result();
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
  if (editor.opset() < 10)
    return editor.create(
        "Slice", data,
        {Attribute::ofInts("starts", starts), Attribute::ofInts("ends", ends), Attribute::ofInts("axes", axes)});
  const bool strided = llvm::any_of(ranges, [](const Range &range) { return range.step != 1; });
  return editor.create("Slice", {data, editor.int64s(starts), editor.int64s(ends), editor.int64s(axes),
                                 strided ? editor.int64s(column(&Range::step)) : nullptr});
}

Node &Split::build(Editor &editor, Value *data, int64_t axis, ArrayRef<int64_t> sizes) {
  return createWithList(editor, "Split", data, "split", sizes, 13, {Attribute::ofInt("axis", axis)}, sizes.size());
}

std::optional<Reduce> Reduce::match(Node &node) {
  auto axes = hasTrait(node, Trait::Reduction) ? listOf(node, "axes", 1) : std::nullopt;
  if (!axes || (axes->empty() && node.intAttribute("noop_with_empty_axes", 0) != 0))
    return std::nullopt;
  return Reduce{{&node}, *axes, node.intAttribute("keepdims", 1) != 0};
}

Value *Reduce::build(Editor &editor, StringRef opType, Value *data, ArrayRef<int64_t> axes, bool keepDims) {
  const Attribute keep = Attribute::ofInt("keepdims", keepDims ? 1 : 0);
  return createWithList(editor, opType, data, "axes", axes, opType == "ReduceSum" ? 13 : 18, {keep}).result();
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
  if (!pads || pads->size() % 2 != 0 ||
      !llvm::all_of(*pads, [](int64_t n) { return n > INT32_MIN && n < INT32_MAX; }))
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
    if (editor.opset() >= 11)
      operands.push_back(bound ? editor.constant(Tensor::ofReals(type, {}, *bound)) : nullptr);
    else if (bound)
      attributes.push_back(Attribute::ofFloat(name, static_cast<float>(*bound)));
  }
  return editor.create("Clip", operands, attributes);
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
