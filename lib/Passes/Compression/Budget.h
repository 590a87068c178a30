// The loss that the user allows, and how a compressed model is held to it.
#pragma once

#include <onnxopt/Plugin.h>
#include <onnxopt/Toolkit/Samples.h>

#include <array>

namespace onnxopt::compression {

/// Each is a loss, which is 0 for the original: the KL divergence, 1 - cosine, the power of the noise as a share of
/// the signal's, and the share of rows whose largest element moves.
enum Measure { Divergence, Angle, Noise, Disagreement, NumMeasures };

/// By measure; those of the worst output.
struct Figures {
  struct Estimate {
    double mean = 0;
    /// With a margin for the luck of the samples.
    double bound = 0;
  };
  std::array<std::optional<Estimate>, NumMeasures> losses;
};

struct Budget {
  /// The first that has a limit.
  Measure mainMeasure() const;
  StringRef nameOfMainMeasure() const;
  bool isKeptBy(const Figures &figures) const;
  /// A loss that grows smoothly with the noise of each layer, as the top-1 agreement does not.
  double smoothLossOf(const Figures &figures) const;
  /// Such as "a KL divergence of 0.008 (the limit is 0.01)".
  std::string describe(const Figures &figures) const;

  std::array<std::optional<double>, NumMeasures> limits;
};

/// Knows what the original gives on some samples.
class Judge {
public:
  static Expected<Judge> create(runtime::Trial &original, const Model &model, samples::Source &source,
                                const Budget &budget);

  /// `changes` are given to the model with each sample.
  Expected<Figures> measure(runtime::Trial &trial, const Feed &changes = {}) const;
  /// How many rows the top-1 agreement is taken over, in the output that has the fewest.
  int64_t numRows() const { return fewestRows; }

private:
  Judge(samples::Source &source, const Budget &budget) : source(&source), budget(budget) {}

  samples::Source *source;
  Budget budget;
  std::vector<bool> isCache;
  /// By sample and output.
  std::vector<std::vector<std::vector<Tensor>>> wanted;
  int64_t fewestRows = INT64_MAX;
};

} // namespace onnxopt::compression
