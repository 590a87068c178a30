// Matrix products and normalizations.
#include "Lowerings/Formulas.h"
#include "Lowerings/Routes.h"

namespace onnxopt::lowering {
namespace {

Term gemmByMatMul(const Site &site) {
  const double alpha = site.real("alpha", 1), beta = site.real("beta", 1);
  require(isReal(site[0].element()) || (alpha == 1 && beta == 1), "runtimes differ on how they scale integers");
  auto oriented = [&](size_t operand, StringRef flag) {
    return site.flag(flag) ? site[operand].moveAxis(-1, -2) : site[operand];
  };
  const Term result = op("MatMul", {oriented(0, "transA"), oriented(1, "transB")}) * alpha;
  return site[2] && beta != 0 ? result + site[2] * beta : result;
}

Term multiplyMatrices(const Site &site) {
  const bool isRow = site[0].rank() == 1, isColumn = site[1].rank() == 1;
  require(isRow || isColumn);
  const Term result =
      op("MatMul", {isRow ? site[0].unsqueeze(0) : site[0], isColumn ? site[1].unsqueeze(1) : site[1]});
  Integers added;
  if (isRow)
    added.push_back(-2);
  if (isColumn)
    added.push_back(-1);
  return result.squeeze(added);
}

/// The first operand of a MatMul by a matrix as `[rows, features]`, and the shape of the result.
std::pair<Term, Lengths> rowsOfProduct(const Site &site) {
  require(site[1].rank() == 2 && site[0].rank() >= 1);
  Lengths lengths = site[0].lengths();
  const Term rows = site[0].reshape({productOf(ArrayRef(lengths).drop_back()), site[1].length(0)});
  lengths.back() = site[1].length(1);
  return {rows, lengths};
}

Term matMulByGemm(const Site &site) {
  const auto [rows, lengths] = rowsOfProduct(site);
  constexpr int64_t opsetOfOptionalBias = 11;
  return op("Gemm", {rows, site[1], site.rewriter.opset() < opsetOfOptionalBias ? rows.number(0) : Term()})
      .reshape(lengths);
}

Term matMulByConv(const Site &site) {
  const auto [rows, lengths] = rowsOfProduct(site);
  const Term weight = site[1].transpose({1, 0}).withTrailingAxes(4);
  return op("Conv", {rows.withTrailingAxes(4), weight}, Attribute::ofInts("kernel_shape", {1, 1})).reshape(lengths);
}

Term matMulByReduction(const Site &site) {
  constexpr int64_t maxProducts = 1 << 22;
  require(site[0].rank() >= 2 && site[1].rank() >= 2);
  const Term products = site[0].unsqueeze(-1) * site[1].unsqueeze(-3);
  require(products.type().numElements().upperBound() <= maxProducts,
          "a length is dynamic, or its products are too many to hold at once");
  return products.reduce("ReduceSum", -2, false);
}

Integers axesFrom(const Term &x, int64_t first) { return llvm::to_vector(llvm::seq(x.axis(first), x.rank())); }

Term byRootMeanSquare(const Term &x, ArrayRef<int64_t> axes, double epsilon) {
  return x / op("Sqrt", (x * x).reduce("ReduceMean", axes) + epsilon);
}

Term standardized(const Term &x, ArrayRef<int64_t> axes, double epsilon) {
  const Term wide = x.widened();
  return byRootMeanSquare(wide - wide.reduce("ReduceMean", axes), axes, epsilon).cast(x.element());
}

Term spellLayerNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale, const Term &bias) {
  return plusOptional(standardized(x, axesFrom(x, axis), epsilon) * scale, bias);
}

Term spellRms(const Term &x, int64_t axis, double epsilon, const Term &scale) {
  return byRootMeanSquare(x.widened(), axesFrom(x, axis), epsilon).cast(scale.element()) * scale;
}

constexpr double usualEpsilon = 1e-5;

Term lowerRmsNormalization(const Site &site) {
  const auto build = site.is("RMSNormalization") ? spellRms : rmsNormalization;
  return build(site[0], site.integer("axis", -1), site.real("epsilon", usualEpsilon), site[1]);
}

Term lowerLayerNormalization(const Site &site) {
  return spellLayerNormalization(site[0], site.integer("axis", -1), site.real("epsilon", usualEpsilon), site[1],
                                 site[2]);
}

/// In the type of `x`, and along its channels.
Term perChannel(const Term &x, const Term &vector) {
  return vector.cast(x.element()).withTrailingAxes(x.rank() - 1);
}

Term lowerBatchNormalization(const Site &site) {
  require(!site.flag("training_mode") && site.node.results().size() == 1 && site.integer("spatial", 1) == 1,
          "it is in training mode");
  const Term variance = site[4].widened();
  const Term factor = site[1].cast(variance.element()) / op("Sqrt", variance + site.real("epsilon", usualEpsilon));
  const Term x = site[0].widened();
  return ((x - perChannel(x, site[3])) * perChannel(x, factor) + perChannel(x, site[2])).cast(site[0].element());
}

Term lowerInstanceNormalization(const Site &site) {
  return standardized(site[0], axesFrom(site[0], 2), site.real("epsilon", usualEpsilon)) *
             perChannel(site[0], site[1]) +
         perChannel(site[0], site[2]);
}

Term groupsByInstances(const Site &site) {
  const Term x = site[0];
  const int64_t groups = site.integer("num_groups", 0);
  require(groups > 0 && x.staticLength(1) % groups == 0);
  const Term grouped =
      x.reshape({x.length(0), groups, x.staticLength(1) / groups, productOf(ArrayRef(x.lengths()).drop_front(2))});
  const Term ones = x.numbers(groups, std::vector<double>(groups, 1)),
             zeros = x.numbers(groups, std::vector<double>(groups, 0));
  const Term normal = op("InstanceNormalization", {grouped, ones, zeros}, site.attributes({"epsilon"}));
  return normal.reshape(x.lengths()) * perChannel(site[0], site[1]) + perChannel(site[0], site[2]);
}

Term lowerLpNormalization(const Site &site) {
  const Term x = site[0],
             norm = x.reduce(site.integer("p", 2) == 1 ? "ReduceL1" : "ReduceL2", site.integer("axis", -1));
  return x / (norm + (~(norm > 0)).cast(x.element()));
}

Term lowerResponseNormalization(const Site &site) {
  constexpr int64_t maxSize = 64;
  const Term x = site[0];
  const int64_t size = site.integer("size", 0), channels = x.staticLength(1);
  require(size > 0 && size <= maxSize, "its window is too large");
  Integers pads(2 * x.rank(), 0);
  pads[1] = (size - 1) / 2;
  pads[x.rank() + 1] = size / 2;
  const Term squares = (x * x).pad(pads);
  Term total;
  for (const int64_t start : allAxes(size))
    total = plusOptional(squares.slice(1, start, start + channels), total);
  const Term base = total * (site.real("alpha", 1e-4) / static_cast<double>(size)) + site.real("bias", 1);
  return x / op("Pow", {base, x.number(site.real("beta", 0.75))});
}

} // namespace

Term layerNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale, const Term &bias) {
  if (!opsetDefines(x.rewriter().opset(), "LayerNormalization"))
    return spellLayerNormalization(x, axis, epsilon, scale, bias);
  return op("LayerNormalization", {x, scale, bias},
            {Attribute::ofInt("axis", axis), Attribute::ofFloat("epsilon", static_cast<float>(epsilon))});
}

Term rmsNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale) {
  if (!opsetDefines(x.rewriter().opset(), "RMSNormalization"))
    return spellRms(x, axis, epsilon, scale);
  return op("RMSNormalization", {x, scale},
            {Attribute::ofInt("axis", axis), Attribute::ofFloat("epsilon", static_cast<float>(epsilon))});
}

Routes layerRoutes() {
  return {
      route("gemm-by-matmul", "Gemm -> MatMul and Add", "Gemm", gemmByMatMul),
      route("multiply-matrices", "Give a MatMul matrices instead of vectors", "MatMul", multiplyMatrices),
      route("matmul-by-gemm", "MatMul by a matrix -> Gemm", "MatMul", matMulByGemm),
      route("matmul-by-conv", "MatMul by a matrix -> Conv", "MatMul", matMulByConv),
      route("matmul-by-reduction", "A small MatMul -> Mul and ReduceSum", "MatMul", matMulByReduction),
      route("lower-rms-normalization", "RMSNormalization and its forerunner -> ReduceMean",
            "RMSNormalization SimplifiedLayerNormalization", lowerRmsNormalization),
      route("lower-layer-normalization", "LayerNormalization, also before opset 17 -> ReduceMean",
            "LayerNormalization", lowerLayerNormalization),
      route("lower-batch-normalization", "BatchNormalization -> Sub, Mul and Add", "BatchNormalization",
            lowerBatchNormalization),
      route("lower-instance-normalization", "InstanceNormalization -> ReduceMean", "InstanceNormalization",
            lowerInstanceNormalization),
      route("groups-by-instances", "GroupNormalization -> InstanceNormalization", "GroupNormalization",
            groupsByInstances),
      route("lower-lp-normalization", "LpNormalization -> a reduction and Div", "LpNormalization",
            lowerLpNormalization),
      route("lower-lrn", "LRN -> Slices and Pow", "LRN", lowerResponseNormalization),
  };
}

} // namespace onnxopt::lowering
