// The rows of the operators that ONNX Runtime adds to ONNX's. Their shape rules are in Analysis/ContribRules.cpp.
#include "Table/Rows.h"

namespace onnxopt::ops {
namespace {

using enum Property;
using enum Role;

constexpr const char *microsoft = "com.microsoft";

void addElementwiseOperators(Rows &rows) {
  rows.add({.domain = microsoft, .kind = Kind::Unary, .range = Range::Linear}, {"Gelu", "QuickGelu"});
  rows.add({.domain = microsoft, .kind = Kind::Unary, .roles = {Data, Bias}, .range = Range::Linear},
           {"BiasGelu", "FastGelu"});
  rows.add({.domain = microsoft,
            .kind = Kind::Unary,
            .roles = {Data, QuantizationScale, ZeroPoint, QuantizationScale, ZeroPoint}},
           {"QLinearLeakyRelu", "QLinearSigmoid"});
  rows.add({.domain = microsoft, .kind = Kind::Gating, .roles = {Data, Bias, Data}, .range = Range::Linear},
           {"BiasAdd"});
  rows.add({.domain = microsoft,
            .roles = {Data, QuantizationScale, ZeroPoint, Data, QuantizationScale, ZeroPoint, QuantizationScale,
                      ZeroPoint},
            .axes = AxisRule::Aligned},
           {"QLinearAdd", "QLinearMul"});
  rows.add({.domain = microsoft,
            .roles = {Condition, Data, QuantizationScale, ZeroPoint, Data, QuantizationScale, ZeroPoint,
                      QuantizationScale, ZeroPoint},
            .axes = AxisRule::Aligned},
           {"QLinearWhere"});
}

void addVendorLayers(Rows &rows) {
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .roles = {Data, Weight},
            .axes = AxisRule::MatMul,
            .range = Range::Linear},
           {"FusedMatMul", "TransposeMatMul"});
  rows.add({.domain = microsoft,
            .properties = KeepsType,
            .roles = {Data, Indices},
            .axes = AxisRule::BeforeLastTwo,
            .range = Range::NoLarger},
           {"Trilu"});
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .roles = {Data, Weight, QuantizationScale, ZeroPoint, Indices, Bias},
            .axes = AxisRule::BeforeLast,
            .range = Range::Linear},
           {"MatMulNBits"});
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .roles = {Data, Weight, QuantizationScale},
            .axes = AxisRule::BeforeLast},
           {"MatMulBnb4"});
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .roles = {Data, Weight, QuantizationScale, QuantizationScale, ZeroPoint, ZeroPoint, Bias},
            .axes = AxisRule::MatMul},
           {"MatMulIntegerToFloat"});
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .roles = {Data, QuantizationScale, ZeroPoint, Weight, QuantizationScale, ZeroPoint, Bias,
                      QuantizationScale, ZeroPoint},
            .axes = AxisRule::Gemm},
           {"QGemm"});
  // It takes one scale from its whole operand, so no axis is parallel.
  rows.add({.domain = microsoft,
            .kind = Kind::LinearLayer,
            .properties = Discontinuous,
            .roles = {Data, Weight, QuantizationScale, ZeroPoint, Bias}},
           {"DynamicQuantizeMatMul"});
  // These end in an activation.
  rows.add({.domain = microsoft,
            .roles = {Data, Weight, Bias, Data},
            .axes = AxisRule::FirstOnly,
            .range = Range::Linear},
           {"FusedConv"});
  rows.add({.domain = microsoft, .roles = {Data, Weight, Bias}, .axes = AxisRule::Gemm, .range = Range::Linear},
           {"FusedGemm"});
  rows.add(
      {.domain = microsoft, .roles = {Data, Weight, Bias}, .axes = AxisRule::BeforeLast, .range = Range::Linear},
      {"GemmFastGelu"});
  rows.add(
      {.domain = microsoft, .properties = KeepsType, .roles = {Data, Weight, Bias}, .axes = AxisRule::FirstOnly},
      {"GroupNorm"});
  rows.add({.domain = microsoft,
            .kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Data, Weight, Bias, Data},
            .axes = AxisRule::BeforeLast,
            .range = Range::Normalized},
           {"SkipLayerNormalization"});
  rows.add({.domain = microsoft,
            .kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Data, Weight, Data},
            .axes = AxisRule::BeforeLast,
            .range = Range::Normalized},
           {"SkipSimplifiedLayerNormalization"});
  rows.add({.domain = microsoft,
            .kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Data},
            .range = Range::Bounded},
           {"BiasSoftmax"});
  rows.add({.domain = microsoft,
            .kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, QuantizationScale, ZeroPoint, QuantizationScale, ZeroPoint},
            .axes = AxisRule::BeforeAxis,
            .defaultAxis = -1},
           {"QLinearSoftmax"});
  rows.add({.domain = microsoft,
            .roles = {Indices, Indices, Weight, Weight, Weight, Weight, Bias, Condition, Indices},
            .range = Range::Normalized},
           {"EmbedLayerNormalization"});
  rows.add({.domain = microsoft,
            .kind = Kind::Pooling,
            .roles = {Data, QuantizationScale, ZeroPoint, QuantizationScale, ZeroPoint},
            .axes = AxisRule::FirstOnly},
           {"QLinearAveragePool", "QLinearGlobalAveragePool"});
  rows.add({.domain = microsoft,
            .kind = Kind::Attention,
            .roles = {Data, Weight, Bias, Condition, State, Condition, Sizes},
            .range = Range::Linear},
           {"Attention"});
  rows.add({.domain = microsoft,
            .kind = Kind::Attention,
            .roles = {Data, Data, Data, Bias, Condition, Condition, State, State, Sizes, Indices},
            .range = Range::Linear},
           {"MultiHeadAttention"});
  rows.add({.domain = microsoft,
            .kind = Kind::Attention,
            .roles = {Data, Data, Data, State, State, Sizes, Sizes, Data, Data, Indices, Condition, Data,
                      QuantizationScale, QuantizationScale},
            .range = Range::Linear},
           {"GroupQueryAttention"});
  rows.add({.domain = microsoft, .kind = Kind::Attention},
           {"DecoderAttention", "DecoderMaskedMultiHeadAttention", "DecoderMaskedSelfAttention",
            "DynamicSparseAttention", "LinearAttention", "LongformerAttention", "PackedAttention",
            "PackedMultiHeadAttention", "PagedAttention", "QAttention", "QOrderedAttention",
            "QOrderedLongformerAttention", "SparseAttention", "SparsePagedAttention"});
  rows.add({.domain = microsoft, .kind = Kind::Recurrent}, {"AttnLSTM", "DynamicQuantizeLSTM"});
  rows.add({.domain = microsoft,
            .properties = KeepsType,
            .roles = {Data, Indices, Weight, Weight},
            .range = Range::Linear},
           {"RotaryEmbedding"});
}

void addOthers(Rows &rows) {
  rows.add({.domain = microsoft,
            .kind = Kind::Quantization,
            .properties = Discontinuous,
            .roles = {Data, QuantizationScale, ZeroPoint},
            .axes = AxisRule::QuantizeLinear,
            .defaultAxis = 1},
           {"QuantizeLinear"});
  rows.add({.domain = microsoft,
            .kind = Kind::Quantization,
            .roles = {Data, QuantizationScale, ZeroPoint},
            .axes = AxisRule::QuantizeLinear,
            .defaultAxis = 1},
           {"DequantizeLinear"});
  rows.add({.domain = microsoft, .kind = Kind::Quantization},
           {"DequantizeBFP", "DequantizeWithOrder", "QuantizeBFP", "QuantizeWithOrder"});
  rows.add({.domain = microsoft, .roles = {Data, Indices, QuantizationScale, ZeroPoint}, .range = Range::Linear},
           {"GatherBlockQuantized"});
  rows.add(
      {.domain = microsoft, .roles = {Data, Coordinates}, .axes = AxisRule::FirstOnly, .range = Range::NoLarger},
      {"GridSample"});
  rows.add({.domain = microsoft, .roles = {Data, Coordinates, Indices, Sizes}}, {"CropAndResize"});
  rows.add({.domain = microsoft, .roles = {Data, Sizes, Parameter}}, {"Pad"});
  rows.add({.domain = microsoft, .roles = {Data, Axes}}, {"ExpandDims"});
  rows.add({.domain = microsoft, .kind = Kind::Generator, .roles = {Sizes, Sizes, Sizes}}, {"Range"});
  rows.add({.domain = microsoft, .kind = Kind::ControlFlow, .properties = Random},
           {"BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"});
  // These draw random numbers, or hold a program that we cannot see.
  rows.add({.domain = microsoft, .properties = Random},
           {"BiasDropout", "BitmaskBiasDropout", "BitmaskDropout", "EPContext", "Snpe"});
  // Of the rest we know only that equal operands give equal results.
  rows.add({.domain = microsoft}, {"BiasSplitGelu",
                                   "BifurcationDetector",
                                   "BranchwiseRMSNorm",
                                   "CDist",
                                   "CausalConvWithState",
                                   "ComplexMul",
                                   "ComplexMulConj",
                                   "ConvStateReplay",
                                   "ConvTransposeWithDynamicPads",
                                   "DynamicTimeWarping",
                                   "EngramGate",
                                   "FusedMatMulActivation",
                                   "GatedAdd",
                                   "GatedDeltaNet",
                                   "GatedDeltaNetStateReplay",
                                   "GatedRMSNorm",
                                   "GatedRelativePositionBias",
                                   "GatherND",
                                   "GatherPacked",
                                   "GemmFloat8",
                                   "GemmaRotaryEmbedding",
                                   "HyperConnectionLowRankMix",
                                   "HyperConnectionPostMix",
                                   "HyperConnectionPreMix",
                                   "Inverse",
                                   "Irfft",
                                   "IsAllFinite",
                                   "LinearAttentionGate",
                                   "MRotaryEmbedding",
                                   "Mamba2Verify",
                                   "MatMulBlockQuantizedFp4Weight",
                                   "MatMulBlockQuantizedFp8Weight",
                                   "MatMulFpQ4",
                                   "MatMulInteger16",
                                   "MatMulNBitsMlp",
                                   "MatMulNBitsQLoRA",
                                   "MatMulNBitsQkv",
                                   "MatMulPacked",
                                   "MaxpoolWithMask",
                                   "MoE",
                                   "MoEGroupRouter",
                                   "MoEPacked",
                                   "MulInteger",
                                   "MurmurHash3",
                                   "NGramHashMapping",
                                   "NGramRepeatBlock",
                                   "NhwcConv",
                                   "NhwcFusedConv",
                                   "NhwcMaxPool",
                                   "PackedSparseAttentionIndexer",
                                   "PackedSparseAttentionIndexerMerge",
                                   "QEmbedLayerNormalization",
                                   "QLinearConcat",
                                   "QLinearConv",
                                   "QLinearReduceMean",
                                   "QMoE",
                                   "QOrderedGelu",
                                   "QOrderedLayerNormalization",
                                   "QOrderedMatMul",
                                   "RMSNormRotary",
                                   "ReduceSumInteger",
                                   "RelativePositionBias",
                                   "RemovePadding",
                                   "RestorePadding",
                                   "Rfft",
                                   "RouterGateUpProj",
                                   "SampleOp",
                                   "ScaledSiLU",
                                   "SkipGroupNorm",
                                   "SparseAttentionIndexer",
                                   "SparseToDenseMatMul",
                                   "SpeculativePrefixCommit",
                                   "SwiGLU",
                                   "Tokenizer",
                                   "TorchEmbedding",
                                   "UnfoldTensor",
                                   "Unique",
                                   "VarlenCausalConvWithState",
                                   "VarlenNGramHashMapping",
                                   "WordConvEmbedding"});
}

void addOperatorsInOnnxDomain(Rows &rows) {
  // The runtime had LayerNormalization before opset 17 did.
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Weight, Bias},
            .axes = AxisRule::BeforeAxis,
            .defaultAxis = -1,
            .range = Range::Normalized},
           {"LayerNormalization"});
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Weight},
            .axes = AxisRule::BeforeAxis,
            .defaultAxis = -1,
            .range = Range::Normalized},
           {"SimplifiedLayerNormalization"});
  // Experimental operators of early opsets.
  rows.add({.kind = Kind::Unary, .range = Range::Linear}, {"Affine", "ParametricSoftplus", "Scale", "ScaledTanh"});
  rows.add({.properties = KeepsType, .axes = AxisRule::FirstOnly, .range = Range::Linear}, {"ImageScaler"});
  rows.add({.axes = AxisRule::FirstOnly, .range = Range::NoLarger}, {"Crop"});
  rows.add({.roles = {Data, Sizes, Sizes, Axes}, .range = Range::NoLarger}, {"DynamicSlice"});
}

} // namespace

Rows makeVendorRows() {
  constexpr size_t roughCount = 192;
  Rows rows(roughCount);
  addElementwiseOperators(rows);
  addVendorLayers(rows);
  addOthers(rows);
  addOperatorsInOnnxDomain(rows);
  return rows;
}

} // namespace onnxopt::ops
