// ONNX defines some operators by formulas that are right only on paper: a variance as E[x * x] - E[x] * E[x], which
// can turn negative, or Softplus as Log(Exp(x) + 1), which overflows. These are the forms that kernels use.
#include "Opsets/Lowering.h"

#include <cfloat>

namespace onnxopt {

using namespace builders;

namespace {

using Values = SmallVector<Value *>;

class Speller {
public:
  Speller(Node &node, Rewriter &rewriter)
      : node(node), rewriter(rewriter), x(node.operand(0)), type(rewriter.elementTypeOf(x)),
        rank(rewriter.rankOf(x)), wideType(type == ElementType::Double ? type : ElementType::Float) {}

  Values layerNormalization() {
    const int64_t written = node.intAttribute("axis", -1);
    if (written >= 0 && rank < 0)
      return {};
    const Integers axes = llvm::to_vector(llvm::seq<int64_t>(written < 0 ? written : written - rank, 0));
    const Moments moments = momentsOf(cast(x, wideType), axes);
    Value *deviation = deviationOf(moments);
    Value *result =
        scaleAndShift(cast(op("Div", {moments.centred, deviation}), type), node.operand(1), node.operand(2));
    Value *inverse = op("Reciprocal", deviation);
    const auto stashed = static_cast<ElementType>(node.intAttribute("stash_type", 1));
    Values results = {result, cast(moments.mean, stashed), cast(inverse, stashed)};
    results.truncate(node.results().size());
    return results;
  }

  /// Before opset 21 the scale and the bias have one element for each group, rather than for each channel.
  Values groupNormalization() {
    if (rank < 2)
      return {};
    Value *groups =
        op("Reshape", {cast(x, wideType), rewriter.int64s({0, node.intAttribute("num_groups", 1), -1})});
    const Moments moments = momentsOf(groups, 2);
    Value *result = cast(op("Div", {moments.centred, deviationOf(moments)}), type);
    auto alongAxisOne = [&](Value *vector, int64_t ofRank) {
      return ofRank == 2
                 ? vector
                 : ops::Unsqueeze::build(rewriter, vector, llvm::to_vector(llvm::seq<int64_t>(1, ofRank - 1)));
    };
    const bool isPerGroup = rewriter.opset() < ops::rowOf(node)->opsetOf(ops::Change::Meaning);
    if (isPerGroup)
      result = scaleAndShift(result, alongAxisOne(node.operand(1), 3), alongAxisOne(node.operand(2), 3));
    result = op("Reshape", {result, op("Shape", x)});
    if (isPerGroup)
      return {result};
    return {scaleAndShift(result, alongAxisOne(node.operand(1), rank), alongAxisOne(node.operand(2), rank))};
  }

  Values meanVarianceNormalization() {
    const Integers axes = node.attribute("axes") ? Integers(node.intsAttribute("axes")) : Integers{0, 2, 3};
    if (axes.empty())
      return {};
    const Moments moments = momentsOf(cast(x, wideType), axes);
    Value *epsilon = scalar(rewriter, wideType, node.floatAttribute("epsilon", 1e-9F));
    return {cast(op("Div", {moments.centred, op("Add", {op("Sqrt", moments.variance), epsilon})}), type)};
  }

  /// Relu(x) + Log(1 + Exp(-|x|)), less the error with which the sum with 1 is rounded.
  Values softplus() {
    Value *one = scalar(rewriter, type, 1), *tail = op("Exp", op("Neg", op("Abs", x)));
    Value *sum = op("Add", {tail, one});
    Value *error = op("Div", {op("Sub", {op("Sub", {sum, one}), tail}), sum});
    return {op("Add", {op("Relu", x), op("Sub", {op("Log", sum), error})})};
  }

  /// ONNX's definition takes the root in float32.
  Values reduceL2() {
    Value *wide = cast(x, wideType);
    return {cast(op("Sqrt", reducedAlike("ReduceSum", op("Mul", {wide, wide}), keepsDims())), type)};
  }

  /// start + delta * [0, 1, ...]. ONNX's definition counts the elements in float32.
  Values range() {
    if (rewriter.opset() < 9)
      return {};
    const ElementType exact = isReal(type) ? wideType : ElementType::Int64;
    Value *start = cast(x, exact), *delta = cast(node.operand(2), exact);
    Value *span = cast(op("Sub", {cast(node.operand(1), exact), start}), ElementType::Double);
    Value *count = op("Relu", op("Ceil", op("Div", {span, cast(delta, ElementType::Double)})));
    Value *shape = op("Reshape", {cast(count, ElementType::Int64), rewriter.int64s(1)});
    Value *ones = rewriter.create("ConstantOfShape", shape,
                                  Attribute::ofTensor("value", Tensor::ofIntegers(ElementType::Bool, 1, 1)));
    Value *positions = ops::Squeeze::build(rewriter, op("NonZero", ones), 0);
    return {cast(op("Add", {start, op("Mul", {cast(positions, exact), delta})}), type)};
  }

  /// m + Log(Sum(Exp(x - m))), where m is the largest element, made finite.
  Values reduceLogSumExp() {
    const double largestFinite = type == ElementType::Double ? DBL_MAX : FLT_MAX;
    Value *wide = cast(x, wideType);
    auto largest = [&](bool keepDims) {
      return ops::Clip::build(rewriter, reducedAlike("ReduceMax", wide, keepDims), wideType, -largestFinite,
                              largestFinite);
    };
    Value *shift = largest(true);
    Value *sum = reducedAlike("ReduceSum", op("Exp", op("Sub", {wide, shift})), keepsDims());
    return {cast(op("Add", {op("Log", sum), keepsDims() ? shift : largest(false)}), type)};
  }

  /// A tensor of zeros has the scale 1.
  Values dynamicQuantizeLinear() {
    constexpr double steps = 255;
    Value *zero = scalar(rewriter, type, 0);
    const Attribute toScalar = Attribute::ofInt("keepdims", 0);
    Value *low = op("Min", {rewriter.create("ReduceMin", x, toScalar), zero});
    Value *high = op("Max", {rewriter.create("ReduceMax", x, toScalar), zero});
    Value *step = op("Div", {op("Sub", {high, low}), scalar(rewriter, type, steps)});
    Value *scale = op("Where", {op("Equal", {high, low}), scalar(rewriter, type, 1), step});
    Value *offset = ops::Clip::build(rewriter, op("Div", {op("Neg", low), scale}), type, 0, steps);
    Value *zeroPoint = cast(op("Round", offset), ElementType::UInt8);
    return {op("QuantizeLinear", {x, scale, zeroPoint}), scale, zeroPoint};
  }

  /// The sum of theta's columns, each times the positions along one axis. ONNX's definition gives Range vectors,
  /// which runtimes refuse.
  Values affineGrid() {
    Value *size = node.operand(1);
    const int64_t numAxes = rewriter.typeOf(size).dim(0).constant().value_or(0) - 2;
    if (numAxes < 2)
      return {};
    auto axesFrom = [](int64_t first, int64_t count) { return llvm::to_vector(llvm::seq(first, first + count)); };
    auto columnOfTheta = [&](int64_t index) {
      Value *column = rewriter.create("Gather", {cast(x, wideType), integer(index)}, Attribute::ofInt("axis", 2));
      return ops::Unsqueeze::build(rewriter, column, axesFrom(1, numAxes));
    };
    Value *grid = columnOfTheta(numAxes);
    // The first column belongs to the last axis.
    for (int64_t column = 0; column < numAxes; ++column) {
      Value *positions = positionsAlong(op("Gather", {size, integer(numAxes + 1 - column)}));
      positions = ops::Unsqueeze::build(rewriter, positions, axesFrom(1, column + 1));
      grid = op("Add", {grid, op("Mul", {positions, columnOfTheta(column)})});
    }
    return {cast(grid, type)};
  }

private:
  Value *integer(int64_t number) { return rewriter.constant(Tensor::ofIntegers(ElementType::Int64, {}, number)); }

  /// The centres of `count` pixels between -1 and 1.
  Value *positionsAlong(Value *count) {
    Value *one = scalar(rewriter, wideType, 1), *length = cast(count, wideType);
    Value *evens = cast(op("Range", {integer(0), op("Add", {count, count}), integer(2)}), wideType);
    if (node.intAttribute("align_corners", 0) != 0)
      return op("Sub", {op("Div", {evens, op("Max", {op("Sub", {length, one}), one})}), one});
    return op("Sub", {op("Div", {op("Add", {evens, one}), length}), one});
  }

  struct Moments {
    Value *mean, *centred, *variance;
  };

  Value *op(StringRef opType, ArrayRef<Value *> operands) { return rewriter.create(opType, operands); }
  Value *reduced(StringRef opType, Value *data, ArrayRef<int64_t> axes) {
    return ops::Reduce::build(rewriter, opType, data, axes, true);
  }
  bool keepsDims() const { return node.intAttribute("keepdims", 1) != 0; }
  /// Reduces along the axes that the node does, which from opset 18 on may be computed.
  Value *reducedAlike(StringRef opType, Value *data, bool keepDims) {
    if (rewriter.opset() < 18)
      return ops::Reduce::build(rewriter, opType, data, node.intsAttribute("axes"), keepDims);
    return rewriter.create(
        opType, {data, node.operand(1)},
        {Attribute::ofInt("keepdims", keepDims),
         Attribute::ofInt("noop_with_empty_axes", node.intAttribute("noop_with_empty_axes", 0))});
  }
  Value *cast(Value *value, ElementType to) {
    return rewriter.elementTypeOf(value) == to ? value : ops::Cast::build(rewriter, value, to);
  }

  Moments momentsOf(Value *data, ArrayRef<int64_t> axes) {
    Value *mean = reduced("ReduceMean", data, axes);
    // A mean that is far above the spread is off by a good part of it. The mean of what is left makes up for that.
    Value *rest = op("Sub", {data, mean});
    Value *centred = op("Sub", {rest, reduced("ReduceMean", rest, axes)});
    return {mean, centred, reduced("ReduceMean", op("Mul", {centred, centred}), axes)};
  }

  Value *deviationOf(const Moments &moments) {
    return op("Sqrt",
              op("Add", {moments.variance, scalar(rewriter, wideType, node.floatAttribute("epsilon", 1e-5F))}));
  }

  Value *scaleAndShift(Value *value, Value *scale, Value *bias) {
    value = op("Mul", {value, scale});
    return bias ? op("Add", {value, bias}) : value;
  }

  Node &node;
  Rewriter &rewriter;
  Value *x;
  ElementType type;
  int64_t rank;
  ElementType wideType;
};

constexpr std::pair<StringRef, Values (Speller::*)()> forms[] = {
    {"AffineGrid", &Speller::affineGrid},
    {"DynamicQuantizeLinear", &Speller::dynamicQuantizeLinear},
    {"GroupNormalization", &Speller::groupNormalization},
    {"LayerNormalization", &Speller::layerNormalization},
    {"MeanVarianceNormalization", &Speller::meanVarianceNormalization},
    {"Range", &Speller::range},
    {"ReduceL2", &Speller::reduceL2},
    {"ReduceLogSumExp", &Speller::reduceLogSumExp},
    {"Softplus", &Speller::softplus},
};

} // namespace

bool hasStableForm(const Node &node) { return llvm::is_contained(llvm::make_first_range(forms), standardOp(node)); }

std::optional<SmallVector<Value *>> buildStableForm(Node &node, Rewriter &rewriter) {
  const auto *form = llvm::find_if(forms, [&](const auto &each) { return each.first == standardOp(node); });
  if (form == std::end(forms))
    return std::nullopt;
  const ElementType type = rewriter.elementTypeOf(node.operand(0));
  if (!isReal(type) && !(isOp(node, "Range") && isInteger(type)))
    return Values();
  Speller speller(node, rewriter);
  return (speller.*form->second)();
}

} // namespace onnxopt
