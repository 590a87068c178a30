// What a pass that chooses by measuring gets from the run, and what it tells the report.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Support/Refusal.h"

namespace onnxopt::tuning {

/// A program that runs a pipeline by itself may leave the functions out.
struct Setup {
  unsigned threads = 0; ///< Those that the user deploys on; 0 for all cores.
  /// Inputs as the check would make them up.
  std::function<Expected<Feed>(const Model &)> makeUpInputs = {};
  /// Why the check would not take `after` for `before`, if so.
  std::function<Expected<Refusal>(const Model &before, const Model &after)> compare = {};
  /// Why the deployment backend is not the target's runtime, if so.
  Refusal missingRuntime = {};
};

struct Summary {
  struct Gain {
    std::string alternative;
    int64_t numSites = 0;
    double share = 0; ///< Of the time that the model took when the pass got it.
  };

  std::vector<Gain> gains;
  /// The pass's option `choices`, with which it gives the same result without timing.
  std::vector<std::pair<std::string, std::string>> choices;
  /// That it has timed on.
  Feed inputs;
  /// At how many an alternative was on offer.
  int64_t numSites = 0;
};

} // namespace onnxopt::tuning
