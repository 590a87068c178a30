// What a check has found.
#pragma once

#include "onnxopt/Metrics/Difference.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt {

using metrics::Scores;
using runtime::Mode;

struct Verdict {
  enum Kind { Same, Different, Undecided };

  struct Output {
    /// Each measure as it is in the mode that does worse.
    Scores worstScores() const;

    std::string name;
    Difference difference = {};   ///< Over all runs, without the runtime's optimizations.
    Tensor wanted = {}, got = {}; ///< In the run with the largest error.
    Scores scores = {};
    std::optional<Scores> optimizedScores = {};
  };

  /// What the errors of an exact result were judged against.
  struct Margin {
    /// From the narrowest to the widest.
    enum Kind { LastDigits, Rounding, Tolerance, Regions, Given };
    Kind kind = LastDigits;
    /// As shares of a value: the error that was allowed, and how far rounding alone moved the original's outputs.
    double allowed = 0;
    std::optional<double> rounding = {};
    size_t regions = 0;
    /// With the runtime's optimizations on; 0 if the tolerance was enough.
    double allowedWhenOptimized = 0;
    double absolute = 0; ///< Of a tolerance that was given.
  };

  /// A layer that adds noise.
  struct Loss {
    std::string node; ///< For people, such as "Conv 'stem'".
    std::string name; ///< For options that select nodes.
    /// The signal-to-noise ratio of its result, and how much less that is than its operands'.
    double snr = 0, drop = 0;
    double share = 0; ///< Of the noise in the outputs.
  };

  Kind kind = Same;
  bool isLossy = false;
  std::string reason, note; ///< Why not the same, and the way out.
  /// The names of the deployment backend and of the reference, with their versions.
  std::string runtime, referenceRuntime;
  bool ranOptimized = false;
  std::vector<Output> outputs;
  std::vector<std::string> randomOutputs; ///< They are not compared.
  std::optional<Margin> margin;
  std::vector<Loss> losses;
  std::string flagToSpareLosses; ///< Keeps those layers in float32.
  std::vector<std::string> warnings;
  size_t runs = 0;
  size_t generatingRuns = 0; ///< Those of them in which a decoder has gone on through its own cache.
  /// The run that differs, or that loses the most, and the mode in which it does.
  size_t worstRun = 0;
  Mode worstMode = Mode::Literal;
};

/// The verdict that `error` stands in the way of.
Verdict verdictOf(Verdict::Kind kind, Error error);

} // namespace onnxopt
