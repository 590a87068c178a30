#include "onnxopt/IR/Tensor.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace onnxopt;
using enum ElementType;

namespace {

TEST(Tensor, RoundsToNarrowReals) {
  EXPECT_EQ(Tensor::ofReals(Float16, 3, {0.1, 65504, 1e6}).reals(),
            (std::vector<double>{0.0999755859375, 65504, INFINITY}));
  EXPECT_EQ(Tensor::ofReals(BFloat16, 2, {1.00390625, 1.01171875}).reals(), (std::vector<double>{1, 1.015625}));
}

TEST(Tensor, KeepsLargeIntegersExact) {
  const Tensor tensor = Tensor::int64s({INT64_MAX - 1});
  EXPECT_EQ(tensor.integers()[0], INT64_MAX - 1);
  EXPECT_FALSE(tensor.splat());
}

TEST(Tensor, EqualityIsOfTypeShapeAndBits) {
  const Tensor zeros = Tensor::ofReals(Float, 2, {0.0, 0.0});
  EXPECT_TRUE(zeros.equals(Tensor::ofReals(Float, 2, {0.0, 0.0})));
  EXPECT_FALSE(zeros.equals(Tensor::ofReals(Float, 2, {0.0, -0.0})));
  EXPECT_FALSE(zeros.equals(Tensor::ofIntegers(Int32, 2, {0, 0})));
  EXPECT_FALSE(zeros.equals(zeros.reshaped({1, 2})));
  EXPECT_FALSE(Tensor::ofStrings(2, {"ab", "c"}).equals(Tensor::ofStrings(2, {"a", "bc"})));
}

TEST(Tensor, SpilledAndComputedStorageReadAlike) {
  constexpr int64_t count = 1 << 20;
  std::vector<double> values(count, 2.0);
  values.back() = 3.0;
  const Tensor spilled = Tensor::ofReals(Float, count, values);
  const Tensor computed = Tensor::computed(Float, count, [&](int64_t first, llvm::MutableArrayRef<double> out) {
    std::copy_n(values.begin() + first, out.size(), out.begin());
  });
  EXPECT_TRUE(spilled.equals(computed));
  EXPECT_EQ(spilled.hash(), computed.hash());
  EXPECT_EQ(Tensor::View(spilled, 5, 6).bytes(), Tensor::View(computed, 5, 6).bytes());
  EXPECT_FALSE(spilled.splat());
}

TEST(ElementType, KnowsWhichCastsAreExact) {
  EXPECT_TRUE(holdsExactly(Float, Float16));
  EXPECT_TRUE(holdsExactly(Int64, UInt32));
  EXPECT_TRUE(holdsExactly(Float16, Bool));
  EXPECT_FALSE(holdsExactly(Float16, BFloat16));
  EXPECT_FALSE(holdsExactly(Float, Int32));
  EXPECT_FALSE(holdsExactly(UInt64, Int8));
  EXPECT_FALSE(holdsExactly(Int64, Float16));
}

} // namespace
