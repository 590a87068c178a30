// Matrix products, convolutions, pools and the other layers of networks.
#include "Analysis/Rules.h"

#include <map>

namespace onnxopt {
namespace {

Dim extent(const ops::Window &window, int64_t axis, const Dim &kernel) {
  return (kernel - 1) * window.dilations[axis] + 1;
}

/// How far the window can slide along a spatial axis.
Dim travel(const ops::Window &window, int64_t axis, const Dim &length, const Dim &kernel) {
  return length + window.pads[axis] + window.pads[axis + window.strides.size()] - extent(window, axis, kernel);
}

void inferConvTranspose(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0), &weight = in.type(1);
  const auto window = ops::Window::of(node, data.rank() - 2);
  const ArrayRef<int64_t> extra = node.intsAttribute("output_padding");
  if (!window || (!extra.empty() && extra.size() != window->strides.size()))
    return;
  Shape shape = {data.dim(0), weight.dim(1) * node.intAttribute("group", 1)};
  // Runtimes differ on the lengths that auto_pad and output_shape lead to.
  const bool isCertain = !window->same && !node.attribute("output_shape");
  for (int64_t axis = 0; axis + 2 < data.rank(); ++axis) {
    const Dim spread = (data.dim(axis + 2) - 1) * window->strides[axis] + (extra.empty() ? 0 : extra[axis]);
    shape.push_back(isCertain ? spread - travel(*window, axis, 0, weight.dim(axis + 2)) : Dim());
  }
  setShape(in, shape);
}

void inferGlobalPool(Inference &in) {
  if (in.type(0).rank() < 2)
    return setShape(in, std::nullopt);
  Shape shape(in.type(0).shape().take_front(2));
  shape.resize(in.type(0).rank(), 1);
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
  Integers ranks;
  for (size_t operand = 0; operand < in.node().operands().size(); ++operand)
    ranks.push_back(in.type(operand).rank());
  const auto written = ops::Einsum::match(const_cast<Node &>(in.node()));
  const auto einsum = written ? written->forRanks(ranks) : std::nullopt;
  if (!einsum) {
    const bool hasRank = written && !StringRef(written->resultLabels).contains('.');
    return setShape(in, hasRank ? std::optional(Shape(written->resultLabels.size())) : std::nullopt);
  }
  std::map<char, Dim> lengths;
  for (auto [operand, labels] : llvm::enumerate(einsum->operandLabels))
    for (auto [label, dim] : llvm::zip(labels, in.type(operand).shape())) {
      Dim &length = lengths.try_emplace(label, 1).first->second;
      length = broadcast(length, dim);
    }
  setShape(in, llvm::map_to_vector(einsum->resultLabels, [&](char label) { return lengths[label]; }));
}

void inferAttention(Inference &in) {
  const Type &query = in.type(0), &key = in.type(1), &value = in.type(2);
  if (query.rank() != 3 && query.rank() != 4)
    return setShape(in, std::nullopt);
  // With rank 3, the heads lie side by side along the last axis.
  const bool isPacked = query.rank() == 3;
  const Dim sharedHeads = isPacked ? Dim(in.node().intAttribute("kv_num_heads", 0)) : key.dim(1);
  auto featuresOf = [&](const Type &type) { return isPacked ? floorDiv(type.dim(2), sharedHeads) : type.dim(3); };
  Shape shape(query.shape());
  shape.back() = isPacked ? featuresOf(value) * in.node().intAttribute("q_num_heads", 0) : featuresOf(value);
  setShape(in, shape);
  const Dim positions = key.dim(-2) + (in.node().operand(4) ? in.type(4).dim(2) : 0);
  in.setType(1, Type::tensor(key.elementType(), {query.dim(0), sharedHeads, positions, featuresOf(key)}));
  in.setType(2, Type::tensor(value.elementType(), {query.dim(0), sharedHeads, positions, featuresOf(value)}));
}

void inferDropout(Inference &in) {
  in.setType(0, in.type(0));
  in.setType(1, in.type(0).withElementType(ElementType::Unknown));
}

void inferDynamicQuantize(Inference &in) {
  in.setType(0, in.type(0).withElementType(ElementType::UInt8));
  in.setType(1, Type::tensor(ElementType::Float, {}));
  in.setType(2, Type::tensor(ElementType::UInt8, {}));
}

/// The attribute `output_dtype`, or else `fallback`.
ElementType outputTypeOr(const Inference &in, ElementType fallback) {
  const int64_t stated = in.node().intAttribute("output_dtype", 0);
  return stated != 0 ? static_cast<ElementType>(stated) : fallback;
}

} // namespace

void inferQuantize(Inference &in) {
  const ElementType type = in.node().operand(2) ? in.type(2).elementType() : outputTypeOr(in, ElementType::UInt8);
  in.setType(0, in.type(0).withElementType(type));
}

void inferDequantize(Inference &in) {
  in.setType(0, in.type(0).withElementType(outputTypeOr(in, in.type(1).elementType())));
}

void inferGemm(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0), &weight = in.type(1);
  const bool takesAnyRank =
      isOp(node, "Gemm") && node.graph().opset() >= ops::rowOf(node)->opsetOf(ops::Change::MoreValues);
  if ((!takesAnyRank && !in.requireRank(0, 2)) || !in.requireRank(1, 2))
    return;
  Shape shape = takesAnyRank || data.hasRank() ? Shape(data.shape()) : Shape(2);
  if (shape.empty())
    return setShape(in, std::nullopt);
  if (node.intAttribute("transA", 0) != 0 && shape.size() > 1)
    std::swap(shape.back(), shape[shape.size() - 2]);
  const int64_t contracted = node.intAttribute("transB", 0) != 0 ? 1 : 0;
  in.requireEqual(shape.back(), weight.dim(contracted));
  shape.back() = weight.dim(1 - contracted);
  setShape(in, shape);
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
  table["Attention"] = inferAttention;
  table["Dropout"] = inferDropout;
  table["QuantizeLinear"] = inferQuantize;
  table["DequantizeLinear"] = inferDequantize;
  table["DynamicQuantizeLinear"] = inferDynamicQuantize;
  table["BitCast"] = table["RegexFullMatch"] = inferSameShape;
  table["LSTM"] = table["GRU"] = table["RNN"] = inferRecurrent;
  table["Einsum"] = inferEinsum;
}

} // namespace onnxopt
