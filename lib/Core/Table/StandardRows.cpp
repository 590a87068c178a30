// The rows of ONNX's own operators. Operators with the same facts share one entry.
//
// To support a new opset, read what it changes, and add its number to the versions of each operator that it
// touches, with a `Change` if the schema does not show all of it. A test lists what is missing. Until then no pass
// touches a node of that version.
#include "Table/Rows.h"

namespace onnxopt::ops {
namespace {

using enum Property;
using enum Role;

void addUnaryOperators(Rows &rows) {
  rows.add({.kind = Kind::Unary, .range = Range::Bounded}, {{"Acos", {7, 22}},
                                                            {"Asin", {7, 22}},
                                                            {"Atan", {7, 22}},
                                                            {"Erf", {9, 13}},
                                                            {"Sigmoid", {1, 6, 13}},
                                                            {"Softsign", {1, 22}},
                                                            {"Tanh", {1, 6, 13}},
                                                            {"HardSigmoid", {1, 6, 22}}});
  rows.add({.kind = Kind::Unary, .range = Range::Logarithmic},
           {{"Acosh", {9, 22}}, {"Asinh", {9, 22}}, {"Atanh", {9, 22}}, {"Log", {1, 6, 13}}, {"Log1p", {29}}});
  rows.add({.kind = Kind::Unary, .range = Range::Exponential},
           {{"Cosh", {9, 22}}, {"Exp", {1, 6, 13}}, {"Expm1", {29}}, {"Sinh", {9, 22}}});
  rows.add({.kind = Kind::Unary, .range = Range::Linear}, {{"Celu", {12, 28}},
                                                           {"Elu", {1, 6, 22}},
                                                           {"Gelu", {20}},
                                                           {"HardSwish", {14, 22}},
                                                           {"Mish", {18, 22}},
                                                           {"Selu", {1, 6, 22}},
                                                           {"Softplus", {1, 22}},
                                                           {"Swish", {24}}});
  rows.add({.kind = Kind::Unary, .properties = Periodic, .range = Range::Bounded},
           {{"Cos", {7, 22}}, {"Sin", {7, 22}}});
  rows.add({.kind = Kind::Unary, .properties = Periodic, .range = Range::Exponential}, {{"Tan", {7, 22}}});
  rows.add({.kind = Kind::Unary, .range = Range::Root}, {{"Sqrt", {1, 6, 13}}});
  rows.add({.kind = Kind::Unary, .range = Range::Reciprocal}, {{"Reciprocal", {1, 6, 13}}});
  rows.add({.kind = Kind::Unary,
            .properties = Idempotent | PositivelyHomogeneous | NonNegative,
            .range = Range::NoLarger},
           {{"Abs", {1, 6, 13}}, {"Relu", {1, 6, 13, 14}}});
  rows.add({.kind = Kind::Unary, .properties = PositivelyHomogeneous, .range = Range::Linear},
           {{"LeakyRelu", {1, 6, 16}}});
  rows.add({.kind = Kind::Unary, .properties = Involution | Homogeneous, .range = Range::NoLarger},
           {{"Neg", {1, 6, 13}}});
  rows.add({.kind = Kind::Unary, .properties = Idempotent | Discontinuous, .range = Range::NoLarger},
           {{"Ceil", {1, 6, 13}}, {"Floor", {1, 6, 13}}, {"Round", {11, 22}}});
  rows.add({.kind = Kind::Unary, .properties = Idempotent | Discontinuous, .range = Range::Bounded},
           {{"Sign", {9, 13}}});
  rows.add({.kind = Kind::Unary, .properties = Discontinuous, .range = Range::Linear},
           {{"Shrink", {9}}, {"ThresholdedRelu", {10, 22}}});
  rows.add({.kind = Kind::Unary, .roles = {Data, Parameter, Parameter}, .range = Range::NoLarger},
           {{"Clip", {1, 6, {11, Change::Operands}, 12, 13}}});
  rows.add({.kind = Kind::Unary, .range = Range::NoLarger}, {{"Cast", {1, 6, 9, 13, 19, 21, 23, 24, 25, 28}}});
  rows.add({.kind = Kind::Unary, .properties = Involution}, {{"BitwiseNot", {18}}});
  rows.add({.kind = Kind::Unary, .properties = Involution | Predicate}, {{"Not", {1}}});
  rows.add({.kind = Kind::Unary, .properties = Predicate, .range = Range::Bounded},
           {{"IsInf", {10, 20}}, {"IsNaN", {9, 13, 20}}});
  // These work element by element, but rewrites of unary operators do not hold for them.
  rows.add({.roles = {Data, Template}, .axes = AxisRule::Aligned, .range = Range::NoLarger},
           {{"CastLike", {15, 19, 21, 23, 24, 25}}});
  rows.add({.properties = KeepsType,
            .roles = {Data, Parameter, Condition},
            .axes = AxisRule::Aligned,
            .range = Range::Linear},
           {{"Dropout", {1, 6, 7, {10, Change::Meaning}, {12, Change::Operands}, 13, 22}}});
  rows.add({.properties = Discontinuous, .axes = AxisRule::Aligned}, {{"BitCast", {26}}});
  rows.add({.axes = AxisRule::Aligned}, {{"RegexFullMatch", {20}}, {"StringConcat", {20}}});
}

void addBroadcastingOperators(Rows &rows) {
  rows.add({.kind = Kind::Broadcasting,
            .properties = Commutative | Homogeneous,
            .range = Range::Linear,
            .integerForm = IntegerForm::Rescales,
            .neutral = 0},
           {{"Add", {1, 6, {7, Change::Broadcasts}, 13, 14}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Homogeneous, .range = Range::Linear, .neutral = 0},
           {{"Sub", {1, 6, {7, Change::Broadcasts}, 13, 14}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Commutative, .range = Range::Linear, .neutral = 1},
           {{"Mul", {1, 6, {7, Change::Broadcasts}, 13, 14}}});
  rows.add({.kind = Kind::Broadcasting, .roles = {Data, Divisor}, .range = Range::Linear, .neutral = 1},
           {{"Div", {1, 6, {7, Change::Broadcasts}, 13, 14}}});
  rows.add({.kind = Kind::Broadcasting, .range = Range::Exponential, .neutral = 1},
           {{"Pow", {1, {7, Change::Broadcasts}, 12, 13, 15}}});
  rows.add({.kind = Kind::Broadcasting,
            .properties = Discontinuous | Periodic,
            .roles = {Data, Divisor},
            .range = Range::NoLarger},
           {{"Mod", {10, 13, {28, Change::MoreValues}}}});
  rows.add({.kind = Kind::Broadcasting,
            .properties = Commutative | Variadic | PositivelyHomogeneous,
            .range = Range::NoLarger},
           {{"Max", {1, 6, {8, Change::Broadcasts}, 12, 13}}, {"Min", {1, 6, {8, Change::Broadcasts}, 12, 13}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Commutative | Variadic | Homogeneous, .range = Range::Linear},
           {{"Mean", {1, 6, {8, Change::Broadcasts}, 13}}, {"Sum", {1, 6, {8, Change::Broadcasts}, 13}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Commutative | Predicate, .neutral = 1},
           {{"And", {1, {7, Change::Broadcasts}}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Commutative | Predicate, .neutral = 0},
           {{"Or", {1, {7, Change::Broadcasts}}}, {"Xor", {1, {7, Change::Broadcasts}}}});
  rows.add(
      {.kind = Kind::Broadcasting, .properties = Commutative | Predicate | Discontinuous, .range = Range::Bounded},
      {{"Equal", {1, {7, Change::Broadcasts}, 11, 13, 19}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Predicate | Discontinuous, .range = Range::Bounded},
           {{"Greater", {1, {7, Change::Broadcasts}, 9, 13}},
            {"GreaterOrEqual", {12, 16}},
            {"Less", {1, {7, Change::Broadcasts}, 9, 13}},
            {"LessOrEqual", {12, 16}}});
  rows.add({.kind = Kind::Broadcasting, .properties = Commutative},
           {{"BitwiseAnd", {18}}, {"BitwiseOr", {18}}, {"BitwiseXor", {18}}});
  rows.add({.kind = Kind::Broadcasting}, {{"BitShift", {11, 28}}});
  rows.add({.kind = Kind::Broadcasting, .roles = {Condition, Data, Data}, .range = Range::NoLarger},
           {{"Where", {9, 16}}});
  rows.add(
      {.kind = Kind::Gating, .properties = PositivelyHomogeneous, .roles = {Data, Weight}, .range = Range::Linear},
      {{"PRelu", {1, 6, {7, Change::Broadcasts}, 9, 16}}});
  rows.add({.kind = Kind::Gating, .range = Range::Linear}, {{"GeGLU", {29}}, {"SwiGLU", {28}}});
}

void addMovements(Rows &rows) {
  rows.add({.kind = Kind::Reshaping,
            .defaultAxis = 1,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Flatten", {1, 9, {11, Change::NegativeAxes}, 13, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Reshaping,
            .roles = {Data, Sizes},
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Reshape", {1, {5, Change::Operands}, 13, 14, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Reshaping,
            .properties = Selecting,
            .roles = {Data, Axes},
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Squeeze", {1, {11, Change::NegativeAxes}, {13, Change::Operands}, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Reshaping,
            .roles = {Data, Axes},
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Unsqueeze", {1, {11, Change::NegativeAxes}, {13, Change::Operands}, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Movement, .axes = AxisRule::Aligned, .range = Range::NoLarger},
           {{"Identity", {1, 13, 14, 16, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Movement,
            .axes = AxisRule::Transpose,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Transpose", {1, 13, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Movement,
            .axes = AxisRule::FirstOnly,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"DepthToSpace", {1, 11, 13, 28}}, {"SpaceToDepth", {1, 13, 28}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Sizes},
            .axes = AxisRule::Aligned,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Expand", {8, 13}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Sizes},
            .axes = AxisRule::Tile,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Tile", {1, 6, 13}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Sizes},
            .axes = AxisRule::AlongAxes,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Split", {1, 2, {11, Change::NegativeAxes}, {13, Change::Operands}, {18, Change::Meaning}}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Sizes, Sizes, Axes, Sizes},
            .axes = AxisRule::Slice,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Slice", {1, {10, Change::Operands}, {11, Change::NegativeAxes}, 13}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Indices},
            .axes = AxisRule::Gather,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"Gather", {1, {11, Change::NegativeAxes}, 13}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Indices},
            .axes = AxisRule::GatherElements,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"GatherElements", {11, 13}}});
  rows.add({.kind = Kind::Movement,
            .roles = {Data, Indices},
            .axes = AxisRule::GatherND,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"GatherND", {11, 12, 13, 29}}});
  rows.add({.kind = Kind::Movement, .properties = KeepsType, .roles = {Data, Indices}, .range = Range::NoLarger},
           {{"ReverseSequence", {10, 28}}});
  rows.add({.kind = Kind::Movement, .properties = Selecting, .roles = {Data, Condition}, .range = Range::NoLarger},
           {{"Compress", {9, {11, Change::NegativeAxes}, 28}}});
  rows.add({.kind = Kind::Joining,
            .properties = Variadic | Homogeneous,
            .axes = AxisRule::AlongAxes,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::Rescales},
           {{"Concat", {1, 4, {11, Change::NegativeAxes}, 13}}});
  rows.add({.kind = Kind::Joining,
            .roles = {Data, Sizes, Parameter, Axes},
            .axes = AxisRule::Pad,
            .range = Range::NoLarger},
           {{"Pad", {1, 2, {11, Change::Operands}, 13, 18, {19, Change::MoreValues}, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Joining, .roles = {Data, Sizes}, .range = Range::NoLarger}, {{"CenterCropPad", {18}}});
  rows.add({.kind = Kind::Joining,
            .properties = KeepsType,
            .roles = {Data, Indices},
            .axes = AxisRule::BeforeLastTwo,
            .range = Range::NoLarger},
           {{"Trilu", {14}}});
  rows.add(
      {.kind = Kind::Joining, .properties = KeepsType, .roles = {State, Data, Indices}, .range = Range::NoLarger},
      {{"TensorScatter", {24}}});
  rows.add({.kind = Kind::Joining, .roles = {Data, Indices, Sizes}, .range = Range::NoLarger},
           {{"MaxUnpool", {9, 11, 22}}});
  // With a reduction, these add up what lands in one place.
  rows.add({.properties = KeepsType,
            .roles = {Data, Indices, Data},
            .axes = AxisRule::GatherElements,
            .range = Range::Linear},
           {{"Scatter", {9, {11, Change::Retired}}},
            {"ScatterElements", {11, 13, 16, {18, Change::MoreValues}, {29, Change::MoreValues}}}});
  rows.add(
      {.properties = KeepsType, .roles = {Data, Indices, Data}, .axes = AxisRule::GatherND, .range = Range::Linear},
      {{"ScatterND", {11, 13, 16, {18, Change::MoreValues}, {29, Change::MoreValues}}}});
  rows.add({.roles = {Data, Sizes, Sizes}, .axes = AxisRule::FirstOnly, .range = Range::Linear},
           {{"Col2Im", {18}}});
  rows.add({.properties = Selecting | Discontinuous}, {{"NonZero", {9, 13}}, {"Unique", {11, 28}}});
}

void addReductions(Rows &rows) {
  rows.add({.kind = Kind::Reduction,
            .properties = Composes | PositivelyHomogeneous,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::NoLarger},
           {{"ReduceMax", {1, {11, Change::NegativeAxes}, 12, 13, {18, Change::Operands}, 20}},
            {"ReduceMin", {1, {11, Change::NegativeAxes}, 12, 13, {18, Change::Operands}, 20}}});
  rows.add({.kind = Kind::Reduction,
            .properties = Composes | Homogeneous,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::NoLarger},
           {{"ReduceMean", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}}}});
  rows.add({.kind = Kind::Reduction,
            .properties = Composes | Homogeneous,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::Sum},
           {{"ReduceSum", {1, {11, Change::NegativeAxes}, {13, Change::Operands}}}});
  rows.add({.kind = Kind::Reduction,
            .properties = Composes,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::Exponential},
           {{"ReduceProd", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}}}});
  rows.add({.kind = Kind::Reduction,
            .properties = NonNegative,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::Sum},
           {{"ReduceL1", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}}}});
  rows.add({.kind = Kind::Reduction,
            .properties = NonNegative,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::SumOfSquares},
           {{"ReduceL2", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}}},
            {"ReduceSumSquare", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}}}});
  // The results are small, but a kernel may hold the sum in their type.
  rows.add({.kind = Kind::Reduction, .roles = {Data, Axes}, .axes = AxisRule::AlongAxes, .range = Range::Sum},
           {{"ReduceLogSum", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}, 28}},
            {"ReduceLogSumExp", {1, {11, Change::NegativeAxes}, 13, {18, Change::Operands}, 28}}});
  rows.add({.kind = Kind::Cumulative,
            .properties = KeepsType | Homogeneous,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::Sum},
           {{"CumSum", {11, 14}}});
  rows.add({.kind = Kind::Cumulative,
            .properties = KeepsType,
            .roles = {Data, Axes},
            .axes = AxisRule::AlongAxes,
            .range = Range::Exponential},
           {{"CumProd", {26}}});
  rows.add({.kind = Kind::Cumulative, .properties = KeepsType, .axes = AxisRule::AlongAxes, .range = Range::Sum},
           {{"LogCumSumExp", {29}}});
  rows.add(
      {.kind = Kind::Ranking, .properties = Discontinuous, .axes = AxisRule::AlongAxes, .range = Range::NoLarger},
      {{"ArgMax", {1, {11, Change::NegativeAxes}, 12, 13}}, {"ArgMin", {1, {11, Change::NegativeAxes}, 12, 13}}});
  rows.add({.kind = Kind::Ranking,
            .properties = Discontinuous,
            .roles = {Data, Sizes},
            .axes = AxisRule::AlongAxes,
            .defaultAxis = -1,
            .range = Range::NoLarger},
           {{"TopK", {1, {10, Change::Operands}, {11, Change::NegativeAxes}, 24}}});
  rows.add({.kind = Kind::Ranking,
            .properties = Discontinuous | KeepsType,
            .axes = AxisRule::AlongAxes,
            .defaultAxis = -1,
            .range = Range::Bounded},
           {{"Hardmax", {1, {11, Change::NegativeAxes}, {13, Change::OneAxis}}}});
}

void addLayers(Rows &rows) {
  rows.add({.kind = Kind::LinearLayer,
            .roles = {Data, Weight, Bias},
            .axes = AxisRule::FirstOnly,
            .range = Range::Linear},
           {{"Conv", {1, 11, 22}}, {"ConvTranspose", {1, 11, 22}}});
  rows.add(
      {.kind = Kind::LinearLayer, .roles = {Data, Weight, Bias}, .axes = AxisRule::Gemm, .range = Range::Linear},
      {{"Gemm", {1, 6, {7, Change::Broadcasts}, 9, 11, 13, {29, Change::MoreValues}}}});
  rows.add({.kind = Kind::LinearLayer, .roles = {Data, Weight}, .axes = AxisRule::MatMul, .range = Range::Linear},
           {{"MatMul", {1, 9, 13}}});
  rows.add({.kind = Kind::LinearLayer, .roles = {Data, Weight, ZeroPoint, ZeroPoint}, .axes = AxisRule::FirstOnly},
           {{"ConvInteger", {10}}});
  rows.add({.kind = Kind::LinearLayer, .roles = {Data, Weight, ZeroPoint, ZeroPoint}, .axes = AxisRule::MatMul},
           {{"MatMulInteger", {10}}});
  rows.add({.kind = Kind::LinearLayer,
            .roles = {Data, QuantizationScale, ZeroPoint, Weight, QuantizationScale, ZeroPoint, QuantizationScale,
                      ZeroPoint, Bias},
            .axes = AxisRule::FirstOnly},
           {{"QLinearConv", {10}}});
  rows.add({.kind = Kind::LinearLayer,
            .roles = {Data, QuantizationScale, ZeroPoint, Weight, QuantizationScale, ZeroPoint, QuantizationScale,
                      ZeroPoint},
            .axes = AxisRule::MatMul},
           {{"QLinearMatMul", {10, 21}}});
  rows.add({.properties = Variadic, .axes = AxisRule::Einsum, .range = Range::Linear}, {{"Einsum", {12, 28}}});
  rows.add({.roles = {Data, Weight, Coordinates, Bias, Data}, .range = Range::Linear}, {{"DeformConv", {19, 22}}});
  rows.add({.roles = {Data, Weight, Indices, Bias}, .range = Range::Linear}, {{"GroupedMatMul", {29}}});
  rows.add({.roles = {Data, Weight, Bias, State}, .axes = AxisRule::FirstOnly, .range = Range::Linear},
           {{"CausalConvWithState", {27, {29, Change::MoreValues}}}});
  // BatchNormalization scales by stored statistics, so a large operand gives a large result.
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Weight, Bias, Parameter, Divisor},
            .axes = AxisRule::FirstOnly,
            .range = Range::Linear},
           {{"BatchNormalization", {1, 6, 7, 9, {14, Change::Meaning}, 15}}});
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .roles = {Data, Weight, Bias},
            .axes = AxisRule::FirstOnly,
            .range = Range::Normalized},
           {{"GroupNormalization", {{18, Change::Retired}, {21, Change::Meaning}}},
            {"InstanceNormalization", {1, 6, 22}}});
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType | OmitsResults,
            .roles = {Data, Weight, Bias},
            .axes = AxisRule::BeforeAxis,
            .defaultAxis = -1,
            .range = Range::Normalized},
           {{"LayerNormalization", {17}}});
  rows.add({.kind = Kind::Normalization,
            .roles = {Data, Weight},
            .axes = AxisRule::BeforeAxis,
            .defaultAxis = -1,
            .range = Range::Normalized},
           {{"RMSNormalization", {23}}});
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .axes = AxisRule::AlongAxes,
            .defaultAxis = -1,
            .range = Range::Bounded},
           {{"LpNormalization", {1, 22}}, {"Softmax", {1, {11, Change::NegativeAxes}, {13, Change::OneAxis}}}});
  rows.add({.kind = Kind::Normalization,
            .properties = KeepsType,
            .axes = AxisRule::AlongAxes,
            .defaultAxis = -1,
            .range = Range::Linear},
           {{"LogSoftmax", {1, {11, Change::NegativeAxes}, {13, Change::OneAxis}}}});
  rows.add(
      {.kind = Kind::Normalization, .properties = KeepsType, .axes = AxisRule::FirstOnly, .range = Range::Linear},
      {{"LRN", {1, 13}}});
  rows.add({.kind = Kind::Normalization, .properties = KeepsType, .range = Range::Normalized},
           {{"MeanVarianceNormalization", {9, 13, {29, Change::MoreValues}}}});
  rows.add({.kind = Kind::Pooling,
            .properties = Homogeneous,
            .axes = AxisRule::FirstOnly,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::Rescales},
           {{"AveragePool", {1, 7, 10, 11, 19, {22, Change::Meaning}}}, {"GlobalAveragePool", {1, 22}}});
  rows.add({.kind = Kind::Pooling,
            .properties = PositivelyHomogeneous | OmitsResults,
            .axes = AxisRule::FirstOnly,
            .range = Range::NoLarger,
            .integerForm = IntegerForm::SharesScale},
           {{"MaxPool", {1, 8, 10, 11, 12, {22, Change::Meaning}}}});
  rows.add({.kind = Kind::Pooling,
            .properties = PositivelyHomogeneous,
            .axes = AxisRule::FirstOnly,
            .range = Range::NoLarger},
           {{"GlobalMaxPool", {1, 22}}});
  rows.add(
      {.kind = Kind::Pooling, .properties = NonNegative, .axes = AxisRule::FirstOnly, .range = Range::SumOfSquares},
      {{"GlobalLpPool", {1, 2, 22}}, {"LpPool", {1, 2, 11, 18, {22, Change::Meaning}}}});
  rows.add({.kind = Kind::Recurrent,
            .properties = OmitsResults,
            .roles = {Data, Weight, Weight, Bias, Indices, State},
            .axes = AxisRule::LSTM,
            .range = Range::Linear},
           {{"GRU", {1, 3, 7, 14, 22}}, {"RNN", {1, 7, 14, 22}}});
  rows.add({.kind = Kind::Recurrent,
            .properties = OmitsResults,
            .roles = {Data, Weight, Weight, Bias, Indices, State, State, Bias},
            .axes = AxisRule::LSTM,
            .range = Range::Linear},
           {{"LSTM", {1, 7, 14, 22}}});
  rows.add({.kind = Kind::Attention,
            .roles = {Data, Data, Data, Condition, State, State, Indices},
            .axes = AxisRule::Attention,
            .range = Range::Linear},
           {{"Attention", {23, {24, Change::MoreValues}, 25}}});
  rows.add({.kind = Kind::Attention, .roles = {Data, Data, Data, State, Data, Data}, .range = Range::Linear},
           {{"LinearAttention", {27, {29, Change::MoreValues}}}});
  rows.add({.properties = KeepsType,
            .roles = {Data, Weight, Weight, Indices},
            .axes = AxisRule::RotaryEmbedding,
            .range = Range::Linear},
           {{"RotaryEmbedding", {23}}});
  rows.add({.roles = {Data, Indices, Weight}, .range = Range::Sum},
           {{"NegativeLogLikelihoodLoss", {12, 13, 22}}, {"SoftmaxCrossEntropyLoss", {12, 13}}});
}

void addImageAndSignalOperators(Rows &rows) {
  rows.add({.roles = {Data, Coordinates, Sizes, Sizes}, .axes = AxisRule::Resize, .range = Range::NoLarger},
           {{"Resize", {10, {11, Change::Meaning}, 13, 18, {19, Change::MoreValues}}}});
  rows.add({.roles = {Data, Sizes}, .axes = AxisRule::Resize, .range = Range::NoLarger},
           {{"Upsample", {1, 7, {9, Change::Operands}, {10, Change::Retired}}}});
  rows.add({.roles = {Data, Coordinates}, .axes = AxisRule::FirstOnly, .range = Range::NoLarger},
           {{"GridSample", {16, {20, Change::Meaning}, 22}}});
  rows.add({.roles = {Data, Coordinates}, .range = Range::NoLarger}, {{"MaxRoiPool", {1, 22}}});
  rows.add({.roles = {Data, Coordinates, Indices}, .range = Range::NoLarger},
           {{"RoiAlign", {10, {16, Change::Meaning}, 22}}});
  rows.add({.roles = {Coordinates, Sizes}}, {{"AffineGrid", {20}}});
  rows.add({.properties = Selecting | Discontinuous, .roles = {Coordinates, Data, Sizes, Parameter, Parameter}},
           {{"NonMaxSuppression", {10, 11}}});
  rows.add({.roles = {Data, Sizes, Axes}, .axes = AxisRule::FirstOnly, .range = Range::Sum},
           {{"DFT", {17, {20, Change::Operands}}}});
  rows.add({.roles = {Data, Sizes, Weight, Sizes}, .axes = AxisRule::FirstOnly, .range = Range::Sum},
           {{"STFT", {17}}});
  rows.add({.range = Range::Exponential}, {{"Det", {11, 22}}});
  rows.add({}, {{"ImageDecoder", {20}}});
}

void addQuantizationOperators(Rows &rows) {
  rows.add({.kind = Kind::Quantization,
            .properties = Discontinuous,
            .roles = {Data, QuantizationScale, ZeroPoint},
            .axes = AxisRule::QuantizeLinear,
            .defaultAxis = 1},
           {{"QuantizeLinear", {10, {13, Change::MoreValues}, 19, 21, 23, 24, 25, 28}}});
  rows.add({.kind = Kind::Quantization,
            .roles = {Data, QuantizationScale, ZeroPoint},
            .axes = AxisRule::QuantizeLinear,
            .defaultAxis = 1},
           {{"DequantizeLinear", {10, {13, Change::MoreValues}, 19, 21, 23, 24, 25, 28}}});
  rows.add({.kind = Kind::Quantization, .properties = Discontinuous}, {{"DynamicQuantizeLinear", {11}}});
  rows.add({.kind = Kind::Quantization}, {{"DequantizePacked", {29}}, {"Pack", {29}}});
  rows.add({.kind = Kind::Quantization, .roles = {Data, Sizes}}, {{"Unpack", {29}}});
}

void addGenerators(Rows &rows) {
  rows.add({.kind = Kind::Generator}, {{"Constant", {1, 9, 11, 12, 13, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Generator, .roles = {Sizes}, .range = Range::NoLarger},
           {{"ConstantOfShape", {9, 20, 21, 23, 24, 25}}});
  rows.add(
      {.kind = Kind::Generator, .roles = {Template}, .range = Range::Bounded},
      {{"EyeLike", {9, 22}}, {"Shape", {1, 13, 15, 19, 21, 23, 24, 25}}, {"Size", {1, 13, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::Generator, .roles = {Sizes}}, {{"BlackmanWindow", {17}},
                                                         {"HammingWindow", {17, {29, Change::Meaning}}},
                                                         {"HannWindow", {17}},
                                                         {"MelWeightMatrix", {17}},
                                                         {"Range", {11, 27}}});
  rows.add({.kind = Kind::Generator, .properties = Random},
           {{"RandomNormal", {1, 22}}, {"RandomUniform", {1, 22}}});
  rows.add({.kind = Kind::Generator, .properties = Random, .roles = {Template}},
           {{"RandomNormalLike", {1, 22}}, {"RandomUniformLike", {1, 22}}});
  rows.add({.properties = Random}, {{"Bernoulli", {15, 22}}, {"Multinomial", {7, 22}}});
  rows.add({.roles = {Indices, Sizes, Parameter}, .range = Range::NoLarger},
           {{"OneHot", {9, {11, Change::NegativeAxes}, 28}}});
}

void addControlFlowAndContainers(Rows &rows) {
  rows.add({.kind = Kind::ControlFlow, .roles = {Condition}, .range = Range::Linear},
           {{"If", {1, 11, 13, 16, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::ControlFlow,
            .properties = Variadic,
            .roles = {Parameter, Condition, State},
            .range = Range::Linear},
           {{"Loop", {1, 11, 13, 16, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::ControlFlow, .properties = Variadic, .range = Range::Linear},
           {{"Scan", {8, {9, Change::Meaning}, {11, Change::NegativeAxes}, 16, 19, 21, 23, 24, 25}}});
  rows.add({.kind = Kind::ControlFlow, .properties = Variadic}, {{"SequenceMap", {17}}});
  rows.add({.kind = Kind::Container}, {{"ConcatFromSequence", {11}},
                                       {"Optional", {15, 28}},
                                       {"OptionalGetElement", {15, 18, 28}},
                                       {"OptionalHasElement", {15, 18, 28}},
                                       {"SequenceEmpty", {11}},
                                       {"SequenceLength", {11}}});
  rows.add({.kind = Kind::Container, .properties = Variadic}, {{"SequenceConstruct", {11}}});
  rows.add({.kind = Kind::Container, .roles = {Data, Indices}}, {{"SequenceAt", {11}}, {"SequenceErase", {11}}});
  rows.add({.kind = Kind::Container, .roles = {Data, Data, Indices}}, {{"SequenceInsert", {11}}});
  rows.add({.kind = Kind::Container, .roles = {Data, Sizes}}, {{"SplitToSequence", {11, 24}}});
  rows.add({.properties = Selecting}, {{"StringNormalizer", {10}}, {"StringSplit", {20}}});
  rows.add({}, {{"TfIdfVectorizer", {9}}});
}

void addClassicalModels(Rows &rows) {
  rows.add({.domain = "ai.onnx.ml", .kind = Kind::Container},
           {{"CastMap", {1}}, {"DictVectorizer", {1}}, {"ZipMap", {1}}});
  rows.add({.domain = "ai.onnx.ml", .properties = Discontinuous, .axes = AxisRule::FirstOnly},
           {{"Binarizer", {1}},
            {"CategoryMapper", {1}},
            {"Imputer", {1}},
            {"LabelEncoder", {1, 2, 4}},
            {"OneHotEncoder", {1}},
            {"TreeEnsemble", {5}},
            {"TreeEnsembleClassifier", {1, 3, {5, Change::Retired}}},
            {"TreeEnsembleRegressor", {1, 3, {5, Change::Retired}}},
            {"LinearClassifier", {1}},
            {"SVMClassifier", {1}}});
  rows.add({.domain = "ai.onnx.ml", .roles = {Data, Indices}}, {{"ArrayFeatureExtractor", {1}}});
  rows.add({.domain = "ai.onnx.ml", .properties = Variadic}, {{"FeatureVectorizer", {1}}});
  rows.add({.domain = "ai.onnx.ml", .axes = AxisRule::FirstOnly},
           {{"LinearRegressor", {1}}, {"Normalizer", {1}}, {"Scaler", {1}}, {"SVMRegressor", {1}}});
}

} // namespace

Rows makeStandardRows() {
  constexpr size_t roughCount = 256;
  Rows rows(roughCount);
  addUnaryOperators(rows);
  addBroadcastingOperators(rows);
  addMovements(rows);
  addReductions(rows);
  addLayers(rows);
  addImageAndSignalOperators(rows);
  addQuantizationOperators(rows);
  addGenerators(rows);
  addControlFlowAndContainers(rows);
  addClassicalModels(rows);
  return rows;
}

} // namespace onnxopt::ops
