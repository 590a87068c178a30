// Times two models in ONNX Runtime, in a process of their own.
#pragma once

#include "Runtime/Runner.h"

#include <array>

namespace onnxopt {

/// In seconds.
struct Timing {
  double load, median, low, high; ///< The last two are the quartiles.
};

struct BenchResult {
  std::array<Timing, 2> timings;
  int64_t pairs;
  /// Whether the middle half of the pairs disagree on which is faster, or the medians are within 2%.
  bool isWithinNoise;
  std::string runtime = {}; ///< With its version.
};

/// Runs them in turn after a warm-up, with the runtime's own optimizations on, for about three seconds.
/// An empty `library` is our own runtime.
Expected<BenchResult> benchModels(const std::array<runtime::StagedModel::Ref, 2> &files,
                                  const std::array<Feed, 2> &feeds, const std::string &library,
                                  runtime::LoadSettings settings);

} // namespace onnxopt
