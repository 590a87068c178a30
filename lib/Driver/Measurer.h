// The part of a run that holds the result to the original: it checks it, measures what it loses, and times it.
#pragma once

#include "Driver/Decoding.h"
#include "Driver/FindRuntime.h"
#include "Driver/RunState.h"

namespace onnxopt::driver {

class Measurer {
public:
  explicit Measurer(RunState &run) : run(run) {}

  /// Whether a check of all stages or a benchmark is due. Either needs the original.
  bool runsModels() const { return checksAllStages() || run.request.bench; }
  /// Whether the result is a lossy decoder whose values are compared in no other way.
  bool comparesByGenerating(const CheckOptions &options) const;
  /// A verdict goes into the report and the status of the run, and is no error.
  Error measure(const CheckOptions &options);

  FoundRuntime genai;

private:
  bool checksAllStages() const;
  /// Unasked. A pass may have had samples of its own, so this is known only once the pipeline has run.
  bool measuresLoss(const CheckOptions &options) const;
  bool hasLossyStage() const;
  /// Whether generating is the one comparison that makes sense for a decoder, or the one that its users care about.
  bool onlyGenerates() const;
  /// Nothing unless the original and the result are decoders that should generate the same.
  std::optional<Decoding> decodingOf(const CheckOptions &options) const;

  Error checkAndBench(const CheckOptions &options);
  Error runBoth(const CheckOptions &options, bool times);
  Error benchDecoding(const Decoding &decoding);
  Error benchWith(function_ref<Expected<BenchResult>()> time);
  /// Against the original, as the passes before `tune` count too. One that takes other inputs is left to --bench.
  void timeTunedResult(const CheckOptions &options);

  void announce(Verdict verdict);
  /// Announces the verdict, with the layers that lose the most or the rewrite that is to blame.
  void explain(StagedCheck::Checked &checked);
  /// The same for a verdict on generating. The layers are ranked on made-up inputs.
  Error explainGenerating(Verdict verdict, const CheckOptions &options);
  bool wantsLosses(const Verdict &verdict) const;
  /// A decoder that takes only some lengths has been checked as far as it can be.
  void addToCheck(Verdict generating);
  /// With what generating has shown of the values that it left.
  void completeTrial();

  RunState &run;
};

} // namespace onnxopt::driver
