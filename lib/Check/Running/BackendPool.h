// The backends in which a check runs its models.
#pragma once

#include "Check/Running/StagedResult.h"
#include "Check/Running/Tapping.h"
#include "Check/Verdict.h"

namespace onnxopt {

using runtime::Runner;
using runtime::RunOutcome;
using runtime::StagedModel;

/// A model runs literally in the reference, and with optimizations in the deployment backend.
class BackendPool {
public:
  /// Each has a reference of its own, so that two can run side by side.
  enum Role { Original, JitteredOriginal, Candidate };

  explicit BackendPool(const runtime::Backends &given);

  /// A literal run leaves the weights in the file, unless it `packsWeights` as any other does.
  std::unique_ptr<Runner> runnerFor(Role role, StagedModel::Ref file, Mode mode = Mode::Literal,
                                    bool packsWeights = false) const;
  /// With the optimizations on.
  std::unique_ptr<Runner> runnerFor(const StagedResult &candidate) const;
  /// The name and version of the runtime for a mode. Fails if that does not start.
  Expected<std::string> describe(Mode mode) const;
  bool deploysElsewhere() const { return given.deployment != given.reference; }
  /// For an original that the reference does not load. False if there is no other that could serve.
  bool takeDeploymentAsReference();
  const std::shared_ptr<runtime::Backend> &reference() const { return references[Original]; }

  /// The original, whose weights the other copies share.
  StagedModel::Ref originalFile;

private:
  void setReference(const std::shared_ptr<runtime::Backend> &backend);

  const runtime::Backends given;
  std::array<std::shared_ptr<runtime::Backend>, 3> references;
};

} // namespace onnxopt
