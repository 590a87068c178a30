// Runs whole models in ONNX Runtime.
#pragma once

#include "IO/Binary.h"
#include "Runtime/Worker.h"

namespace onnxopt::runtime {

/// A model in a temporary folder, for as long as this lives.
class StagedModel {
public:
  using Ref = std::shared_ptr<const StagedModel>;

  /// With its weights in a second file, which the runtime maps. Those that `base` has too are not written again.
  static Expected<Ref> create(const Model &model, Ref base = nullptr);
  /// The files that `saveModel` would write with these options, in the binary format. Unless it `keepsVersions`, a
  /// model that is newer than our own runtime claims versions which that knows.
  static Expected<Ref> createAsSaved(const Model &model, SaveOptions options, bool keepsVersions);

  StagedModel() = default;
  StagedModel(const StagedModel &) = delete;
  StagedModel &operator=(const StagedModel &) = delete;
  ~StagedModel();

  const std::string &path() const { return file; }

private:
  Error makeFolder();

  std::shared_ptr<ScratchFolder> folder;
  std::string file;
  Ref base; ///< Its files are in the same folder.
  DataPlaces weights;
};

struct RunOutcome {
  Outputs outputs;
  std::string failure; ///< Empty if it ran.
  bool ranOutOfTime = false;
};

/// Keeps a model loaded, and loads it again if a run has ended the worker.
class Runner {
public:
  Runner(std::shared_ptr<Engine> engine, StagedModel::Ref file, LoadSettings settings)
      : engine(std::move(engine)), file(std::move(file)), settings(std::move(settings)) {}

  /// Returns why the runtime does not load the model, or nothing. A run does this by itself.
  std::string load();
  RunOutcome run(const Feed &feed, int64_t jitter = 0);
  /// Runs, and returns the seconds that this took.
  Expected<double> time(const Feed &feed);

  /// A run in steps: `start` it, take reports from `next` as long as they are of use, and `finish` it. Until then
  /// the engine can do nothing else.
  void start(const Feed &feed, const RunMode &mode);
  /// Nothing once the run has ended or failed.
  std::optional<TapReport> next();
  /// Makes the tap of the last report give another tensor of the same element type.
  void replace(Tensor tensor) { replacement = std::move(tensor); }
  RunOutcome finish();

  unsigned secondsPerRun = defaultSeconds;

private:
  void attempt(function_ref<void()> work);

  std::shared_ptr<Engine> engine;
  StagedModel::Ref file;
  LoadSettings settings;
  std::unique_ptr<LoadedModel> loaded;
  RunOutcome outcome;
  Tensor replacement;
  bool mayReport = false;
};

} // namespace onnxopt::runtime
