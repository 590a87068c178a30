// Matrix products.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

Term gemmByMatMul(const Site &site) {
  const double alpha = site.number("alpha", 1), beta = site.number("beta", 1);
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
  requireStatic(products.type().numElements().upperBound() <= maxProducts,
                "a length is dynamic, or its products are too many to hold at once");
  return products.reduce("ReduceSum", -2, false);
}

} // namespace

Lowerings productLowerings() {
  return {
      lowering("gemm-by-matmul", "Gemm -> MatMul and Add", "Gemm", gemmByMatMul),
      lowering("multiply-matrices", "Give a MatMul matrices instead of vectors", "MatMul", multiplyMatrices),
      lowering("matmul-by-gemm", "MatMul by a matrix -> Gemm", "MatMul", matMulByGemm),
      lowering("matmul-by-conv", "MatMul by a matrix -> Conv", "MatMul", matMulByConv),
      lowering("matmul-by-reduction", "A small MatMul -> Mul and ReduceSum", "MatMul", matMulByReduction),
  };
}

} // namespace onnxopt::lowerings
