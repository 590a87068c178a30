// Matrix products, convolutions, pools and the other layers of networks.
#include "Analysis/Rules.h"

#include <llvm/ADT/StringExtras.h>

#include <cmath>
#include <map>

namespace onnxopt {
namespace {

void inferSameAsFirst(Inference &in) {
  // The further results of these operators are left to libonnx.
  if (in.node().results().size() == 1)
    in.setType(0, in.type(0));
}

void inferGemm(Inference &in) {
  const int64_t a = in.node().intAttribute("transA", 0) != 0, b = in.node().intAttribute("transB", 0) != 0;
  if (!in.requireRank(0, 2) || !in.requireRank(1, 2))
    return;
  in.requireEqual(in.type(0).dim(1 - a), in.type(1).dim(b));
  setShape(in, Shape{in.type(0).dim(a), in.type(1).dim(1 - b)});
}

Dim extent(const ops::Window &window, int64_t axis, const Dim &kernel) {
  return (kernel - 1) * window.dilations[axis] + 1;
}

/// How far the window can slide along a spatial axis.
Dim travel(const ops::Window &window, int64_t axis, const Dim &length, const Dim &kernel) {
  return length + window.pads[axis] + window.pads[axis + window.strides.size()] - extent(window, axis, kernel);
}

void inferConvolution(Inference &in, size_t weightOperand, ElementType element) {
  const Type &data = in.type(0), &weight = in.type(weightOperand);
  const int64_t rank = data.hasRank() ? data.rank() : weight.rank();
  in.setType(0, Type::tensor(element));
  if (weight.hasRank() && !in.requireRank(0, weight.rank()))
    return;
  const auto window = ops::Window::of(in.node(), rank - 2);
  if (!window)
    return;
  in.requireEqual(data.dim(1), weight.dim(1) * in.node().intAttribute("group", 1));
  Shape shape = {data.dim(0), weight.dim(0)};
  for (auto [axis, stride] : llvm::enumerate(window->strides)) {
    const auto spatial = static_cast<int64_t>(axis);
    const Dim length = data.dim(spatial + 2);
    shape.push_back(window->same ? ceilDiv(length, stride)
                                 : floorDiv(travel(*window, spatial, length, weight.dim(spatial + 2)), stride) + 1);
    in.requireAtLeast(shape.back(), 1);
  }
  in.setType(0, Type::tensor(element, shape));
}

void inferConvTranspose(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0), &weight = in.type(1);
  const auto window = ops::Window::of(node, data.rank() - 2);
  const ArrayRef<int64_t> extra = node.intsAttribute("output_padding");
  if (!window || window->same || node.attribute("output_shape") ||
      (!extra.empty() && extra.size() != window->strides.size()))
    return;
  Shape shape = {data.dim(0), weight.dim(1) * node.intAttribute("group", 1)};
  for (int64_t axis = 0; axis + 2 < data.rank(); ++axis)
    shape.push_back((data.dim(axis + 2) - 1) * window->strides[axis] + (extra.empty() ? 0 : extra[axis]) -
                    travel(*window, axis, 0, weight.dim(axis + 2)));
  setShape(in, shape);
}

void inferGlobalPool(Inference &in) {
  if (in.type(0).rank() < 2)
    return setShape(in, std::nullopt);
  Shape shape(in.type(0).shape().take_front(2));
  shape.resize(in.type(0).rank(), 1);
  setShape(in, shape);
}

Dim scaled(const Dim &length, double scale) {
  if (!(scale > 0 && scale < INT32_MAX))
    return {};
  if (scale == std::floor(scale))
    return length * static_cast<int64_t>(scale);
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5 && exponent > -30)
    return floorDiv(length, int64_t(1) << (1 - exponent));
  if (!length.isConstant() || length.lowerBound() > INT32_MAX)
    return {};
  // Runtimes multiply in single or in double precision; only a result that both give is certain.
  const double exact = static_cast<double>(length.lowerBound()) * scale;
  return std::floor(exact) == std::floor(static_cast<float>(exact)) ? Dim(static_cast<int64_t>(exact)) : Dim();
}

void inferResize(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0);
  if (!data.hasRank())
    return setShape(in, std::nullopt);
  setShape(in, Shape(data.rank()));
  const auto axes =
      node.attribute("axes") ? normalizeAxes(node.intsAttribute("axes"), data.rank()) : allAxes(data.rank());
  if (!axes || node.stringAttribute("keep_aspect_ratio_policy", "stretch") != "stretch")
    return;
  Shape lengths = listOf(in, "", 3).value_or(Shape(axes->size()));
  const Tensor scales = constantOf(node.operand(node.graph().opset() >= 11 ? 2 : 1));
  if (lengths.empty() && scales && scales.isNumeric() && std::cmp_equal(scales.numElements(), axes->size()) &&
      node.stringAttribute("coordinate_transformation_mode") != "tf_crop_and_resize")
    for (auto [axis, scale] : llvm::zip(*axes, scales.reals()))
      lengths.push_back(scaled(data.dim(axis), scale));
  if (lengths.size() != axes->size())
    return;
  Shape shape(data.shape());
  for (auto [axis, length] : llvm::zip(*axes, lengths))
    shape[axis] = length;
  setShape(in, shape);
}

void inferRecurrent(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0);
  if (!in.requireRank(0, 3) || node.intAttribute("layout", 0) != 0)
    return;
  const Dim directions = node.stringAttribute("direction") == "bidirectional" ? 2 : 1;
  const Dim hidden = node.attribute("hidden_size") ? Dim(node.intAttribute("hidden_size", 0)) : in.type(2).dim(2);
  const Dim batch = in.requireEqual(data.dim(1), in.type(5).dim(1));
  in.setType(0, Type::tensor(data.elementType(), {data.dim(0), directions, batch, hidden}));
  for (size_t state : {1, 2})
    in.setType(state, Type::tensor(data.elementType(), {directions, batch, hidden}));
}

void inferEinsum(Inference &in) {
  std::string equation = in.node().stringAttribute("equation").str();
  llvm::erase(equation, ' ');
  const auto [operands, result] = StringRef(equation).split("->");
  setShape(in, std::nullopt);
  if (!StringRef(equation).contains("->") || StringRef(equation).contains('.'))
    return;
  std::map<char, Dim> lengths;
  size_t operand = 0;
  for (StringRef labels : llvm::split(operands, ',')) {
    const Type &type = in.type(operand++);
    for (auto [axis, label] : llvm::enumerate(labels)) {
      const Dim dim = std::cmp_equal(type.rank(), labels.size()) ? type.shape()[axis] : Dim();
      Dim &length = lengths.try_emplace(label, 1).first->second;
      length = broadcast(length, dim);
    }
  }
  setShape(in, llvm::map_to_vector(result, [&](char label) { return lengths[label]; }));
}

} // namespace

void inferMatMul(Inference &in, size_t left, size_t right, ElementType element) {
  const Type &a = in.type(left), &b = in.type(right);
  if (a.rank() < 1 || b.rank() < 1)
    return in.setType(0, Type::tensor(element));
  in.requireEqual(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2));
  auto batchOf = [](const Type &type) { return type.shape().drop_back(std::min<int64_t>(type.rank(), 2)); };
  Shape shape = broadcastShapes(in, batchOf(a), batchOf(b));
  if (a.rank() > 1)
    shape.push_back(a.dim(-2));
  if (b.rank() > 1)
    shape.push_back(b.dim(-1));
  in.setType(0, Type::tensor(element, shape));
}

void inferPool(Inference &in) {
  const Type &data = in.type(0);
  const ArrayRef<int64_t> kernel = in.node().intsAttribute("kernel_shape");
  const auto window = ops::Window::of(in.node(), std::ssize(kernel));
  Type type = Type::tensor(data.elementType());
  if (window && (!data.hasRank() || data.rank() == std::ssize(kernel) + 2)) {
    Shape shape = {data.dim(0), data.dim(1)};
    for (int64_t axis = 0; axis < std::ssize(kernel); ++axis) {
      const Dim length = data.dim(axis + 2), stride = window->strides[axis];
      const Dim room = travel(*window, axis, length, kernel[axis]);
      Dim steps = floorDiv(room, stride);
      if (in.node().intAttribute("ceil_mode", 0) != 0) {
        // Opsets and runtimes differ on a last window that starts in the padding.
        steps = ceilDiv(room, stride);
        steps = provablyAtMost(steps * stride + 1, length + window->pads[axis]) ? steps : Dim();
      }
      if (window->same)
        steps = window->dilations[axis] == 1 ? ceilDiv(length, stride) - 1 : Dim();
      shape.push_back(room.upperBound() < 0 && !window->same ? Dim() : steps + 1);
    }
    type = type.withShape(shape);
  }
  in.setType(0, type);
  in.setType(1, type.withElementType(ElementType::Int64));
}

void addNetworkRules(RuleTable &table) {
  for (StringRef op : {"BatchNormalization", "CumSum", "Dropout", "GroupNormalization", "Hardmax",
                       "InstanceNormalization", "LRN", "LayerNormalization", "LogSoftmax", "LpNormalization",
                       "PRelu", "RotaryEmbedding", "ScatterElements", "ScatterND", "Softmax", "Trilu"})
    table[op] = inferSameAsFirst;
  table["MatMul"] = [](Inference &in) { inferMatMul(in, 0, 1, in.type(0).elementType()); };
  table["MatMulInteger"] = [](Inference &in) { inferMatMul(in, 0, 1, ElementType::Int32); };
  table["QLinearMatMul"] = [](Inference &in) { inferMatMul(in, 0, 3, in.type(7).elementType()); };
  table["Gemm"] = inferGemm;
  table["Conv"] = [](Inference &in) { inferConvolution(in, 1, in.type(0).elementType()); };
  table["ConvInteger"] = [](Inference &in) { inferConvolution(in, 1, ElementType::Int32); };
  table["QLinearConv"] = [](Inference &in) { inferConvolution(in, 3, in.type(7).elementType()); };
  table["ConvTranspose"] = inferConvTranspose;
  table["MaxPool"] = table["AveragePool"] = table["LpPool"] = inferPool;
  table["GlobalMaxPool"] = table["GlobalAveragePool"] = table["GlobalLpPool"] = inferGlobalPool;
  table["Resize"] = inferResize;
  table["LSTM"] = table["GRU"] = table["RNN"] = inferRecurrent;
  table["Einsum"] = inferEinsum;
}

} // namespace onnxopt
