#include "Harness.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt::test {
namespace {

TEST(Watcher, ShowsAValueEachTimeThatItIsComputed) {
  const auto model = parse(R"(g (float[2] x) => (float[2] y) <int64 count = {3}, bool yes = {1}> {
    t = Neg(x)
    y = Loop(count, yes, t) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
      d = Identity(c)
      w = Add(v, v)
    }>
  })");
  Value *inner = valueNamed(*model, "y").producer()->bodies()[0]->outputs()[1];
  const auto watcher = llvm::cantFail(runtime::Watcher::create(*model, {&valueNamed(*model, "t"), inner}));
  std::vector<std::pair<size_t, double>> seen;
  llvm::cantFail(
      watcher->run({{"x", Tensor::ofReals(ElementType::Float, {2}, {1, 5})}},
                   [&](size_t position, const Tensor &value) { seen.emplace_back(position, value.reals()[1]); }));
  EXPECT_EQ(seen, (std::vector<std::pair<size_t, double>>{{0, -5}, {1, -10}, {1, -20}, {1, -40}}));
}

TEST(Watcher, GoesOnAfterARunThatFails) {
  const auto model = parse("g (float[N] x) => (float[2] y) <int64[1] s = {2}> { t = Neg(x) y = Reshape(t, s) }");
  const auto watcher = llvm::cantFail(runtime::Watcher::create(*model, {&valueNamed(*model, "y")}));
  int numSeen = 0;
  auto runOn = [&](ArrayRef<double> numbers) {
    return llvm::toString(watcher->run({{"x", Tensor::ofReals(ElementType::Float, {std::ssize(numbers)}, numbers)}},
                                       [&](size_t, const Tensor &) { ++numSeen; }));
  };
  EXPECT_NE(runOn({1, 2, 3}).find("Reshape"), std::string::npos);
  EXPECT_EQ(runOn({1, 2}), "");
  EXPECT_EQ(numSeen, 1);
}

} // namespace
} // namespace onnxopt::test
