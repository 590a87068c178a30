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

  /// `options` has a quality if the user has set a limit; a lossy stage gets one anyway.
  StagedCheck(ArrayRef<Recorder::Stage> stages, const Model &original, const Model &result,
              const Registry &registry, CheckOptions options, Listener &listener)
      : stages(stages), original(original), result(result), registry(registry), options(std::move(options)),
        listener(listener) {}

  /// The stage to tell the user of: the first that fails, else the last lossy one, else the last. It has the
  /// warnings of all. A verdict on a seam comes without a checker.
  Expected<Checked> run();
  /// The last stage, without a verdict.
  Expected<Checked> prepareLast();

private:
  Expected<Checked> prepare(const Recorder::Stage &stage);
  /// Sets `refusal` and makes the inputs up if those that the user has given do not fit `start`.
  Expected<std::unique_ptr<Checker>> createChecker(const Model &start, const Model &end, CheckOptions own,
                                                   std::vector<Diagnostic> &refusal);
  Expected<Verdict> checkSeam(const Recorder::Stage &stage, const Seam &seam);
  Error unlessGivenInputsFitted() const;

  ArrayRef<Recorder::Stage> stages;
  const Model &original, &result;
  const Registry &registry;
  const CheckOptions options;
  Listener &listener;
  std::vector<std::string> warnings;
  bool haveGivenInputsFitted = false;
  std::vector<Diagnostic> lastRefusal;
};

} // namespace onnxopt::driver
