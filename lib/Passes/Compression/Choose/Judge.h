// Measures what a compressed model loses against the original.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// Knows what the original gives on some samples.
class Judge {
public:
  /// Fails if a limit applies to no output.
  static Expected<Judge> create(runtime::Runner &original, const Model &model, samples::Source &source,
                                const metrics::Limits &limits);

  /// Those of the worst output in each measure. `changes` are given to the model with each sample.
  Expected<metrics::Scores> measure(runtime::Runner &runner, const Feed &changes = {}) const;
  struct Finding {
    metrics::Scores scores;
    bool keepsLimits; ///< With a margin for the luck of the samples, and without a ruined output.
  };
  Expected<Finding> verify(runtime::Runner &runner, const Feed &changes = {}) const;
  /// How many rows the top-1 agreement is taken over, in the output that has the fewest.
  int64_t numRows() const { return fewestRows; }

private:
  Judge(samples::Source &source, const metrics::Limits &limits) : source(&source), limits(limits) {}
  Expected<runtime::Outputs> run(runtime::Runner &runner, size_t sample, const Feed &changes) const;
  Expected<std::vector<metrics::Scorer>> score(runtime::Runner &runner, const Feed &changes,
                                               bool inAllMeasures) const;
  void add(size_t sample, const runtime::Outputs &got, bool inAllMeasures,
           std::vector<metrics::Scorer> &scorers) const;

  samples::Source *source;
  metrics::Limits limits;
  std::vector<metrics::OutputKind> kinds;
  std::vector<metrics::Scorer> blankScorers; ///< One for each output.
  std::vector<runtime::Outputs> wanted;      ///< For each sample.
  int64_t fewestRows = INT64_MAX;
};

/// The mean loss in the measure of the first limit.
double mainLossOf(const metrics::Scores &scores, const metrics::Limits &limits);
/// The same, but one that grows smoothly with the noise of each layer, as the top-1 agreement does not.
double smoothLossOf(const metrics::Scores &scores, const metrics::Limits &limits);
/// Such as "KL divergence 0.008 (0.009 with the margin; the limit is 0.01)".
std::string describe(const metrics::Scores &scores, const metrics::Limits &limits);

} // namespace onnxopt::compression
