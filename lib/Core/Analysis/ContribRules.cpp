// ONNX Runtime's common operators. Their nodes are not checked against a schema, so these rules assume nothing.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

void inferSameAsFirst(Inference &in) { in.setType(0, in.type(0)); }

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

void inferAttention(Inference &in) {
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
}

void inferFusedMatMul(Inference &in) {
  if (llvm::all_of(in.node().attributes(),
                   [&](const Attribute &each) { return in.node().intAttribute(each.name(), 0) == 0; }))
    inferMatMul(in, 0, 1, in.type(0).elementType());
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

std::vector<CustomOperator> contribOperators() {
  std::vector<CustomOperator> operators;
  auto add = [&](std::initializer_list<const char *> names, Rule rule, const char *domain = "com.microsoft") {
    for (const char *name : names)
      operators.push_back({domain, name, true, rule});
  };
  add({"BiasGelu", "BiasSoftmax", "FastGelu", "Gelu", "GroupNorm", "QLinearLeakyRelu", "QLinearSigmoid",
       "QLinearSoftmax", "QuickGelu", "RotaryEmbedding"},
      inferSameAsFirst);
  add({"LayerNormalization", "SimplifiedLayerNormalization"}, inferSameAsFirst, "");
  add({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, inferSkipNormalization);
  add({"EmbedLayerNormalization"}, inferEmbedNormalization);
  add({"Attention"}, inferAttention);
  add({"MultiHeadAttention"}, inferMultiHeadAttention);
  add({"GroupQueryAttention"}, inferGroupQueryAttention);
  add({"FusedMatMul"}, inferFusedMatMul);
  add({"MatMulNBits"},
      [](Inference &in) { setLastDim(in, in.node().attribute("N") ? in.node().intAttribute("N", 0) : Dim()); });
  add({"MatMulIntegerToFloat"}, [](Inference &in) { inferMatMul(in, 0, 1, in.type(2).elementType()); });
  add({"DynamicQuantizeMatMul"}, [](Inference &in) { inferMatMul(in, 0, 1, in.type(0).elementType()); });
  add({"QLinearAdd", "QLinearMul"}, inferQuantizedBinary);
  add({"QLinearGlobalAveragePool"}, inferQuantizedGlobalPool);
  add({"QLinearAveragePool"},
      [](Inference &in) { in.node().intAttribute("channels_last", 0) == 0 ? inferPool(in) : void(); });
  return operators;
}

} // namespace onnxopt
