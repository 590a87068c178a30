// Loads and runs models in the worker process.
#pragma once

#include "Runtime/Protocol.h"
#include "Support/Process.h"
#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Runtime/Engine.h"

namespace onnxopt::runtime {

/// The newest that the runtime accepts.
constexpr int64_t maxOpset = 28, maxIrVersion = 14;
/// How long a load or a run may take unless the caller says otherwise. It ends a Loop that would not end itself.
constexpr unsigned defaultSeconds = 300;

/// What the functions here throw. They are for this folder, whose own functions return errors.
struct Failure : std::runtime_error {
  enum Cause { Refused, Died, OutOfTime };
  Failure(Cause cause, const std::string &message) : std::runtime_error(message), cause(cause) {}
  /// Such as "the runtime says: ..." or "the runtime ran out of time".
  std::string sentence() const {
    return std::string(cause == Refused ? "the runtime says: " : "the runtime ") + what();
  }
  Cause cause;
};

using protocol::Purpose;

struct LoadSettings {
  std::vector<std::string> customOpLibraries = {};
  Purpose purpose = Purpose::Literal;
  unsigned threads = 1; ///< 0 for all cores.
  /// Whether kernels read external data where it lies. That saves memory, and time if there are few runs.
  bool leavesWeightsInFile = false;
};

/// What a tap has seen.
struct TapReport {
  size_t tap;
  Tensor tensor;
};

struct RunMode {
  /// Unless it is 0, the seed with which taps move numbers as rounding might. Its negative moves them the other
  /// way.
  int64_t jitter = 0;
  bool reportsTaps = false;
};

/// For each output, its tensors: one, or those of a sequence or map.
using Outputs = std::vector<std::vector<Tensor>>;

class Worker;

/// A model that the runtime has loaded. After a failure other than a refusal, it must be loaded again.
class LoadedModel {
public:
  LoadedModel(std::shared_ptr<Worker> worker, int64_t number) : worker(std::move(worker)), number(number) {}
  LoadedModel(const LoadedModel &) = delete;
  LoadedModel &operator=(const LoadedModel &) = delete;
  ~LoadedModel();

  /// The inputs serve all runs until the next are set.
  void setInputs(const Feed &feed);
  Outputs run(unsigned seconds = defaultSeconds);

  /// A run in steps: `start` it, call `next` until that gives nothing, and `finish` it. Until then the engine can
  /// do nothing else.
  void start(const RunMode &mode);
  /// Lets the run go on to the next tap. The one before gives `replacement`, unless that is null.
  std::optional<TapReport> next(const Tensor &replacement, unsigned seconds);
  Outputs finish();
  /// Runs, and returns the seconds that this took.
  double time(unsigned seconds = defaultSeconds);
  /// False if the worker has ended.
  bool isAlive() const;

private:
  std::shared_ptr<Worker> worker;
  int64_t number;
  bool isRunning = false, isAtTap = false;
};

class Engine {
public:
  /// `library` is an ONNX Runtime; if it is empty, the one that comes with onnx-opt.
  explicit Engine(std::string library = "") : library(std::move(library)) {}

  /// Such as "ONNX Runtime 1.24.0".
  std::string describe();
  std::unique_ptr<LoadedModel> loadFile(StringRef path, const LoadSettings &settings = {});
  std::unique_ptr<LoadedModel> loadBytes(StringRef bytes);

private:
  std::unique_ptr<LoadedModel> load(bool isFile, StringRef model, const LoadSettings &settings);

  void ensureWorker();

  std::string library;
  std::shared_ptr<Worker> worker;
  int64_t numLoaded = 0;
};

/// The engine that the running pipeline has lent the model, or else one that lives as long as the model.
const std::shared_ptr<Engine> &sharedEngineOf(const Model &model);
inline Engine &engineOf(const Model &model) { return *sharedEngineOf(model); }
/// With the libraries of kernels that the running pipeline has lent the model, and as many threads as it may use.
LoadSettings settingsForPasses(const Model &model);

/// Whether a node of an opset that is newer than the runtime computes the same in `maxOpset`, if it loads there.
bool keepsMeaningInMaxOpset(const Node &node);
/// Calls `save` while the model claims no newer versions than our own runtime knows.
Error withKnownVersions(const Model &model, function_ref<Error()> save);

} // namespace onnxopt::runtime
