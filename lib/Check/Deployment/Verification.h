// Runs a result in the target's runtime, and compares it with the original in the reference.
#pragma once

#include "Check/Checker.h"
#include "Check/Deployment/TargetRuntime.h"
#include <cmath>

namespace onnxopt::deployment {

struct Verification {
  /// How far it has got, unless it has failed.
  enum Extent { NotTried, Ran, Agreed };

  Extent extent = NotTried;
  std::string reason = {}; ///< Why it has got no further.
  std::optional<Failure> failure = {};
  size_t numRuns = 0;
  /// The signal-to-noise ratio of the worst output that is beyond the tolerance, for whatever good reason.
  double leastSnr = INFINITY;
  bool hasSeenSeveralSizes = false;
  /// Whether the result is off in the reference too, so that a check must judge it.
  bool isOffInReference = false;
  /// One that is forgiven, since the original fails on the same inputs.
  std::optional<Failure> sharedFailure = {};
  /// Whether the original has worked in the runtime, too. It is tried only if refusals are forgiven.
  bool originalWorks = false;
  std::optional<std::vector<runtime::Layer>> layersOnCpu = {};
  Feed lastFeed = {};
};

struct Leniency {
  /// The result is held to what it loses in the reference.
  bool isLossy = false;
  /// Whether the runtime may refuse inputs on which the original fails there too. It always may where a tensor has
  /// no elements.
  bool forgivesRefusals = false;
  /// Whether it is enough that the result runs, since its values are compared in another way.
  bool leavesValues = false;
};

/// `checker` has run the original.
Expected<Verification> verify(const Model &result, Leniency leniency, Checker &checker, TargetRuntime &runtime);

} // namespace onnxopt::deployment
