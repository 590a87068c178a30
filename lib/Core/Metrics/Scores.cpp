#include "onnxopt/Metrics/Scores.h"

#include "Metrics/Rows.h"

#include <format>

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

} // namespace

double figureOf(Measure measure, double loss) {
  if (measure == SignalToNoise)
    return -10 * std::log10(loss);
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
    return std::format("{:.1f} dB", figure);
  return std::format("{:.{}g}", figure, measure == Cosine ? 6 : 4);
}

bool isCacheOutput(StringRef name) {
  return name.starts_with("present") || name.contains_insensitive("past_") || name.contains_insensitive("cache");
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
      return Refusal(std::format("a {} of {}, {} {}={:g}", nameOfFigure(measure).str(),
                                 spellFigure(measure, figure), measure == Divergence ? "above" : "below",
                                 flagOf(measure).str(), limit));
  }
  return {};
}

void Scorer::add(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Difference *difference, StringRef sample) {
  auto note = [&](Measure measure, double weightedLoss, double weight) {
    entries[measure].push_back({weightedLoss, weight, sample.str()});
  };
  if (!std::ranges::equal(wanted, got, {}, &Tensor::dims, &Tensor::dims)) {
    for (const Measure measure : allMeasures)
      note(measure, INFINITY, 1);
    return;
  }
  if (const auto means = measuresRows ? rowMeansOf(wanted, got) : std::nullopt) {
    note(Divergence, means->kl, 1);
    note(Cosine, 1 - means->cosine, 1);
  }
  if (difference)
    note(SignalToNoise, difference->noise, difference->signal);
  if (difference && !isCache)
    note(Top1, static_cast<double>(difference->rows - difference->agreeingRows),
         static_cast<double>(difference->rows));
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
  return scores;
}

int64_t Scorer::numRows() const {
  return static_cast<int64_t>(llvm::sum_of(llvm::map_range(entries[Top1], std::mem_fn(&Entry::weight))));
}

} // namespace onnxopt::metrics
