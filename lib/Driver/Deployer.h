// The part of a run that concerns the target's runtime: finding it, trying the result there, and mending that.
#pragma once

#include "Check/Deployment/Mender.h"
#include "Driver/FindRuntime.h"
#include "Driver/RunState.h"

namespace onnxopt::driver {

class Deployer final : private deployment::Subject {
public:
  /// `rerun` makes the result anew from the original, for another target.
  Deployer(const RunState &run, targets::Target target, std::function<Error(const targets::Target &)> rerun)
      : run(run), rerun(std::move(rerun)), aim(std::move(target)) {}

  /// Makes the runtime, if it is found, the deployment backend of `checkOptions`.
  Error findRuntime(CheckOptions &checkOptions);
  /// Narrowed to the release that was found, if that is older than the profile's.
  const targets::Target &target() const { return aim; }
  bool hasRuntime() const { return found.backend != nullptr; }
  /// How to get the runtime, if it is missing.
  const std::string &advice() const { return found.advice; }
  /// Whether the runtime has the last word on a node that the profile refuses.
  bool mayOverruleProfile() const;

  /// Fills in `trial` also if it fails. It takes the runtime out of `checkOptions` again if a check could not use
  /// it.
  Error verifyAndMend(CheckOptions &checkOptions, Report::Trial &trial);
  /// Whether the result is off in the reference too.
  bool needsCheck = false;
  /// Set for a result whose values are compared by generating text.
  bool leavesValues = false;

  /// As the runtime has shown it, or else as the profile says.
  std::optional<deployment::Placement> placement() const;
  Expected<std::string> learntProfile() const;

private:
  const Model &model() const override { return *run.model; }
  const RunResult &passResults() const override { return run.passResults; }
  Error rebuild(const targets::Target &target) override { return rerun(target); }
  Expected<deployment::Verification> verify() override;
  void progress(const Twine &activity) override { run.listener.onProgress(activity.str()); }
  Expected<std::optional<deployment::Verification>> verifyAsFarAsOriginal() override;
  bool hasSamples() const;
  enum class Inputs { Given, MadeUp, Large };
  Expected<deployment::Verification> verifyOn(Inputs inputs, bool forgivesRefusals = false);

  const RunState &run;
  const std::function<Error(const targets::Target &)> rerun;
  targets::Target aim;
  FoundRuntime found;
  CheckOptions options;
  std::optional<deployment::TargetRuntime> runtime;
  std::vector<deployment::Lesson> lessons;
  std::optional<std::vector<runtime::Layer>> layersOnCpu;
};

} // namespace onnxopt::driver
