#include "onnxopt/IR/Tensor.h"

#include <gtest/gtest.h>
#include <llvm/ADT/APFloat.h>

#include <cmath>

using namespace onnxopt;
using enum ElementType;

namespace {

TEST(Tensor, RoundsToNarrowReals) {
  EXPECT_EQ(Tensor::ofReals(Float16, 3, {0.1, 65504, 1e6}).reals(),
            (std::vector<double>{0.0999755859375, 65504, INFINITY}));
  EXPECT_EQ(Tensor::ofReals(BFloat16, 2, {1.00390625, 1.01171875}).reals(), (std::vector<double>{1, 1.015625}));
}

TEST(Tensor, RoundsEachFloat16AndEachMidpointAsIeeeDoes) {
  const auto rounded = [](double number) {
    llvm::APFloat value(number);
    bool isLossy = false;
    value.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmNearestTiesToEven, &isLossy);
    return value.convertToDouble();
  };
  std::vector<double> numbers, wanted;
  for (int exponent = -25; exponent <= 5; ++exponent)
    for (int step = -4096; step < 4096; ++step)
      wanted.push_back(rounded(numbers.emplace_back(std::ldexp(step, exponent))));
  EXPECT_TRUE(Tensor::ofReals(Float16, static_cast<int64_t>(numbers.size()), numbers).reals() == wanted);
  EXPECT_TRUE(std::isnan(Tensor::ofReals(Float16, 1, {NAN}).reals().front()));
}

std::string bytesOf(const Tensor &tensor) { return Tensor::View(tensor).bytes().str(); }

TEST(Tensor, PacksIntegersOfFewBitsFromTheLowestBitUp) {
  EXPECT_EQ(bytesOf(Tensor::ofIntegers(Int4, 3, {1, -2, 7})), "\xE1\x07");
  EXPECT_EQ(bytesOf(Tensor::ofIntegers(UInt2, 5, {1, 2, 3, 0, 2})), "\x39\x02");
  EXPECT_EQ(Tensor::ofIntegers(Int4, 3, {-20, -8, 20}).integers(), (std::vector<int64_t>{-8, -8, 7}));
}

TEST(Tensor, RoundsToFloatsOfEightBitsOrFewer) {
  EXPECT_EQ(bytesOf(Tensor::ofReals(Float8E4M3FN, 3, {1, -448, 0x1p-9})), "\x38\xFE\x01");
  EXPECT_EQ(Tensor::ofReals(Float8E4M3FN, 3, {1.0625, 1.1875, 1e6}).reals(), (std::vector<double>{1, 1.25, 448}));
  EXPECT_EQ(Tensor::ofReals(Float8E5M2, 2, {0.3, 57344}).reals(), (std::vector<double>{0.3125, 57344}));
  EXPECT_EQ(Tensor::ofReals(Float4E2M1, 3, {0.5, -2.6, 100}).reals(), (std::vector<double>{0.5, -3, 6}));
}

TEST(Tensor, ComputesAndReadsPackedElementsFromAnyPosition) {
  const Tensor tensor = Tensor::computed(UInt4, 7, [](int64_t first, llvm::MutableArrayRef<double> values) {
    for (double &value : values)
      value = static_cast<double>(first++);
  });
  std::vector<double> part(3);
  tensor.readReals(3, part);
  EXPECT_EQ(part, (std::vector<double>{3, 4, 5}));
  EXPECT_EQ(bytesOf(tensor), "\x10\x32\x54\x06");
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
