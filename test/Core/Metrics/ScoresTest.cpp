#include "Harness.h"

namespace onnxopt::metrics {
namespace {

void add(Scorer &scorer, ArrayRef<double> wanted, ArrayRef<double> got, StringRef sample) {
  auto rowOf = [](ArrayRef<double> numbers) {
    return Tensor::ofReals(ElementType::Float, {1, std::ssize(numbers)}, numbers);
  };
  const Difference difference = differenceOf(rowOf(wanted), rowOf(got), {});
  scorer.add({OutputKind::Plain, {rowOf(wanted)}, {rowOf(got)}}, &difference, sample);
}

TEST(Scores, AreMeansOverTheSamples) {
  Scorer scorer(OutputKind::Main, true);
  add(scorer, {2, 0}, {2, 0}, "same");
  add(scorer, {2, 0}, {0, 2}, "swapped");
  const Scores scores = scorer.scores();
  EXPECT_EQ(scores.figure(Cosine), 0.5);
  EXPECT_EQ(scores.figure(Top1), 0.5);
  EXPECT_NEAR(scores.snr(), 0, 1e-9);
  EXPECT_NEAR(scores.figure(Divergence).value_or(0), std::tanh(1), 1e-6);
  EXPECT_EQ(scores.losses[Divergence].value_or(Score()).worstSample, "swapped");
}

TEST(Scores, KeepALimitOnTheMeanButNotWithTheMargin) {
  Scorer scorer(OutputKind::Main, true);
  add(scorer, {2, 0}, {2, 0}, "same");
  add(scorer, {2, 0}, {0, 2}, "swapped");
  Limits limits;
  limits.figures[Top1] = 0.4;
  EXPECT_FALSE(limits.check(scorer.scores(), &Score::mean));
  EXPECT_TRUE(limits.check(scorer.scores(), &Score::bound));
}

TEST(Scores, OfACacheAreOnlyItsNoise) {
  Scorer scorer(OutputKind::Cache, true);
  add(scorer, {10, 0}, {10, 1}, "");
  EXPECT_NEAR(scorer.scores().snr(), 20, 1e-9);
  EXPECT_FALSE(scorer.scores().figure(Divergence) || scorer.scores().figure(Top1));
}

} // namespace
} // namespace onnxopt::metrics
