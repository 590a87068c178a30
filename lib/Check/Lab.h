// The runtimes in which a check runs its models.
#pragma once

#include "Check/Options.h"
#include "Check/Verdict.h"
#include "Runtime/Taps.h"

namespace onnxopt {

using runtime::Runner;
using runtime::RunOutcome;
using runtime::StagedModel;

class Lab {
public:
  /// Each has a worker of its own, so that two can run side by side.
  enum Seat { Original, SecondOriginal, Candidate };

  /// `ownEngine` has the runtime that comes with onnx-opt.
  Lab(const CheckOptions &options, std::shared_ptr<runtime::Engine> ownEngine);

  std::unique_ptr<Runner> runnerFor(Seat seat, StagedModel::Ref file, Mode mode = Mode::Literal) const;
  /// The name and version of the runtime in a seat. Fails if that does not start.
  Expected<std::string> describe(Seat seat) const;
  /// For an original that the user's runtime does not load.
  void runOriginalInOwnRuntime();

  /// The original, whose weights the other copies share.
  StagedModel::Ref originalFile;

private:
  const CheckOptions &options;
  std::shared_ptr<runtime::Engine> ownEngine;
  std::array<std::shared_ptr<runtime::Engine>, 3> engines;
};

/// Visits the results that can be tapped, in the main graph and in bodies. Constants are left out, since some
/// kernels need them as such.
void forEachTappable(const Model &model, Shapes &shapes, function_ref<void(const Value &)> visit);
/// Makes the copy compute with true float16 intermediates.
void roundHalves(const Model &model, Shapes &shapes, runtime::TappedCopy &copy);
/// Whether the node computes numbers that may be rounded, rather than just moving them.
bool mayRound(const Node &node);

} // namespace onnxopt
