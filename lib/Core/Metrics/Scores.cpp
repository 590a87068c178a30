#include "onnxopt/Metrics/Scores.h"

#include "Metrics/Rows.h"

#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <set>

namespace onnxopt::metrics {
namespace {

struct Facts {
  StringRef figure, loss, flag;
  /// What a limit can be, and the same in words.
  double least, most;
  StringRef range;
};

constexpr Facts facts[] = {
    {"KL divergence", "KL divergence", "--max-kl", 0, INFINITY, "a number of at least 0"},
    {"cosine similarity", "1 - cosine", "--min-cosine", -1, 1, "a number from -1 to 1"},
    {"signal-to-noise ratio", "noise / signal", "--min-snr", -INFINITY, INFINITY, "a number"},
    {"top-1 agreement", "1 - top-1 agreement", "--min-top1", 0, 1, "a share from 0 to 1"},
};

/// Below these a result is ruined. Quantized networks that no longer classify stay under 3 dB, and usable ones
/// reach 12 dB even in a cache.
constexpr double usualMinSnr = 6, usualMinAgreement = 0.5;

/// Whether integers spread widely and have all moved only a little, as coordinates do and labels do not.
bool areNearPlaces(const Tensor &wanted, const Tensor &got) {
  constexpr double maxShareOfSpread = 0.05;
  if (!isInteger(wanted.elementType()) || wanted.numElements() == 0 || got.elementType() != wanted.elementType())
    return false;
  const auto [low, high] = std::ranges::minmax(wanted.reals());
  return differenceOf(wanted, got, {}).largestError < maxShareOfSpread * (high - low);
}

/// How many of the indices in each row the other tensor's row lacks.
double numMissingIndices(const Tensor &wanted, const Tensor &got) {
  const size_t length = wanted.rank() == 0 ? 1 : wanted.dims().back();
  double missing = 0;
  forEachPieceOfBoth(wanted, got, [&](int64_t, ArrayRef<double> a, ArrayRef<double> b) {
    for (size_t at = 0; at < a.size(); at += length) {
      const std::set<double> present(b.begin() + at, b.begin() + at + length);
      for (const double index : a.slice(at, length))
        missing += present.contains(index) ? 0 : 1;
    }
  });
  return missing;
}

} // namespace

double figureOf(Measure measure, double loss) {
  if (measure == SignalToNoise)
    return 0 - 10 * std::log10(loss);
  return measure == Divergence ? loss : 1 - loss;
}

double lossOf(Measure measure, double figure) {
  return measure == SignalToNoise ? std::pow(10, -figure / 10) : figureOf(measure, figure);
}

StringRef nameOfFigure(Measure measure) { return facts[measure].figure; }
StringRef nameOfLoss(Measure measure) { return facts[measure].loss; }
StringRef flagOf(Measure measure) { return facts[measure].flag; }

std::string spellFigure(Measure measure, double figure) {
  if (measure == SignalToNoise)
    return llvm::formatv("{0} dB", llvm::format("%.1f", figure));
  return spellNumber(figure, measure == Cosine ? 6 : 4);
}

std::optional<double> Scores::figure(Measure measure) const {
  return losses[measure] ? std::optional(figureOf(measure, losses[measure]->mean)) : std::nullopt;
}

void Scores::takeWorse(const Scores &other, double Score::*by) {
  for (auto [own, others] : llvm::zip_equal(losses, other.losses))
    if (others && (!own || (*others).*by > (*own).*by))
      own = others;
}

Measure Limits::first() const {
  return static_cast<Measure>(llvm::find_if(figures, [](const auto &figure) { return figure.has_value(); }) -
                              figures.begin());
}

Error Limits::validate(function_ref<std::string(Measure)> placeOf) const {
  for (const Measure measure : allMeasures)
    if (const auto figure = figures[measure];
        figure && !(*figure >= facts[measure].least && *figure <= facts[measure].most))
      return failAt(placeOf(measure), "expected " + facts[measure].range);
  return Error::success();
}

Refusal Limits::check(const Scores &scores, double Score::*by) const {
  for (const Measure measure : allMeasures) {
    if (!figures[measure] || !scores.losses[measure])
      continue;
    const double figure = figureOf(measure, (*scores.losses[measure]).*by), limit = *figures[measure];
    const bool isKept = measure == Divergence ? figure <= limit : figure >= limit;
    if (!isKept)
      return Refusal("a " + nameOfFigure(measure) + " of " + spellFigure(measure, figure) +
                     (measure == Divergence ? ", above " : ", below ") + flagOf(measure) + "=" +
                     spellNumber(limit, 6));
  }
  return {};
}

void Scorer::add(const OutputPair &pair, const Difference *difference, StringRef sample) {
  auto note = [&](Measure measure, double weightedLoss, double weight) {
    entries[measure].push_back({weightedLoss, weight, sample.str()});
  };
  if (!std::ranges::equal(pair.wanted, pair.got, {}, &Tensor::dims, &Tensor::dims)) {
    for (const Measure measure : allMeasures)
      note(measure, INFINITY, 1);
    return;
  }
  const bool hasRows = measuresRows && kind != OutputKind::Cache && kind != OutputKind::Detections;
  if (const auto means = hasRows ? rowMeansOf(pair.wanted, pair.got) : std::nullopt) {
    note(Divergence, means->kl, 1);
    note(Cosine, 1 - means->cosine, 1);
  }
  if (!difference || pair.wanted.empty())
    return;

  const bool isAmount = isSignal(pair.wanted[0].elementType());
  holdsLabels |= !isAmount && !areNearPlaces(pair.wanted[0], pair.got[0]);
  if (isAmount) {
    note(SignalToNoise, difference->noise, difference->signal);
    for (auto [wanted, got] : llvm::zip(pair.wanted, pair.got))
      signal.add(wanted, got);
  }
  auto rows = static_cast<double>(difference->rows), lost = rows - static_cast<double>(difference->agreeingRows);
  if (kind == OutputKind::Ranking && !isAmount)
    lost = numMissingIndices(pair.wanted[0], pair.got[0]);
  // Of boxes and scores, what counts is that each detection is there.
  if (kind == OutputKind::Detections && isAmount)
    std::tie(rows, lost) = std::pair(static_cast<double>(pair.numPaired), 0);
  if (const auto unpaired = static_cast<double>(pair.numUnpaired); kind != OutputKind::Cache)
    note(Top1, lost + unpaired, rows + unpaired);
}

std::optional<Score> Scorer::scoreOf(ArrayRef<Entry> entries) {
  constexpr double marginInErrors = 2;
  double total = 0, weights = 0, squares = 0;
  Score score;
  for (const Entry &entry : entries) {
    total += entry.weightedLoss;
    weights += entry.weight;
    if (const double loss = entry.weightedLoss / entry.weight; loss > score.worst || score.worstSample.empty())
      score = {.worst = std::isnan(loss) ? 0 : loss, .worstSample = entry.sample};
  }
  if (weights == 0 && total == 0)
    return std::nullopt;
  score.mean = score.bound = std::isfinite(total / weights) ? total / weights : INFINITY;
  for (const Entry &entry : entries)
    squares += std::pow(entry.weightedLoss - score.mean * entry.weight, 2);
  if (const auto count = static_cast<double>(entries.size()); count > 1 && std::isfinite(score.mean))
    score.bound += marginInErrors * std::sqrt(squares * count / (count - 1)) / weights;
  return score;
}

Scores Scorer::scores() const {
  Scores scores;
  std::ranges::transform(entries, scores.losses.begin(), scoreOf);
  if (std::optional<Score> &noise = scores.losses[SignalToNoise]) {
    const double factor = signal.worstOverPooled();
    noise = {noise->mean * factor, noise->bound * factor, noise->worst * factor, noise->worstSample};
  }
  return scores;
}

Limits Scorer::usualLimits(const Limits &given) const {
  Limits usual;
  const bool limitsRows = given.figures[Divergence] || given.figures[Cosine];
  if (!given.figures[SignalToNoise] && !(kind == OutputKind::Main && limitsRows && !entries[Divergence].empty()))
    usual.figures[SignalToNoise] = usualMinSnr;
  if (!given.figures[Top1] && (holdsLabels || kind == OutputKind::Detections))
    usual.figures[Top1] = usualMinAgreement;
  return usual;
}

Refusal Scorer::check(const Limits &limits, double Score::*by) const {
  Scores own = scores();
  if (Refusal refusal = limits.check(own, by))
    return refusal;
  // A few loud samples must not speak for all.
  std::vector<double> losses;
  for (const Entry &entry : entries[SignalToNoise])
    if (entry.weight > 0)
      losses.push_back(entry.weightedLoss / entry.weight);
  llvm::sort(losses);
  if (std::optional<Score> &noise = own.losses[SignalToNoise]; noise && !losses.empty())
    noise->mean = std::max(noise->mean, losses[(losses.size() - 1) / 2]);
  return usualLimits(limits).check(own, &Score::mean);
}

int64_t Scorer::numRows() const {
  return static_cast<int64_t>(sumOf(llvm::map_range(entries[Top1], std::mem_fn(&Entry::weight))));
}

} // namespace onnxopt::metrics
