// How close a lossy result is to the original, and the limits that a user sets on that. The check and the search of
// `compress` both measure with these.
#pragma once

#include "onnxopt/Metrics/Difference.h"
#include "onnxopt/Metrics/Outputs.h"
#include "onnxopt/Metrics/Signal.h"
#include "onnxopt/Support/Refusal.h"

#include <array>
#include <cmath>

namespace onnxopt::metrics {

/// Each has a figure, as users know it, and a loss, which is 0 for the original and grows with the error.
enum Measure {
  Divergence,    ///< The KL divergence of the rows along the last axis. It is its own loss.
  Cosine,        ///< Their cosine similarity. The loss is 1 less that.
  SignalToNoise, ///< In decibels. The loss is the power of the noise as a share of the signal's.
  Top1, ///< The share of rows whose largest element stays so, or of integers that stay. The loss is the rest.
  NumMeasures,
};
inline constexpr Measure allMeasures[] = {Divergence, Cosine, SignalToNoise, Top1};

double figureOf(Measure measure, double loss);
double lossOf(Measure measure, double figure);
/// Such as "KL divergence", and "1 - cosine".
StringRef nameOfFigure(Measure measure);
StringRef nameOfLoss(Measure measure);
/// Such as "0.0123" or "24.5 dB".
std::string spellFigure(Measure measure, double figure);

/// The loss of one output in one measure, over the samples.
struct Score {
  double mean = 0;
  /// With a margin of two standard errors for the luck of the samples.
  double bound = 0;
  double worst = 0;
  std::string worstSample = {};
};

struct Scores {
  /// Of the mean; nothing where the measure does not apply.
  std::optional<double> figure(Measure measure) const;
  /// Infinite for an output of labels.
  double snr() const { return figure(SignalToNoise).value_or(INFINITY); }
  /// Takes each of the other's scores that is worse, by that member.
  void takeWorse(const Scores &other, double Score::*by);

  std::array<std::optional<Score>, NumMeasures> losses;
};

struct Limits {
  /// The first measure that has a limit; NumMeasures if none has.
  Measure first() const;
  bool any() const { return first() != NumMeasures; }
  /// Fails for a figure that its measure cannot have. `placeOf` gives the location for the message.
  Error validate(function_ref<std::string(Measure)> placeOf) const;
  /// Refuses scores of which that member is past a limit, as in "a KL divergence of 0.2, above --max-kl=0.1".
  Refusal check(const Scores &scores, double Score::*by) const;

  std::array<std::optional<double>, NumMeasures> figures;
};

/// Such as "--max-kl".
StringRef flagOf(Measure measure);

/// Gathers the scores of one output, sample by sample, in the measures that fit its kind.
class Scorer {
public:
  /// The measures of rows take the longest, so they can be left out.
  Scorer(OutputKind kind, bool measuresRows) : kind(kind), measuresRows(measuresRows) {}

  /// `difference` is that of the same tensors, or null to leave out the measures that come from it.
  void add(const OutputPair &pair, const Difference *difference, StringRef sample);
  Scores scores() const;
  /// Refuses scores that are past one of the user's limits, or that show a ruined output in a measure for which the
  /// user has set none.
  Refusal check(const Limits &limits, double Score::*by) const;
  /// How many rows or integers the top-1 agreement is taken over.
  int64_t numRows() const;

private:
  /// A sample counts as much as its weight.
  struct Entry {
    double weightedLoss, weight;
    std::string sample;
  };

  static std::optional<Score> scoreOf(ArrayRef<Entry> entries);
  Limits usualLimits(const Limits &given) const;

  OutputKind kind;
  bool measuresRows, holdsLabels = false;
  std::array<std::vector<Entry>, NumMeasures> entries;
  SignalMeter signal;
};

} // namespace onnxopt::metrics
