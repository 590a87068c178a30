#include "IR/Polynomial.h"

#include <gtest/gtest.h>
#include <llvm/Support/MathExtras.h>

#include <random>

using namespace onnxopt;

namespace {

const Dim n = Dim::named("n"), m = Dim::named("m");

TEST(Dim, UnknownEqualsNothing) {
  EXPECT_FALSE(provablyEqual(Dim(), Dim()));
  EXPECT_FALSE(provablyDifferent(Dim(), 3));
  EXPECT_FALSE((Dim() * 0).isKnown());
  EXPECT_FALSE(provablyEqual(n, m));
  EXPECT_FALSE(provablyDifferent(n, 0));
  EXPECT_TRUE(provablyDifferent(n, -1));
}

TEST(Dim, HasOneFormForEachPolynomial) {
  EXPECT_TRUE(provablyEqual((n + m) * (n - m), n * n - m * m));
  EXPECT_EQ((n * 2 + 1 - m).str(), "2*n - m + 1");
  EXPECT_EQ(exactDiv((n + 1) * (m + n) * 6, (m + n) * 3).str(), "2*n + 2");
  EXPECT_FALSE(exactDiv(n * m + 1, n).isKnown());
}

TEST(Dim, ProductsAndQuotientsAgreeWithThoseOfPairs) {
  const Dim factors[] = {0, 1, -3, n, m * 2, n * m, n + 1, m - n, floorDiv(n, 2)};
  for (const Dim &a : factors)
    for (const Dim &b : factors) {
      SCOPED_TRACE(a.str() + " and " + b.str());
      EXPECT_TRUE(detail::areIndistinguishable(product({a, n, b}, 4), a * n * b * 4));
      EXPECT_TRUE(b.is(0) || provablyEqual(exactDiv(a * b, b), a));
      EXPECT_FALSE(product({a, Dim(), b}).isKnown());
    }
  EXPECT_FALSE(exactDiv(n * 3, 2).isKnown());
  EXPECT_FALSE(exactDiv(n, m).isKnown());
}

TEST(Dim, SimplifiesDivisionAndOrder) {
  EXPECT_EQ(floorDiv(n * 4 + 6, 2).str(), "2*n + 3");
  EXPECT_TRUE(provablyEqual(floorDiv(floorDiv(n + 1, 2) + 1, 2), floorDiv(n + 3, 4)));
  EXPECT_EQ(minOf(n + m, n).str(), "n");
  EXPECT_EQ(maxOf(n - minOf(n, 3), 0).str(), "n - min(3, n)");
  EXPECT_TRUE(provablyAtMost(floorDiv(n, 2), n));
}

TEST(Dim, BroadcastAllowsForZeroAndOne) {
  EXPECT_EQ(broadcast(n, 1).str(), "n");
  EXPECT_EQ(broadcast(n, 5).str(), "5");
  EXPECT_EQ(broadcast(n, m).str(), "broadcast(m, n)");
  EXPECT_EQ(broadcast(n, n + 1).str(), "broadcast(n, n + 1)");
  EXPECT_TRUE(broadcastsInto(n, broadcast(n, m)));
}

TEST(Dim, OverflowIsUnknown) {
  EXPECT_FALSE((Dim(INT64_MAX) + 1).isKnown());
  EXPECT_FALSE((n * INT64_MAX * 2).isKnown());
  EXPECT_FALSE(product({n, INT64_MAX, 2}).isKnown());
  EXPECT_FALSE(product({n * INT64_MAX, m * 2}).isKnown());
}

/// Random expressions are built as dims and as numbers; all that is claimed of the former must hold of the latter.
TEST(Dim, ClaimsHoldForAllValues) {
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  auto draw = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  for (int trial = 0; trial < 1500; ++trial) {
    std::vector<std::pair<Dim, int64_t>> pool = {{n, draw(7)}, {m, draw(7)}};
    for (int64_t constant : {draw(4) + 1, draw(9) - 4})
      pool.emplace_back(constant, constant);
    for (int step = 0; step < 8; ++step) {
      const auto [a, x] = pool[draw(std::ssize(pool))];
      const auto [b, y] = pool[draw(std::ssize(pool))];
      SCOPED_TRACE(a.str() + " and " + b.str());
      EXPECT_TRUE(!provablyAtMost(a, b) || x <= y);
      EXPECT_TRUE(!provablyEqual(a, b) || x == y);
      EXPECT_TRUE(!zeroImplies(a, b) || x != 0 || y == 0);
      const std::pair<Dim, int64_t> choices[] = {
          {a + b, x + y},
          {a - b, x - y},
          {std::abs(x) < 999 ? a * b : Dim(), std::abs(x) < 999 ? x * y : 0},
          {minOf(a, b), std::min(x, y)},
          {maxOf(a, b), std::max(x, y)},
          {y > 0 ? floorDiv(a, b) : Dim(), y > 0 ? llvm::divideFloorSigned(x, y) : 0}};
      const auto [dim, value] = choices[draw(std::ssize(choices))];
      if (!dim.isKnown())
        continue;
      EXPECT_LE(dim.lowerBound(), value);
      EXPECT_GE(dim.upperBound(), value);
      const Dim evaluated = detail::substitute(dim, [&](const detail::Atom &atom) {
        return atom.name.empty() ? Dim() : Dim(pool[atom.name == "n" ? 0 : 1].second);
      });
      EXPECT_EQ(evaluated.constant().value_or(value), value) << dim.str();
      pool.emplace_back(dim, value);
    }
  }
}

TEST(Dim, BoundsTellOtherwiseEqualDimsApart) {
  auto atLeast = [](int64_t least) {
    detail::Atom atom;
    atom.name = "n";
    atom.low = least;
    return minOf(detail::dimOf(atom), Dim::named("m"));
  };
  EXPECT_TRUE(provablyEqual(atLeast(1), atLeast(2)));
  EXPECT_TRUE(detail::areIndistinguishable(atLeast(1), atLeast(1)));
  EXPECT_FALSE(detail::areIndistinguishable(atLeast(1), atLeast(2)));
  EXPECT_EQ(detail::hashWithBounds(atLeast(1)), detail::hashWithBounds(atLeast(1)));
  EXPECT_NE(detail::hashWithBounds(atLeast(1)), detail::hashWithBounds(atLeast(2)));
}

} // namespace
