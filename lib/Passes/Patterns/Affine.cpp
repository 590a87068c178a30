#include "Patterns/Affine.h"

#include <cmath>

namespace onnxopt {
namespace {

/// Keeps a stated length from claiming much memory.
constexpr int64_t maxChannels = 1 << 24;

std::optional<Affine> affineOfBatchNormalization(const Node &node, int64_t count) {
  const auto gain = valuesPerChannel(node.operand(1), count), bias = valuesPerChannel(node.operand(2), count);
  const auto mean = valuesPerChannel(node.operand(3), count), variance = valuesPerChannel(node.operand(4), count);
  const bool isTraining = node.results().size() != 1 || node.intAttribute("training_mode", 0) != 0;
  if (!gain || !bias || !mean || !variance || isTraining || node.intAttribute("spatial", 1) != 1)
    return std::nullopt;
  Affine affine;
  for (int64_t i = 0; i < count; ++i) {
    affine.scale.push_back((*gain)[i] / std::sqrt((*variance)[i] + node.floatAttribute("epsilon", 1e-5F)));
    affine.shift.push_back((*bias)[i] - (*mean)[i] * affine.scale[i]);
  }
  return affine;
}

/// Whether a constant, once broadcast, varies along no axis but that of the channels.
bool liesAlong(const Tensor &tensor, Channels channels) {
  if (tensor.rank() > channels.rank)
    return false;
  const int64_t axis = channels.axis - (channels.rank - tensor.rank());
  return tensor.numElements() == 1 || (axis >= 0 && tensor.dims()[axis] == channels.count);
}

/// The scale and the shift of a node of arithmetic, where its constant is `number`.
std::pair<double, double> scaleAndShiftOf(const Node &node, double number, bool isConstantFirst) {
  if (node.opType() == "Mul")
    return {number, 0};
  if (node.opType() == "Div")
    return {1 / number, 0};
  if (node.opType() == "Add")
    return {1, number};
  if (isConstantFirst)
    return {-1, number};
  return {1, -number};
}

} // namespace

Value *Affine::variableOf(const Node &node) {
  if (isOp(node, "BatchNormalization"))
    return node.operand(0);
  const bool takesConstantFirst = isOp(node, "Add") || isOp(node, "Sub") || isOp(node, "Mul");
  if ((takesConstantFirst || isOp(node, "Div")) && constantOf(node.operand(1)))
    return node.operand(0);
  return takesConstantFirst && constantOf(node.operand(0)) ? node.operand(1) : nullptr;
}

std::optional<Affine> Affine::of(const Node &node, Channels channels) {
  if (channels.count < 1 || channels.count > maxChannels)
    return std::nullopt;
  if (isOp(node, "BatchNormalization"))
    return channels.axis == 1 ? affineOfBatchNormalization(node, channels.count) : std::nullopt;
  const bool isConstantFirst = variableOf(node) != node.operand(0);
  const Value *constant = node.operand(isConstantFirst ? 0 : 1);
  const auto numbers = valuesPerChannel(constant, channels.count);
  if (!numbers || !liesAlong(constantOf(constant), channels))
    return std::nullopt;
  Affine affine;
  for (double number : *numbers) {
    const auto [scale, shift] = scaleAndShiftOf(node, number, isConstantFirst);
    affine.scale.push_back(scale);
    affine.shift.push_back(shift);
  }
  return affine;
}

bool Affine::scales() const {
  return llvm::any_of(scale, [](double factor) { return factor != 1; });
}

bool Affine::shifts() const {
  return llvm::any_of(shift, [](double term) { return term != 0; });
}

std::optional<std::vector<double>> valuesPerChannel(const Value *value, int64_t count) {
  const Tensor tensor = constantOf(value);
  if (!tensor || !isReal(tensor.elementType()) || (tensor.numElements() != count && tensor.numElements() != 1))
    return std::nullopt;
  std::vector<double> values = tensor.reals();
  const double first = values.empty() ? 0 : values.front();
  values.resize(count, first);
  return values;
}

} // namespace onnxopt
