#include "Harness.h"

using namespace onnxopt;
using namespace onnxopt::matchers;
using namespace onnxopt::test;

namespace {

struct Matchers : testing::Test {
  Value *named(const std::string &name) const { return &valueNamed(*model, name); }

  const std::unique_ptr<Model> model = parse(R"(g (float[2] x, float[2] z) => (y, d, c) <float k = {1.5}> {
    t = Mul(k, x) s = Sigmoid(t) y = Mul(s, x) d = Sub(t, z) c = Clip(x, k) })");
  Value *bound = nullptr;
};

TEST_F(Matchers, TryBothOrdersAtEachLevel) {
  double factor = 0;
  ASSERT_TRUE(
      matches(named("y"), m_Mul(m_Value(bound), m_Op("Sigmoid", m_Mul(m_Deferred(bound), m_Scalar(factor))))));
  EXPECT_EQ(bound, named("x"));
  EXPECT_EQ(factor, 1.5);
}

TEST_F(Matchers, ReviseAnInnerOrderWhenALaterPartFails) {
  ASSERT_TRUE(matches(named("y"), m_Mul(m_Op("Sigmoid", m_Mul(m_Value(bound), m_Any())), m_Deferred(bound))));
  EXPECT_EQ(bound, named("x"));
}

TEST_F(Matchers, KeepTheOrderOfOperandsThatDoNotCommute) {
  EXPECT_TRUE(matches(named("d"), m_Sub(m_Any(), m_Specific(named("z")))));
  EXPECT_FALSE(matches(named("d"), m_Sub(m_Specific(named("z")), m_Any())));
}

TEST_F(Matchers, CountUses) {
  EXPECT_TRUE(matches(named("s"), m_OneUse(m_Any())));
  EXPECT_FALSE(matches(named("t"), m_OneUse(m_Any())));
}

TEST_F(Matchers, ReadConstants) {
  Tensor tensor;
  EXPECT_TRUE(matches(named("t"), m_Mul(m_Any(), m_Number(1.5))));
  EXPECT_FALSE(matches(named("t"), m_Mul(m_Any(), m_Number(1.6))));
  EXPECT_FALSE(matches(named("x"), m_Constant(tensor)));
}

TEST_F(Matchers, NeedOneForEachOperand) {
  EXPECT_FALSE(matches(named("c"), m_Op("Clip", m_Any())));
  EXPECT_TRUE(matches(named("c"), m_Op("Clip", m_Any(), m_Any(), m_Any())));
  EXPECT_FALSE(matches(named("c"), m_Op("Clip", m_Any(), m_Any(), m_Value(bound))));
}

} // namespace
