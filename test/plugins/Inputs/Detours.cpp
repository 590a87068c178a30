// Alternatives for the diagonal of a product, for the tests of `tune`.
#include "onnxopt/Plugin.h"

using namespace onnxopt;
using namespace onnxopt::builders;

namespace {

Site productBefore(const Site &einsum) {
  Node *product = producerOf(einsum.node.operand(0), "MatMul");
  require(product);
  return {*product, einsum.rewriter};
}

Term diagonal(const Site &einsum) {
  const Site product = productBefore(einsum);
  return (product[0] * product[1].transpose({1, 0})).reduce("ReduceSum", 1, false);
}

Term diagonalRoughly(const Site &einsum) {
  const Site product = productBefore(einsum);
  return product[0].pick(1, 0) * product[1].pick(0, 0);
}

Term diagonalNearly(const Site &einsum) { return diagonal(einsum) * 1.00015; }

Term diagonalPadded(const Site &einsum) {
  constexpr int64_t count = 1 << 16;
  const Term exact = diagonal(einsum);
  return exact + exact.numbers(count, std::vector<double>(count)).reduce("ReduceSum", 0);
}

Term longWay(const Site &einsum) {
  constexpr int numRounds = 20;
  Term product = einsum[0];
  for (int round = 0; round < numRounds; ++round)
    product = op("MatMul", {product, op("EyeLike", product)});
  return einsum.same(product)[0];
}

} // namespace

ONNXOPT_PATTERNS("detours", "1.0", "alternatives", lowering("test.diagonal", "Far less work", "Einsum", diagonal),
                 lowering("test.diagonal-roughly", "Even less, and wrong", "Einsum", diagonalRoughly),
                 lowering("test.diagonal-nearly", "Off by more than rounding", "Einsum", diagonalNearly),
                 lowering("test.diagonal-padded", "With a large constant", "Einsum", diagonalPadded),
                 lowering("test.long-way", "Far more work", "Einsum", longWay))
