#include "Compression/Budget.h"

#include <onnxopt/Toolkit/Quality.h>

#include <llvm/ADT/StringExtras.h>

#include <cmath>
#include <format>

namespace onnxopt::compression {
namespace {

/// The margin, in standard errors of the mean.
constexpr double marginInErrors = 2;

/// One output's losses, sample by sample. A sample counts as much as its weight.
class Series {
public:
  void add(double weightedLoss, double weight) { samples.emplace_back(weightedLoss, weight); }

  std::optional<Figures::Estimate> estimate() const {
    const double total = llvm::sum_of(llvm::make_first_range(samples)),
                 weights = llvm::sum_of(llvm::make_second_range(samples));
    if (weights == 0)
      return total == 0 ? std::nullopt : std::optional(Figures::Estimate{INFINITY, INFINITY});
    const double mean = total / weights;
    if (!std::isfinite(mean))
      return Figures::Estimate{INFINITY, INFINITY};
    double squares = 0;
    for (const auto &[loss, weight] : samples)
      squares += std::pow(loss - mean * weight, 2);
    const auto count = static_cast<double>(samples.size());
    const double error = count > 1 ? std::sqrt(squares * count / (count - 1)) / weights : 0;
    return Figures::Estimate{mean, mean + marginInErrors * error};
  }

private:
  std::vector<std::pair<double, double>> samples;
};

using OutputSeries = std::array<Series, NumMeasures>;

bool haveSameShapes(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got) {
  return std::ranges::equal(wanted, got, [](const Tensor &a, const Tensor &b) { return a.dims() == b.dims(); });
}

/// A cache has only a signal-to-noise ratio.
void addSample(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, bool isCache, const Budget &budget,
               OutputSeries &series) {
  const auto &limits = budget.limits;
  if (!haveSameShapes(wanted, got)) {
    for (Series &each : series)
      each.add(INFINITY, 1);
    return;
  }
  if (!isCache && (limits[Divergence] || limits[Angle] || limits[Disagreement]))
    if (const auto means = quality::rowMeansOf(wanted, got)) {
      series[Divergence].add(means->kl, 1);
      series[Angle].add(1 - means->cosine, 1);
    }
  if (!limits[Noise] && (isCache || !limits[Disagreement]))
    return;
  const quality::Sums sums = quality::sumsOf(wanted, got);
  series[Noise].add(sums.noise, sums.signal);
  if (!isCache)
    series[Disagreement].add(static_cast<double>(sums.rows - sums.agreeingRows), static_cast<double>(sums.rows));
}

/// As the user has given the limit.
std::string spell(Measure measure, double loss) {
  if (measure == Divergence)
    return std::format("{:.3g}", loss);
  if (measure == Noise)
    return std::format("{:.1f} dB", -10 * std::log10(loss));
  return std::format("{:.6g}", 1 - loss);
}

constexpr StringRef namesOfFigures[] = {"KL divergence", "cosine similarity", "signal-to-noise ratio",
                                        "top-1 agreement"};

} // namespace

Measure Budget::mainMeasure() const {
  return static_cast<Measure>(llvm::find_if(limits, [](const auto &limit) { return limit.has_value(); }) -
                              limits.begin());
}

StringRef Budget::nameOfMainMeasure() const {
  static constexpr StringRef names[] = {"KL divergence", "1 - cosine", "noise / signal", "1 - top-1 agreement"};
  return names[mainMeasure()];
}

bool Budget::isKeptBy(const Figures &figures) const {
  return std::ranges::equal(limits, figures.losses, [](const auto &limit, const auto &loss) {
    return !limit || !loss || loss->bound <= *limit;
  });
}

double Budget::smoothLossOf(const Figures &figures) const {
  const Measure measure = mainMeasure() == Disagreement && figures.losses[Divergence] ? Divergence : mainMeasure();
  return figures.losses[measure].value_or(Figures::Estimate()).mean;
}

std::string Budget::describe(const Figures &figures) const {
  SmallVector<std::string> parts;
  for (auto [index, limit, loss] : llvm::enumerate(limits, figures.losses))
    if (const auto measure = static_cast<Measure>(index); limit && loss)
      parts.push_back(std::format("{} {} ({} with the margin; the limit is {})", namesOfFigures[measure].str(),
                                  spell(measure, loss->mean), spell(measure, loss->bound), spell(measure, *limit)));
  return llvm::join(parts, ", ");
}

Expected<Judge> Judge::create(runtime::Trial &original, const Model &model, samples::Source &source,
                              const Budget &budget) {
  Judge judge(source, budget);
  for (const Value *output : model.graph().outputs())
    judge.isCache.push_back(quality::isCacheOutput(output->name()));
  std::vector<int64_t> rows(judge.isCache.size());
  std::vector<OutputSeries> series(judge.isCache.size());
  for (size_t index = 0; index < source.size(); ++index) {
    auto feed = source.read(index);
    if (Error error = feed ? original.run(*feed).moveInto(judge.wanted.emplace_back()) : feed.takeError())
      return inContext(std::move(error), source.nameOf(index));
    for (auto [output, tensors] : llvm::enumerate(judge.wanted.back())) {
      addSample(tensors, tensors, judge.isCache[output], budget, series[output]);
      if (budget.limits[Disagreement] && !judge.isCache[output])
        rows[output] += quality::sumsOf(tensors, tensors).rows;
    }
  }
  for (const int64_t count : rows)
    judge.fewestRows = count == 0 ? judge.fewestRows : std::min(judge.fewestRows, count);
  for (auto [measure, limit] : llvm::enumerate(budget.limits))
    if (limit &&
        llvm::none_of(series, [&](const OutputSeries &each) { return each[measure].estimate().has_value(); }))
      return fail(
          "no output has a " + namesOfFigures[measure],
          "--max-kl and --min-cosine need rows of reals, --min-snr any reals, and --min-top1 rows or integers");
  return judge;
}

Expected<Figures> Judge::measure(runtime::Trial &trial, const Feed &changes) const {
  std::vector<OutputSeries> series(isCache.size());
  for (auto [index, outputs] : llvm::enumerate(wanted)) {
    auto feed = source->read(index);
    if (!feed)
      return feed.takeError();
    feed->insert(changes.begin(), changes.end());
    auto got = trial.run(*feed);
    if (!got)
      return inContext(got.takeError(), source->nameOf(index));
    for (size_t output = 0; output < outputs.size(); ++output)
      addSample(outputs[output], (*got)[output], isCache[output], budget, series[output]);
  }
  Figures figures;
  for (const OutputSeries &ofOutput : series)
    for (auto [worst, each] : llvm::zip_equal(figures.losses, ofOutput))
      if (const auto estimate = each.estimate(); estimate && (!worst || estimate->bound > worst->bound))
        worst = estimate;
  return figures;
}

} // namespace onnxopt::compression
