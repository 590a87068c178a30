// Checks a pipeline in which passes may have redefined the model: each stage against its own start, and each start
// against the parts that it was made of.
#pragma once

#include "Driver/Recorder.h"

namespace onnxopt::driver {

class StagedCheck {
public:
  /// A stage, with the checker that has run its start.
  struct Checked {
    const Recorder::Stage *stage = nullptr;
    const Model *start = nullptr, *end = nullptr;
    std::unique_ptr<Checker> checker;
    Verdict verdict;
  };

  /// `options` has limits if the user has set any; a lossy stage gets the usual ones anyway.
  StagedCheck(ArrayRef<Recorder::Stage> stages, const Model &original, const Model &result,
              const Registry &registry, CheckOptions options, Listener &listener)
      : stages(stages), original(original), result(result), registry(registry), options(std::move(options)),
        listener(listener) {}

  /// The stage to tell the user of: the first that fails, else the last lossy one, else the last. It has the
  /// warnings of all. A verdict on a part comes without a checker.
  Expected<Checked> run(bool onlyLossyStages);
  /// The last stage, without a verdict.
  Expected<Checked> prepareLast();

private:
  Expected<Checked> prepare(const Recorder::Stage &stage);
  /// Sets `errors` and makes the inputs up if those that the user has given do not fit `start`.
  Expected<std::unique_ptr<Checker>> createChecker(const Model &start, const Model &end, CheckOptions own,
                                                   std::vector<Diagnostic> &errors);
  Expected<Verdict> checkPart(const Recorder::Stage &stage, const PartModel &part);
  Error unlessGivenInputsFitted() const;

  ArrayRef<Recorder::Stage> stages;
  const Model &original, &result;
  const Registry &registry;
  const CheckOptions options;
  Listener &listener;
  std::vector<std::string> warnings;
  bool haveGivenInputsFitted = false;
  std::vector<Diagnostic> lastErrors;
};

} // namespace onnxopt::driver
