// Times two models against each other.
#pragma once

#include "onnxopt/Runtime/Backend.h"

#include <array>

namespace onnxopt::runtime {

/// In seconds.
struct Timing {
  double load, median, low, high; ///< The last two are the quartiles.
};

struct Timings {
  std::array<Timing, 2> timings;
  int64_t pairs;
  /// The median, over the pairs, of the second model's time over the first's.
  double ratio;
  /// Whether the middle half of the pairs disagree on which is faster, or the ratio is within 2% of 1.
  bool isWithinNoise;
};

/// How long to go on: for at least so many pairs of runs, and then until the seconds are spent.
struct Effort {
  size_t warmUps, leastPairs;
  double seconds;
};

/// Runs the models in turn, so that whatever else the machine does slows both alike.
Expected<Timings> timeSideBySide(std::array<Runner *, 2> models, const std::array<Feed, 2> &feeds, Effort effort);

} // namespace onnxopt::runtime
