// Operators that sample an image anew, or transform a signal.
#include "Analysis/Rules.h"

#include <cmath>

namespace onnxopt {
namespace {

Dim scaled(const Dim &length, double scale) {
  constexpr int smallestExponent = -30;
  if (!(scale > 0 && scale < INT32_MAX))
    return {};
  if (scale == std::floor(scale))
    return length * static_cast<int64_t>(scale);
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5 && exponent > smallestExponent)
    return floorDiv(length, int64_t(1) << (1 - exponent));
  if (!length.isConstant() || length.lowerBound() > INT32_MAX)
    return {};
  // Runtimes multiply in single or in double precision; only a result that both give is certain.
  const double exact = static_cast<double>(length.lowerBound()) * scale;
  return std::floor(exact) == std::floor(static_cast<float>(exact)) ? Dim(static_cast<int64_t>(exact)) : Dim();
}

void inferResize(Inference &in) {
  const Type &data = in.type(0);
  if (!data.hasRank())
    return setShape(in, std::nullopt);
  setShape(in, Shape(data.rank()));
  const auto resize = ops::Resize::match(const_cast<Node &>(in.node()));
  const auto axes = resize->axes(data.rank());
  if (!axes || resize->keepsAspectRatio)
    return;
  Shape lengths = listOf(in, "", 3).value_or(Shape(axes->size()));
  if (lengths.empty() && resize->scales.size() == axes->size() && !resize->crops)
    for (auto [axis, scale] : llvm::zip(*axes, resize->scales))
      lengths.push_back(scaled(data.dim(axis), scale));
  if (lengths.size() != axes->size())
    return;
  Shape shape(data.shape());
  for (auto [axis, length] : llvm::zip(*axes, lengths))
    shape[axis] = length;
  setShape(in, shape);
}

void inferGridSample(Inference &in) {
  const Type &data = in.type(0), &grid = in.type(1);
  if (grid.rank() < 3)
    return;
  Shape shape = {data.dim(0), data.dim(1)};
  llvm::append_range(shape, grid.shape().drop_front().drop_back());
  setShape(in, shape);
}

void inferRoiAlign(Inference &in) {
  const Node &node = in.node();
  setShape(in, Shape{in.type(1).dim(0), in.type(0).dim(1), node.intAttribute("output_height", 1),
                     node.intAttribute("output_width", 1)});
}

/// How many bins a transform of `length` points gives.
Dim binsOf(const Dim &length, bool isOneSided) { return isOneSided ? floorDiv(length, 2) + 1 : length; }

void inferStft(Inference &in) {
  const Node &node = in.node();
  const Dim frameLength = node.operand(3) ? scalarOf(in, 3) : in.type(2).dim(0);
  const Dim room = in.type(0).dim(1) - frameLength;
  const Dim frames = provablyAtMost(0, room) ? floorDiv(room, scalarOf(in, 1)) + 1 : Dim();
  setShape(in, Shape{in.type(0).dim(0), frames, binsOf(frameLength, node.intAttribute("onesided", 1) != 0), 2});
}

void inferDft(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0);
  const bool isOneSided = node.intAttribute("onesided", 0) != 0;
  const bool takesAxisOperand = node.graph().opset() >= ops::rowOf(node)->opsetOf(ops::Change::Operands);
  const Dim written = node.operand(2) ? scalarOf(in, 2) : node.intAttribute("axis", takesAxisOperand ? -2 : 1);
  const auto axis = written.isConstant() ? normalizeAxis(written.lowerBound(), data.rank()) : std::nullopt;
  if (!axis || (isOneSided && node.intAttribute("inverse", 0) != 0))
    return;
  Shape shape(data.shape());
  shape[*axis] = binsOf(node.operand(1) ? scalarOf(in, 1) : data.dim(*axis), isOneSided);
  shape.back() = 2;
  setShape(in, shape);
}

} // namespace

void addResamplingRules(RuleTable &table) {
  table["Resize"] = table["Upsample"] = inferResize;
  table["GridSample"] = inferGridSample;
  table["RoiAlign"] = inferRoiAlign;
  table["STFT"] = inferStft;
  table["DFT"] = inferDft;
}

} // namespace onnxopt
