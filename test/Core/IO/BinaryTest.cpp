#include "Harness.h"

#include "IR/Encoding/Binary.h"
#include "onnxopt/Passes.h"
#include "onnxopt/Pipeline/Pipeline.h"

#include <random>

using namespace onnxopt;
using namespace onnxopt::test;

namespace {

std::string sample() {
  return encodeModel(*parse(R"(g (bool p, float[N,2] x) => (float[N,2] y)
    <float[2] w = {1.5, 2.5}, int64[2] s = {-1, 2}, float[N,2] t> {
    a = Transpose<perm = [1, 0]>(x)
    b = Transpose(a)
    t = Reshape(b, s)
    y = If(p) <then_branch = a () => (float[N,2] r) { r = Mul(t, w) },
               else_branch = b () => (float[N,2] r) { r = LeakyRelu<alpha = 0.5>(t) }> })"))
      .str();
}

TEST(Binary, WritesWhatItRead) {
  const std::string bytes = sample();
  EXPECT_EQ(encodeModel(*llvm::cantFail(parseModel(bytes))).str(), bytes);
}

TEST(Binary, RefusesEveryTruncation) {
  const std::string bytes = sample();
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_TRUE(llvm::errorToBool(parseModel(bytes.substr(0, size), Format::Binary).takeError())) << size;
}

TEST(Binary, DamagedModelsAreRefusedOrShrunkToValidOnes) {
  Registry registry;
  registerBuiltins(registry);
  PipelineBuilder builder(registry);
  llvm::cantFail(builder.addPipeline("shrink"));
  const Pipeline shrink = llvm::cantFail(builder.build());
  const std::string bytes = sample();
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int loaded = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string damaged = bytes;
    damaged[random() % bytes.size()] = static_cast<char>(random() % 2 != 0 ? random() : random() % 8);
    auto model = llvm::expectedToOptional(parseModel(damaged, Format::Binary));
    if (!model)
      continue;
    ++loaded;
    EXPECT_EQ(llvm::toString(shrink.run(**model).takeError()), "") << trial;
    EXPECT_FALSE(dump(**model).empty());
  }
  EXPECT_GT(loaded, 100);
}

} // namespace
