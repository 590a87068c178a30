// Notes the time and the effect of each pass for the report, and tells the host's listener.
#pragma once

#include "Check/Blame/Blame.h"
#include "Check/Running/PartModel.h"
#include "Report/Report.h"
#include "onnxopt/Driver/Run.h"

#include <chrono>

namespace onnxopt::driver {

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); }

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

class Recorder : public Tracker {
public:
  Recorder(Report &report, bool countsPasses, Listener &listener)
      : report(report), countsPasses(countsPasses), listener(listener) {}

  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterPass(const PassInfo &info, const Model &model, bool changed) override;
  void afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) override;
  void afterFault() override;
  void duringPass(StringRef activity, double share) override;
  void onCompression(const compression::Summary &summary) override;
  void onTuning(const tuning::Summary &summary) override;
  void beforeRedefinition(const Model &model) override;
  void afterRedefinition(const Model &model, ArrayRef<passes::Part> parts) override;

  /// Forgets the run so far, since the pipeline runs again.
  void restart();

  /// The text of the pipeline, in which each step that has searched or timed is told what it found.
  std::string yamlWithChoices(const Pipeline &pipeline) const;

  /// The first lossy pass, and the model before it lost anything.
  struct LossyStep {
    std::string pass, yaml;
    std::unique_ptr<Model> modelBefore;
  };

  /// The rewrites between two redefinitions, over which the model is meant to compute the same.
  struct Stage {
    /// The first stage starts with the original, and the last ends with the result; those are null.
    std::unique_ptr<Model> start, end;
    uint64_t rewritesAtStart = 0, rewritesAtEnd = 0;
    std::string redefiningPass;   ///< That which made `start`.
    std::vector<PartModel> parts; ///< The parts of `start`.
    bool isLossy = false, convertsOutputs = false;
    bool keepsGeneration = true; ///< As that pass says.
    std::optional<LossyStep> lossyStep;
    /// Those that a pass has calibrated on.
    std::optional<compression::Summary::Samples> samples;
  };

  bool wantsLossyStep = false;
  std::vector<Stage> stages = std::vector<Stage>(1);

  /// The model that the last `legalize` got, and how often that pass made each rewrite.
  struct Legalizing {
    std::unique_ptr<Model> modelBefore;
    std::map<std::string, int64_t> rewrites;
  };

  bool wantsLegalizing = false;
  std::optional<Legalizing> legalizing;

private:
  void noteChoices(ArrayRef<std::pair<std::string, std::string>> found);

  Report &report;
  bool countsPasses;
  const Model *runningModel = nullptr;
  std::string runningStep;
  bool keepsGeneration = false;         ///< Of the running pass.
  SmallVector<ElementType> outputTypes; ///< Before the running pass.
  /// Each as it was written, and with its choices.
  std::vector<std::pair<std::string, std::string>> searchingSteps;
  Listener &listener;
  Stopwatch stopwatch;
  /// What a long pass is doing, and since when.
  std::string runningActivity;
  Stopwatch activityStopwatch;
};

} // namespace onnxopt::driver
