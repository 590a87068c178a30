// The runtime in which a result is tried, with a count of its runs and a limit on its time.
#pragma once

#include "Check/Running/BackendPool.h"
#include "onnxopt/Metrics/Difference.h"

namespace onnxopt::deployment {

/// How a model has failed in the runtime.
struct Failure {
  /// Whether the runtime gave wrong values, rather than none.
  bool isWrong = false;
  Refusal refusal;
  Feed feed = {};
  /// Whether the values are off by so little that rounding over many nodes, or an approximation, explains it.
  bool isSlight = false;
};

/// Whether a MatMulNBits lets the runtime round its data to fewer bits than they have.
bool letsRuntimeRound(const Model &model);
/// Whether the model has quantizers or 16-bit floats, whose steps any other order of rounding may flip.
bool roundsCoarsely(const Model &model);

class TargetRuntime {
public:
  /// With a `timeout` of 0, the time that a model may take follows its size.
  TargetRuntime(runtime::Backends backends, Tolerance tolerance, unsigned timeout)
      : backends(std::move(backends)), tolerance(tolerance), timeout(timeout) {}

  /// Writes the model as `saving` says.
  Expected<std::unique_ptr<Runner>> open(const Model &model, const SaveOptions &saving = {});
  /// `work` is the number of multiply-adds, if that is known.
  RunOutcome run(Runner &runner, const Feed &feed, double work = 0);
  /// Forgives axes of length 1, which many runtimes add or drop.
  Difference differenceOf(ArrayRef<Tensor> wanted, std::vector<Tensor> got) const;
  /// Runs a part of a model in the reference too. Nothing if the two agree, or if only the reference refuses it.
  Expected<std::optional<Failure>> failureOf(const Model &part, const Feed &feed, bool comparesValues);
  /// A refusal also if the model cannot be written.
  RunOutcome runInReference(const Model &model, const Feed &feed) const;

  bool computesCoarsely() const { return !tolerance.isFixed && tolerance.relative >= 0.01; }

  const runtime::Backends backends;
  const Tolerance tolerance;
  size_t numRuns = 0;
  /// Whether the model at hand, or its original, rounds coarsely.
  bool expectsFlips = false;
  /// While it is set, a part fails only if it loads and this refuses the layers that it leaves to the CPU.
  std::function<Refusal(const Model &part, ArrayRef<runtime::Layer> onCpu)> judgePlacement;

private:
  unsigned patienceFor(double work) const;

  unsigned timeout;
  double longestSeconds = 0, mostWork = 0, bytesOpened = 0;
};

} // namespace onnxopt::deployment
