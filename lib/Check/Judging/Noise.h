// How far a value moves under rounding alone, and which errors that explains.
#pragma once

#include "onnxopt/Metrics/Difference.h"

#include <cmath>

namespace onnxopt {

/// An error that is at most this share of the tolerance needs no measurement.
constexpr double lastDigits = 0.005;
/// A few runs with jitter may show less than rounding can do.
constexpr double noiseFactor = 4;
/// A pair of runs moves each number both ways, so a step that rounding can flip is flipped in one of them.
constexpr int64_t jitterSeeds[] = {1, -1, 2, -2};

/// The largest of several distances.
struct Noise {
  void include(const Distance &distance) {
    peak = std::max(peak, distance.peak);
    rootMeanSquare = std::max(rootMeanSquare, distance.rootMeanSquare());
  }

  /// Whether an error is no larger than the noise itself.
  bool exceeds(const Distance &error) const {
    return error.peak <= lastDigits ||
           (error.peak <= peak * noiseFactor && error.rootMeanSquare() <= rootMeanSquare);
  }
  /// Whether the tolerance and a few times the noise allow an error. A flipped step may be large, but must be as
  /// rare as it is under jitter.
  bool allows(const Distance &error) const {
    return error.peak <= allowedPeak() && error.rootMeanSquare() <= 1 + noiseFactor * rootMeanSquare;
  }
  double allowedPeak() const { return 1 + noiseFactor * peak; }

  double peak = 0, rootMeanSquare = 0;
};

/// Whether an error is so large that no noise should excuse it without more evidence: a tenth of each value, or
/// another shape.
inline bool isGross(const Distance &error) {
  return error.rootMeanSquare() * error.relativeTolerance > 0.1 || std::isinf(error.peak);
}

} // namespace onnxopt
