// Operators by their definitions. ONNX defines some by formulas that are right only on paper: a variance as
// E[x * x] - E[x] * E[x], which can turn negative, or Softplus as Log(Exp(x) + 1), which overflows. Those are never
// used. The formulas that kernels use stand here, and with the normalizations and the reductions.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

using enum ElementType;

constexpr StringRef unstablyDefined[] = {"AffineGrid",         "DynamicQuantizeLinear",     "GroupNormalization",
                                         "LayerNormalization", "MeanVarianceNormalization", "Range",
                                         "ReduceL2",           "ReduceLogSumExp",           "Softplus"};

Outcome byDefinition(Node &node, Rewriter &rewriter) {
  if (!ops::hasDefinition(node) || llvm::is_contained(unstablyDefined, node.opType()))
    return rewriter.noMatch();
  if (isOp(node, "Shrink") && !isReal(rewriter.elementTypeOf(node.operand(0))))
    return rewriter.decline("its definition would round its attributes");
  if (isOp(node, "Celu") && node.floatAttribute("alpha", 1) <= 0)
    return rewriter.decline("its definition needs a positive alpha");
  if (isOp(node, "Celu") && rewriter.rankOf(node.operand(0)) < 1)
    return rewriter.decline("its definition would give a scalar an axis");
  auto expansion = Expansion::ofDefinition(node, matchers::operandTypesOf(node, rewriter.shapes()));
  if (!expansion)
    return rewriter.decline(llvm::toString(expansion.takeError()));
  return rewriter.replaceWith(expansion->build(rewriter, node));
}

// start + delta * [0, 1, ...]. ONNX's definition counts the elements in float32.
Term lowerRange(const Site &site) {
  const ElementType type = site[0].element(), exact = isReal(type) ? site[0].widened().element() : Int64;
  const Term start = site[0].cast(exact), delta = site[2].cast(exact);
  const Term count = op("Relu", op("Ceil", (site[1].cast(exact) - start).cast(Double) / delta.cast(Double)));
  const Term ones = op("ConstantOfShape", op("Reshape", {count.cast(Int64), site.indices(1, 1)}),
                       Attribute::ofTensor("value", Tensor::ofIntegers(Bool, 1, 1)));
  return (start + op("NonZero", ones).squeeze(0).cast(exact) * delta).cast(type);
}

// A tensor of zeros has the scale 1.
Terms lowerDynamicQuantizer(const Site &site) {
  constexpr double steps = 255;
  const Term x = site[0], zero = x.number(0);
  const Attribute toScalar = Attribute::ofInt("keepdims", 0);
  const Term low = op("Min", {op("ReduceMin", x, toScalar), zero}),
             high = op("Max", {op("ReduceMax", x, toScalar), zero});
  const Term scale = where(op("Equal", {high, low}), x.number(1), (high - low) / steps);
  const Term zeroPoint = op("Round", (-low / scale).clip(0, steps)).cast(UInt8);
  return {op("QuantizeLinear", {x, scale, zeroPoint}), scale, zeroPoint};
}

/// The centres of `count` pixels between -1 and 1.
Term centresOfPixels(const Term &count, ElementType type, bool alignsCorners) {
  const Term length = count.cast(type),
             evens = op("Range", {count.number(0), count + count, count.number(2)}).cast(type);
  return (alignsCorners ? evens / op("Max", {length - 1, length.number(1)}) : (evens + 1) / length) - 1;
}

// The sum of theta's columns, each times the positions along one axis. ONNX's definition gives Range vectors, which
// runtimes refuse.
Term lowerAffineGrid(const Site &site) {
  const Term theta = site[0].widened(), size = site[1];
  const int64_t numAxes = size.staticLength(0) - 2;
  require(numAxes >= 2, "its size has too few elements");
  auto columnOfTheta = [&](int64_t index) {
    return theta.pick(2, index).unsqueeze(llvm::to_vector(llvm::seq<int64_t>(1, numAxes + 1)));
  };
  Term grid = columnOfTheta(numAxes);
  // The first column belongs to the last axis.
  for (const int64_t column : allAxes(numAxes)) {
    const Term centres =
        centresOfPixels(size.pick(0, numAxes + 1 - column), theta.element(), site.flag("align_corners"));
    grid = grid + centres.withTrailingAxes(column + 2) * columnOfTheta(column);
  }
  return grid.cast(site[0].element());
}

} // namespace

Lowerings definitionLowerings() {
  return {
      lowering("lower-range", "Range -> NonZero, Mul and Add", "Range", lowerRange).markAsFormula(),
      lowering("lower-dynamic-quantizer", "DynamicQuantizeLinear -> reductions and QuantizeLinear",
               "DynamicQuantizeLinear", lowerDynamicQuantizer)
          .markAsFormula(),
      lowering("lower-affine-grid", "AffineGrid -> Range, Mul and Add", "AffineGrid", lowerAffineGrid)
          .markAsFormula(),
      Pattern("by-definition", "Replace an operator by the function that defines it", "*", byDefinition)
          .allowGrowth()
          .markAsFormula(),
  };
}

} // namespace onnxopt::lowerings
