// Building a pipeline from YAML, and running it.
#pragma once

#include "onnxopt/Pass/Registry.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt {

/// Hears of each pass that a pipeline runs.
class PassObserver {
public:
  virtual ~PassObserver() = default;
  /// `step` is the pass with its options, as an entry of a pipeline's `passes`.
  virtual void beforePass(const PassInfo & /*info*/, StringRef /*step*/, const Model & /*model*/) {}
  virtual void afterPass(const PassInfo & /*info*/, const Model & /*model*/, bool /*changed*/) {}
  /// `nodes` are those that the rewrite removed or changed.
  virtual void afterRewrite(uint64_t /*number*/, StringRef /*name*/, ArrayRef<const Node *> /*nodes*/) {}
  /// The run is about to fail because a pass broke the rules, rather than because of what it was asked.
  virtual void afterFault() {}
  /// A long pass has done that share, from 0 to 1, of an activity.
  virtual void duringPass(StringRef /*activity*/, double /*share*/) {}
  virtual void onCompression(const compression::Summary & /*summary*/) {}
  virtual void onTuning(const tuning::Summary & /*summary*/) {}
  /// Around the rewrites of a `PassContext::redefine`.
  virtual void beforeRedefinition(const Model & /*model*/) {}
  virtual void afterRedefinition(const Model & /*model*/, ArrayRef<passes::Part> /*parts*/) {}
};

struct RunOptions {
  /// Names of nodes and values, or "op:TYPE", that no rewrite may touch.
  std::vector<std::string> keep;
  DiagnosticHandler diagnose;
  PassObserver *observer = nullptr;
  /// Whether `diagnose` hears why rewrites were declined.
  bool remarks = false;
  /// Verify the IR after each pass, rather than only after the last.
  bool verifyEach = false;
  /// Rewrites after this many are vetoed.
  uint64_t rewriteLimit = UINT64_MAX;
  /// Null for the pipeline's own target, or else the default one.
  const targets::Target *target = nullptr;
  /// Those that are null are our own ONNX Runtime.
  runtime::Backends backends = {};
  /// Real inputs, for the passes that take samples and whose options name none.
  std::shared_ptr<samples::Source> samples = {};
  /// Whether the caller will try the result in the target's runtime; see `PassContext::leaveToRuntime`.
  bool triesInRuntime = false;
  /// For several runs on one model and the same samples: `compress` keeps here what the samples have shown it.
  std::any *sharedCalibration = nullptr;
  tuning::Setup tuning = {};
  /// The passes, patterns and rules whose work `diagnose` hears of step by step.
  std::vector<std::string> debugOnly = {};
};

struct RunResult {
  /// How often each rewrite was applied, sorted by name.
  std::vector<std::pair<std::string, uint64_t>> rewrites;
  /// The paths and contents of the files that passes have made, such as the CSV of rename-io.
  std::vector<std::pair<std::string, std::string>> files;

  /// What passes have said through `requireCheck` and `leaveToRuntime` of their context.
  bool needsCheck = false;
  std::vector<Diagnostic> objections = {};
  /// Those of the options, or those that a pass has put in their place.
  std::shared_ptr<samples::Source> samples = {};

  /// Writes each of `files` atomically.
  Error writeFiles() const;
};

/// A validated list of passes with their options. It must not outlive its registry.
class Pipeline {
public:
  struct Plan;
  struct Variant;
  explicit Pipeline(std::shared_ptr<const Plan> plan, std::vector<Variant> variants);

  /// The pipeline in a file, or a preset. `PipelineBuilder` can do more.
  static Expected<Pipeline> load(StringRef fileOrPreset, Registry &registry);

  bool empty() const;
  /// The worst of its passes'.
  Numerics numerics() const;
  /// Whether one of its passes does.
  bool takesTimes() const;
  /// Null unless the pipeline or its builder names one.
  const targets::Target *target() const;
  /// `run` leaves them out. Each comes after the one that it starts from.
  ArrayRef<Variant> variants() const;
  Pipeline withoutVariants() const;
  /// Whether a group of steps is run only if it leads to that pattern.
  bool aimsAt(StringRef pattern) const;
  /// The names of the rewrites that only its steps know, such as their rules.
  ArrayRef<std::string> ownRewriteNames() const;
  /// A pipeline file that does the same from any folder: includes, overrides and skipped passes are resolved.
  /// `respell` may give another text for each step, which it gets as `PassObserver::beforePass` does.
  std::string toYaml(function_ref<std::string(StringRef step)> respell = nullptr) const;
  /// The same with one such step in the place of all.
  std::string toYamlWithOnly(StringRef step) const;
  /// Whether those texts run in another process: no plugin lives only in this one.
  bool comesFromFiles() const;
  /// The files that it was made from or that its options name, and those that its passes will write.
  ArrayRef<std::string> filesToRead() const;
  ArrayRef<std::string> filesToWrite() const;
  /// After a failure the model is valid only as far as the pass that failed left it so.
  Expected<RunResult> run(Model &model, const RunOptions &options = {}) const;

private:
  std::shared_ptr<const Plan> plan;
  std::vector<Variant> further;
};

/// A further model that a folder run makes of the result, under a name with that suffix.
struct Pipeline::Variant {
  std::string suffix;
  std::string from; ///< The suffix of another, or empty for the result itself.
  Pipeline pipeline;
};

class PipelineBuilder {
public:
  /// Plugins that pipelines name are loaded into `registry`.
  explicit PipelineBuilder(Registry &registry);
  PipelineBuilder(const PipelineBuilder &) = delete;
  PipelineBuilder &operator=(const PipelineBuilder &) = delete;
  ~PipelineBuilder();

  /// Appends the pipeline in a file or, if there is none, the preset of that name with or without ".yaml".
  Error addPipeline(StringRef fileOrPreset);
  /// Appends passes, written as the inside of a YAML flow list: "fix-dims: {dims: {batch: 1}}, cse".
  Error addPasses(StringRef passes);
  /// Appends one pass.
  Error addPass(const Setting &name, const Setting &options);
  /// "PASS.OPTION=VALUE" overrides the option wherever the pass stands.
  Error set(StringRef assignment);
  /// Gives an option a value in each pass that has it and is given nothing for it.
  void setDefault(StringRef option, Setting value);
  /// Names a target or a profile, in the place of any that the pipelines name. The pipeline then ends in
  /// `legalize`.
  void setTarget(StringRef nameOrFile);
  /// The target if nothing else names one.
  void setDefaultTarget(StringRef nameOrFile);
  /// Leaves out a pass or a pattern.
  void skip(StringRef name);
  /// Checks all names and options.
  Expected<Pipeline> build();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace onnxopt
