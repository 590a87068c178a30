#include "Check/Quality.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <numeric>

namespace onnxopt {
namespace {

constexpr double defaultMinSnr = 10;

bool isDistribution(ArrayRef<double> row) {
  constexpr double slack = 1e-2;
  return llvm::all_of(row, [](double each) { return each >= 0; }) &&
         std::abs(std::reduce(row.begin(), row.end()) - 1) < slack;
}

/// The logarithms of the probabilities that a row stands for.
std::vector<double> logProbabilities(ArrayRef<double> row, bool holdsProbabilities) {
  // A probability that was rounded to 0 would make the divergence infinite.
  constexpr double leastProbability = 1e-12;
  std::vector<double> logs = row;
  if (holdsProbabilities)
    for (double &each : logs)
      each = std::log(std::max(each, leastProbability));
  const double largest = *llvm::max_element(logs);
  double sum = 0;
  for (double each : logs)
    sum += std::exp(each - largest);
  const double offset = largest + std::log(sum);
  for (double &each : logs)
    each -= offset;
  return logs;
}

double klDivergence(ArrayRef<double> wanted, ArrayRef<double> got, bool holdsProbabilities) {
  double sum = 0;
  for (auto [p, q] :
       llvm::zip(logProbabilities(wanted, holdsProbabilities), logProbabilities(got, holdsProbabilities)))
    if (!std::isinf(p))
      sum += std::exp(p) * (p - q);
  return std::isnan(sum) ? INFINITY : std::max(sum, 0.0);
}

/// Masked logits do not count.
double cosineSimilarity(ArrayRef<double> wanted, ArrayRef<double> got) {
  double product = 0, wantedSquares = 0, gotSquares = 0;
  for (auto [x, y] : llvm::zip(wanted, got)) {
    if (isMaskedInBoth(x, y) || (std::isinf(x) && x == y))
      continue;
    product += x * y;
    wantedSquares += x * x;
    gotSquares += y * y;
  }
  if (wantedSquares == 0 && gotSquares == 0)
    return 1;
  const double cosine = product / (std::sqrt(wantedSquares) * std::sqrt(gotSquares));
  return std::isnan(cosine) ? 0 : std::min(cosine, 1.0);
}

/// The sums over the rows of one sample. A row in which the original has a NaN does not count.
struct RowSums {
  void add(const Tensor &wanted, const Tensor &got) {
    const size_t length = wanted.dims().back();
    forEachPieceOfBoth(wanted, got, [&](int64_t, ArrayRef<double> a, ArrayRef<double> b) {
      for (size_t at = 0; at < a.size(); at += length)
        addRow(a.slice(at, length), b.slice(at, length));
    });
  }

  void addRow(ArrayRef<double> wanted, ArrayRef<double> got) {
    if (llvm::any_of(wanted, [](double each) { return std::isnan(each); }))
      return;
    ++rows;
    const bool isSame = wanted == got;
    kl += isSame ? 0 : klDivergence(wanted, got, isDistribution(wanted));
    cosine += isSame ? 1 : cosineSimilarity(wanted, got);
  }

  double kl = 0, cosine = 0, rows = 0;
};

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
  if (scores.top1.value_or(1) < quality.minTop1)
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
  RowSums sums;
  for (auto [a, b] : llvm::zip(wanted, got))
    if (isReal(a.elementType()) && a.rank() > 0 && a.dims().back() > 1)
      sums.add(a, b);
  if (sums.rows == 0)
    return;
  const double meanKl = sums.kl / sums.rows, meanCosine = sums.cosine / sums.rows;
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
