// ONNX Runtime's common operators. Their nodes are not checked against a schema, so these rules assume nothing.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

/// The first operand's shape with another last dim.
void setLastDim(Inference &in, const Dim &length) {
  Shape shape(in.type(0).shape());
  if (shape.empty())
    return setShape(in, std::nullopt);
  shape.back() = length;
  setShape(in, shape);
}

void inferSkipNormalization(Inference &in) {
  in.setType(0, in.type(0));
  in.setType(3, in.type(0));
}

void inferEmbedNormalization(Inference &in) {
  const Type type =
      Type::tensor(in.type(2).elementType(), {in.type(0).dim(0), in.type(0).dim(1), in.type(2).dim(1)});
  in.setType(0, type);
  in.setType(1, Type::tensor(ElementType::Int32, in.type(0).dim(0)));
  in.setType(2, type);
}

void inferVendorAttention(Inference &in) {
  const ArrayRef<int64_t> sizes = in.node().intsAttribute("qkv_hidden_sizes");
  setLastDim(in, sizes.size() == 3 ? Dim(sizes[2]) : exactDiv(in.type(1).dim(1), 3));
}

void inferMultiHeadAttention(Inference &in) {
  const Type &query = in.type(0), &value = in.type(2);
  setShape(in, Shape{query.dim(0), query.dim(1), value.rank() == 3 ? value.dim(2) : Dim()});
}

void inferGroupQueryAttention(Inference &in) {
  const Dim heads = in.node().intAttribute("num_heads", 0), shared = in.node().intAttribute("kv_num_heads", 0);
  const Dim hidden = in.type(0).dim(2);
  setLastDim(in, in.node().operand(1) ? hidden : exactDiv(hidden, heads + shared * 2) * heads);
  // A cache keeps its length if it has room for the new positions.
  for (const size_t result : {1, 2})
    if (const Type &past = in.type(result + 2); past.rank() == 4)
      in.setType(result, past.withShape({past.dim(0), past.dim(1), Dim(), past.dim(3)}));
}

void inferFusedMatMul(Inference &in) {
  auto isSet = [&](StringRef flag) { return in.node().intAttribute(flag, 0) != 0; };
  if (llvm::none_of(in.node().attributes(), [&](const Attribute &each) { return isSet(each.name()); }))
    return inferMatMul(in, 0, 1, in.type(0).elementType());
  const Type &left = in.type(0), &right = in.type(1);
  if (isSet("transBatchA") || isSet("transBatchB") || left.rank() < 2 || right.rank() < 2)
    return setShape(in, std::nullopt);
  Shape shape = broadcastShapes(in, left.shape().drop_back(2), right.shape().drop_back(2));
  shape.append({left.dim(isSet("transA") ? -1 : -2), right.dim(isSet("transB") ? -2 : -1)});
  setShape(in, shape);
}

void inferPackedMatMul(Inference &in) {
  const Node &node = in.node();
  const bool isUsual = node.attribute("N") && node.intAttribute("transB", 1) != 0;
  setLastDim(in, isUsual ? Dim(node.intAttribute("N", 0)) : Dim());
}

/// A uint8 holds several numbers of a row.
void inferBlockGather(Inference &in) {
  const Type &table = in.type(0), &indices = in.type(1);
  const auto axis = normalizeAxis(in.node().intAttribute("gather_axis", 0), table.rank());
  const Type result = Type::tensor(in.type(2).elementType());
  const int64_t bits = in.node().intAttribute("bits", 4);
  if (!axis || !indices.hasRank() || bits < 1 || bits > 8)
    return in.setType(0, result);
  Shape shape(table.shape());
  if (table.elementType() == ElementType::UInt8)
    shape.back() = shape.back() * (8 / bits);
  shape.insert(shape.erase(shape.begin() + *axis), indices.shape().begin(), indices.shape().end());
  in.setType(0, result.withShape(shape));
}

void inferQuantizedGemm(Inference &in) {
  auto outer = [&](size_t operand, StringRef flag, int64_t axis) {
    return in.type(operand).dim(in.node().intAttribute(flag, 0) != 0 ? 1 - axis : axis);
  };
  const ElementType element = in.node().operand(8) ? in.type(8).elementType() : ElementType::Float;
  in.setType(0, Type::tensor(element, {outer(0, "transA", 0), outer(3, "transB", 1)}));
}

void inferQuantizedConcat(Inference &in) {
  constexpr size_t first = 2, operandsPerPart = 3;
  const auto axis = normalizeAxis(in.node().intAttribute("axis", 0), in.type(first).rank());
  if (!axis)
    return;
  Shape shape(in.type(first).shape());
  for (size_t part = first + operandsPerPart; part < in.node().operands().size(); part += operandsPerPart)
    shape[*axis] = shape[*axis] + in.type(part).dim(*axis);
  in.setType(0, Type::tensor(in.type(1).elementType(), shape));
}

void inferQuantizedPool(Inference &in) {
  if (in.node().intAttribute("channels_last", 0) == 0)
    inferPool(in);
}

void inferQuantizedBinary(Inference &in) {
  if (in.type(0).hasRank() && in.type(3).hasRank())
    setShape(in, broadcastShapes(in, in.type(0).shape(), in.type(3).shape()));
}

void inferQuantizedGlobalPool(Inference &in) {
  const Type &data = in.type(0);
  if (data.rank() < 3)
    return;
  const int64_t channels = in.node().intAttribute("channels_last", 0) != 0 ? data.rank() - 1 : 1;
  Shape shape(data.rank(), 1);
  shape[0] = data.dim(0);
  shape[channels] = data.dim(channels);
  setShape(in, shape);
}

} // namespace

void addContribRules(RuleTable &table) {
  table["SkipLayerNormalization"] = table["SkipSimplifiedLayerNormalization"] = inferSkipNormalization;
  table["EmbedLayerNormalization"] = inferEmbedNormalization;
  table["Attention"] = inferVendorAttention;
  table["MultiHeadAttention"] = inferMultiHeadAttention;
  table["GroupQueryAttention"] = inferGroupQueryAttention;
  table["FusedMatMul"] = table["TransposeMatMul"] = inferFusedMatMul;
  table["MatMulNBits"] = table["MatMulBnb4"] = inferPackedMatMul;
  table["GemmFastGelu"] = [](Inference &in) { setLastDim(in, in.type(1).dim(-1)); };
  table["MatMulIntegerToFloat"] = [](Inference &in) { inferMatMul(in, 0, 1, in.type(2).elementType()); };
  table["DynamicQuantizeMatMul"] = [](Inference &in) { inferMatMul(in, 0, 1, in.type(0).elementType()); };
  table["FusedConv"] = [](Inference &in) { inferConvolution(in, 1, in.type(0).elementType()); };
  table["FusedGemm"] = inferGemm;
  table["QLinearAdd"] = table["QLinearMul"] = inferQuantizedBinary;
  table["QLinearGlobalAveragePool"] = inferQuantizedGlobalPool;
  table["GatherBlockQuantized"] = inferBlockGather;
  table["QGemm"] = inferQuantizedGemm;
  table["QLinearConcat"] = inferQuantizedConcat;
  table["CDist"] = [](Inference &in) { setShape(in, Shape{in.type(0).dim(0), in.type(1).dim(0)}); };
  table["GridSample"] = [](Inference &in) {
    setShape(in, Shape{in.type(0).dim(0), in.type(0).dim(1), in.type(1).dim(1), in.type(1).dim(2)});
  };
  table["QLinearAveragePool"] = inferQuantizedPool;
  table["QuantizeLinear"] = inferQuantize;
  table["DequantizeLinear"] = inferDequantize;
}

} // namespace onnxopt
