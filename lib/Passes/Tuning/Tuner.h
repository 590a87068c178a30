// Finds the fastest form of each site:
//
//   1. Equal sites make one group. The groups that do the most work come first.
//   2. In a window around one site of a group, each alternative races the fastest form so far.
//   3. Groups that have nearly gained race again if their neighbours have changed.
//   4. The whole is checked, and the least exact forms are given up until it passes.
//   5. The whole races the model as it was.
#pragma once

#include "Tuning/Sites.h"

namespace onnxopt::tuning {

struct Job {
  ArrayRef<Pattern> alternatives;
  Feed feed;
  /// After so many, no further race starts.
  double seconds;
  /// Whether an alternative is taken unless it is slower, and not only if it is faster.
  bool keepsTies;
};

struct Tuned {
  std::vector<Choice> choices;
  std::vector<Summary::Gain> gains;
};

/// Leaves the model as it is.
Expected<Tuned> tune(const Job &job, ArrayRef<Site> sites, PassContext &context);

} // namespace onnxopt::tuning
