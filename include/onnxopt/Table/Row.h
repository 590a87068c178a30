// The operator table: one row for each operator, and one column for each fact that passes ask about.
//
// A plugin adds the row of its own operator with `Registry::addRow`. Every column has a default that claims
// nothing:
//
//   registry.addRow({.domain = "com.acme", .opType = "Swish", .kind = ops::Kind::Unary,
//                    .range = ops::Range::Linear});
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <optional>

namespace onnxopt {

class Inference;
class Node;
class Shapes;
struct Cost;

namespace ops {

enum class Kind : uint8_t {
  Other,
  /// Each element of the result depends on the same element of the first operand, as in Relu or Cast. Further
  /// operands are single numbers, or a bias along the last axis.
  Unary,
  /// Elementwise over operands that broadcast together, as in Add or Where.
  Broadcasting,
  /// Elementwise, but the result has the shape of the first operand, as in PRelu.
  Gating,
  /// Gives the elements of the first operand, in order, in another shape, as Reshape and Squeeze do.
  Reshaping,
  /// Each element of a result is a copy of an element of the first operand, as in Transpose or Gather.
  Movement,
  /// Each element of the result is a copy of an element of some operand, or 0, as in Concat or Pad.
  Joining,
  /// One of ONNX's Reduce operators.
  Reduction,
  /// A running total along an axis, such as CumSum.
  Cumulative,
  /// Finds the largest or smallest elements along an axis, as ArgMax and TopK do.
  Ranking,
  /// Multiplies data by a weight and sums the products, as Conv and MatMul do.
  LinearLayer,
  /// Scales data by its own statistics. The result is then multiplied by the weight, and the bias is added.
  Normalization,
  Pooling,
  Recurrent,
  Attention,
  /// Converts between floats and quantized numbers. Runtimes look for these nodes, so they are not folded.
  Quantization,
  /// Makes a tensor without reading the elements of any data, as Range and Shape do.
  Generator,
  /// Has a body, as If and Loop do.
  ControlFlow,
  /// Works on sequences, optionals or maps.
  Container,
};

/// Combine them with `|`.
enum class Property : uint32_t {
  None = 0,
  /// Two operands can be swapped without changing a bit of the result, the sign of a zero aside.
  Commutative = 1 << 0,
  /// f(f(x)) is f(x).
  Idempotent = 1 << 1,
  /// f(f(x)) is x.
  Involution = 1 << 2,
  /// A reduction that gives a single element unchanged, and can be done in two steps.
  Composes = 1 << 3,
  /// The result is bool.
  Predicate = 1 << 4,
  /// Two runs on the same operands may differ, or the node has an effect. It is never folded or merged.
  Random = 1 << 5,
  /// The shape of the results depends on the data, but their size is bounded by that of the operands.
  Selecting = 1 << 6,
  /// Multiplying all data operands by one number multiplies the result by it.
  Homogeneous = 1 << 7,
  /// The same, but only for a positive number.
  PositivelyHomogeneous = 1 << 8,
  /// The result can jump when an operand moves by its last bit, as in Floor or Less.
  Discontinuous = 1 << 9,
  /// The result depends on the low digits of a large operand, as in Sin.
  Periodic = 1 << 10,
  /// The first result has the element type and the shape of the first operand.
  KeepsType = 1 << 11,
  /// Leaving out an optional result changes nothing else.
  OmitsResults = 1 << 12,
  /// Takes any number of operands, which have the last of its roles.
  Variadic = 1 << 13,
  /// No element of the result is negative.
  NonNegative = 1 << 14,
};
constexpr Property operator|(Property a, Property b) {
  return static_cast<Property>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

/// What an operand is to its operator.
enum class Role : uint8_t {
  Data,
  Weight,
  /// Is added, so zeros mean the same as leaving it out.
  Bias,
  /// What an earlier step left, such as a cache or the initial state of an LSTM.
  State,
  /// A number or two, such as a bound of Clip.
  Parameter,
  /// The operator divides by it, or by its root, so even a tiny value matters.
  Divisor,
  Condition,
  QuantizationScale,
  ZeroPoint,
  Axes,
  /// Decides the shape of a result: a target shape, bounds, pads, counts, or the scales of a Resize.
  Sizes,
  Indices,
  /// Real positions within the data, such as the grid of GridSample.
  Coordinates,
  /// Only its type or shape is read.
  Template,
};

/// How the axes of the operands lead to those of the results. An axis is "parallel" if the operator treats each
/// position along it by itself, so that the axis may hold a batch or be moved by a Transpose.
enum class AxisRule : uint8_t {
  /// Follows from the kind if that is elementwise. Otherwise nothing is known.
  Unknown,
  /// All axes are parallel, and the operands line up at their last axes, as in NumPy.
  Aligned,
  /// All axes are parallel but those in the attribute `axis` or `axes`, or in an operand with the role Axes.
  AlongAxes,
  /// The axes before the attribute `axis` are parallel. Further operands line up at their last axes.
  BeforeAxis,
  /// All axes but the last are parallel. Further data operands line up at their last axes.
  BeforeLast,
  /// All axes but the last two are parallel.
  BeforeLastTwo,
  /// Only the first axis of the data operands is parallel.
  FirstOnly,
  // The rest are the rules of the ONNX operators that they are named after.
  MatMul,
  Gemm,
  Einsum,
  Transpose,
  Gather,
  GatherElements,
  GatherND,
  Slice,
  Pad,
  Resize,
  Tile,
  QuantizeLinear,
  LSTM,
  Attention,
  RotaryEmbedding,
};

/// How large the results are, which decides whether a node can compute in float16.
enum class Range : uint8_t {
  /// The node stays in float32. Any other range says that an operator without a schema takes float16 for all its
  /// float32 operands, and then gives float16.
  Unknown,
  /// Within a few units of 0, whatever the operands are, as in Sigmoid.
  Bounded,
  /// Like the logarithm of the operand.
  Logarithmic,
  /// Like the root of the operand.
  Root,
  /// No larger than the largest operand, as in Relu, Max or Transpose.
  NoLarger,
  /// About as large as the operands, as in Add or Conv.
  Linear,
  /// Of an ordinary size however large the operand is, as after a normalization.
  Normalized,
  /// A sum of many elements.
  Sum,
  /// A sum of many squares, or the root of one.
  SumOfSquares,
  /// Like a power of the operand, or the product of many elements.
  Exponential,
  /// Large where the operand is small.
  Reciprocal,
};

/// What static quantization does with a node that stands between two layers.
enum class IntegerForm : uint8_t {
  /// It stays in floats.
  None,
  /// It only picks elements, so its result has the scale of its operand.
  SharesScale,
  /// Runtimes have an integer kernel for it, whose result has a scale of its own.
  Rescales,
};

/// What a version of an operator changed, beyond what its schema shows. The schema shows new types, new attributes,
/// and operands that are new or have become optional.
enum class Change : uint8_t {
  None,
  /// Axes or indices may be negative.
  NegativeAxes,
  /// An attribute became an operand.
  Operands,
  /// The operands broadcast.
  Broadcasts,
  /// It works along one axis, by default the last, rather than across all from `axis` on.
  OneAxis,
  /// It takes ranks or attribute values that it did not take.
  MoreValues,
  /// The same node may compute something else.
  Meaning,
  /// The operator is deprecated.
  Retired,
};

struct Version {
  Version(int64_t opset, Change change = Change::None) : opset(opset), change(change) {}
  int64_t opset;
  Change change;
};

struct Row {
  std::string domain = {}; ///< Empty for ONNX's own.
  std::string opType = {};
  Kind kind = Kind::Other;
  Property properties = Property::None;
  /// One for each operand. Empty if all operands are data.
  std::vector<Role> roles = {};
  AxisRule axes = AxisRule::Unknown;
  /// What the attribute `axis` is if a node leaves it out.
  int64_t defaultAxis = 0;
  Range range = Range::Unknown;
  IntegerForm integerForm = IntegerForm::None;
  /// Of an operator that ONNX defines: each version that this row has been checked against, oldest first.
  std::vector<Version> versions = {};
  /// Needed unless the operator is elementwise or a normalization, or has the property KeepsType or the axis rule
  /// MatMul. Without known shapes, a batch cannot be repaired across it and it stays in float32.
  std::function<void(Inference &)> inferShapes = {};
  /// The second of two operands with which the operator gives its first, as 0 is for Add.
  std::optional<double> neutral = {};
  /// Without this, the multiply-adds follow from the kind and the axis rule, and the node moves its operands and
  /// results once. Analysis/Cost.h has the type.
  std::function<Cost(const Node &, Shapes &)> cost = {};

  bool has(Property property) const {
    return (static_cast<uint32_t>(properties) & static_cast<uint32_t>(property)) != 0;
  }
  bool isElementwise() const { return kind == Kind::Unary || kind == Kind::Broadcasting || kind == Kind::Gating; }
  /// Whether each element of a result is a copy of an element of the first operand.
  bool rearranges() const { return kind == Kind::Reshaping || kind == Kind::Movement; }
  Role roleOf(size_t operand) const;
  /// The first operand with that role.
  std::optional<size_t> operandWith(Role role) const;
  /// The opset that made a change; 0 if none did.
  int64_t opsetOf(Change change) const;
  /// Such as "Conv" or "com.microsoft.Gelu".
  std::string qualifiedOpType() const { return domain.empty() ? opType : domain + "." + opType; }
};

/// The rows of ONNX's own operators, in the domains "" and "ai.onnx.ml".
ArrayRef<Row> standardRows();
/// The rows of the operators that ONNX Runtime adds: those in "com.microsoft", and a few in ONNX's own domain.
ArrayRef<Row> vendorRows();
/// Null if there is none. To ask about a node, use `rowOf`, which also checks the node and knows plugins' rows.
const Row *findStandardRow(StringRef domain, StringRef opType);
const Row *findVendorRow(StringRef domain, StringRef opType);

} // namespace ops
} // namespace onnxopt
