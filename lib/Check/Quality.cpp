#include "Check/Quality.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {
namespace {

constexpr double defaultMinSnr = 10;

std::string shortNumber(double number) { return llvm::formatv("{0}", llvm::format("%.4g", number)); }

/// Empty if the scores are good enough.
std::string shortfallOf(const Scores &scores, const Quality &quality, bool isCache) {
  if (quality.maxKl && scores.kl && !(scores.kl->mean <= *quality.maxKl))
    return "a KL divergence of " + shortNumber(scores.kl->mean) + ", above --max-kl=" + shortNumber(*quality.maxKl);
  if (quality.minCosine && scores.cosine && !(scores.cosine->mean >= *quality.minCosine))
    return llvm::formatv("a cosine similarity of {0:f6}, below --min-cosine={1:f6}", scores.cosine->mean,
                         *quality.minCosine);
  // The user's own measure takes the place of the default, and speaks for the caches too.
  const bool hasOwnLimit = (quality.maxKl || quality.minCosine) && (scores.kl || isCache);
  const double minSnr = quality.minSnr.value_or(hasOwnLimit ? -INFINITY : defaultMinSnr);
  if (!(scores.snr >= minSnr))
    return llvm::formatv("a signal-to-noise ratio of {0:f1} dB, below --min-snr={1:f1}", scores.snr, minSnr);
  if (!isCache && scores.top1.value_or(1) < quality.minTop1)
    return llvm::formatv("a top-1 agreement of {0:f3}, below --min-top1={1:f3}", scores.top1.value_or(1),
                         quality.minTop1);
  return "";
}

} // namespace

void Scorer::add(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Difference &difference,
                 const std::string &sample) {
  total += difference;
  if (!measuresRows || !difference.isComparable)
    return;
  const auto means = quality::rowMeansOf(wanted, got);
  if (!means)
    return;
  const auto [meanKl, meanCosine] = *means;
  if (numMeasured == 0 || meanKl > kl.worst)
    kl = {kl.mean, meanKl, sample};
  if (numMeasured == 0 || meanCosine < cosine.worst)
    cosine = {cosine.mean, meanCosine, sample};
  kl.mean += meanKl;
  cosine.mean += meanCosine;
  ++numMeasured;
}

Scores Scorer::scores() const {
  Scores scores = {total.snr(), total.top1(), {}, {}};
  auto averaged = [&](Spread spread) {
    spread.mean /= static_cast<double>(numMeasured);
    return spread;
  };
  if (numMeasured != 0) {
    scores.kl = averaged(kl);
    scores.cosine = averaged(cosine);
  }
  return scores;
}

void judgeQuality(const Quality &quality, Verdict &verdict) {
  for (const Mode mode : {Mode::Literal, Mode::Optimized})
    for (const Verdict::Output &output : verdict.outputs) {
      const std::optional<Scores> scores = mode == Mode::Literal ? output.scores : output.optimizedScores;
      const std::string shortfall = scores ? shortfallOf(*scores, quality, isCacheOutput(output.name)) : "";
      if (shortfall.empty())
        continue;
      verdict.kind = Verdict::Different;
      verdict.worstMode = mode;
      verdict.reason = (mode == Mode::Optimized ? "with the runtime's optimizations on, " : "") +
                       quote(output.name) + " has " + shortfall;
      return;
    }
  if ((quality.maxKl || quality.minCosine) &&
      llvm::none_of(verdict.outputs, [](const Verdict::Output &output) { return output.scores.kl.has_value(); })) {
    verdict.kind = Verdict::Undecided;
    verdict.reason =
        "--max-kl and --min-cosine need an output of reals with more than one element along its last axis";
    verdict.note = "--min-snr and --min-top1 measure any numbers";
  }
}

} // namespace onnxopt
