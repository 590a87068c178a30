// A backend runs whole models. A run of onnx-opt has two: the reference, which folds constants, calibrates and
// finds the rewrite to blame, and the deployment backend, which makes the last comparison and takes all times.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Support/Refusal.h"

namespace onnxopt::runtime {

enum class Mode {
  Literal,   ///< Computes just what the model says.
  Optimized, ///< Computes what a deployment would, with the runtime's optimizations on.
  Timed,     ///< The same, with all else that makes it fast, such as the runtime's own allocator.
  Profiled,  ///< The same, and the runtime notes the time of each layer.
};

struct LoadSettings {
  Mode mode = Mode::Literal;
  unsigned threads = 1; ///< 0 for all cores.
  /// Whether kernels read external data where it lies. That saves memory, and time if there are few runs.
  bool leavesWeightsInFile = false;
};

/// A model in ONNX's binary format, which stays where it is for as long as this lives.
struct ModelFile {
  std::string path;
  std::string bytes = {}; ///< Of a small model without a path.
  /// Of a model with a path, in their order, with the types that it states.
  std::vector<std::pair<std::string, Type>> inputs = {}, outputs = {};
};

/// A node as the runtime has it after its own optimizations.
struct Layer {
  std::string name, opType;
  double seconds = 0; ///< In one run.
};

/// For each output, its tensors: one, or those of a sequence or map.
using Outputs = std::vector<std::vector<Tensor>>;

struct RunOutcome {
  Outputs outputs;
  /// Also for a crash, a hang, or a model that does not load. Its cause is `Transport` if the backend cannot hand
  /// such tensors to its runtime.
  Refusal refusal = {};
};

/// What a tap has seen. A tap is a node that lets us into a run; see docs/architecture.md.
struct TapReport {
  size_t tap;
  Tensor tensor;
};

struct TapSettings {
  /// Unless it is 0, the seed with which taps move numbers as rounding might. Its negative moves them the other
  /// way.
  int64_t jitter = 0;
  bool reports = true;
};

/// One model in one backend. It is loaded when it is first needed, and again after a crash.
class Runner {
public:
  virtual ~Runner() = default;
  virtual Refusal load() = 0;
  virtual RunOutcome run(const Feed &feed) = 0;
  /// Runs, and returns the seconds that this took, without those for handing the tensors over.
  virtual Expected<double> time(const Feed &feed) = 0;
  /// Where the time goes, for a model that is loaded as `Profiled`. Empty if the backend cannot tell.
  virtual std::vector<Layer> profile(const Feed & /*feed*/) { return {}; }
  /// The layers of the loaded model that an accelerator leaves to the CPU. Nothing if the backend is no such one.
  virtual std::optional<std::vector<Layer>> layersOnCpu() { return std::nullopt; }

  /// Only in a backend that `hasTaps`, a run in steps: `start` it, take reports from `next` as long as they are of
  /// use, and `finish` it. Until then the backend can do nothing else.
  virtual void start(const Feed &feed, TapSettings settings);
  /// Lets the run go on to the next tap. The one before gives `replacement` instead of what it saw, unless that is
  /// null. Nothing once the run has ended or failed.
  virtual std::optional<TapReport> next(const Tensor & /*replacement*/ = {}) { return std::nullopt; }
  virtual RunOutcome finish() { return {}; }

  /// How long a run and a load may take. It ends a Loop that would not end itself.
  static constexpr unsigned usualPatience = 300;
  unsigned secondsOfPatience = usualPatience, secondsToLoad = usualPatience;
};

/// Serves one thread at a time.
class Backend {
public:
  struct Description {
    std::string name; ///< With the version, such as "ONNX Runtime 1.32.0".
    /// Whether it can turn its optimizations off, and whether it runs taps. A reference must do both.
    bool runsLiterally = false, hasTaps = false;
    std::string version = {}; ///< Alone, if it is known.
  };

  virtual ~Backend() = default;
  /// Fails if the runtime does not start.
  virtual Expected<Description> describe() = 0;
  virtual std::unique_ptr<Runner> open(std::shared_ptr<const ModelFile> file, const LoadSettings &settings) = 0;
  /// The same runtime once more, so that two models can run side by side.
  virtual std::shared_ptr<Backend> clone() const = 0;

  /// Loads a copy of a model that is in memory.
  Expected<std::unique_ptr<Runner>> load(const Model &model, const LoadSettings &settings = {});
};

/// ONNX Runtime, in a worker process that starts when it is first needed. That takes some 30 ms. Without a
/// `library` it is the one that comes with onnx-opt.
std::shared_ptr<Backend> onnxRuntime(std::string library = "", std::vector<std::string> customOpLibraries = {});

/// From now on, a worker of ONNX Runtime that has only folded constants outlives its backend, and serves the next.
/// At most one waits, and it ends with this process.
void keepSpareWorker();

/// A runtime in a worker that `python` runs, by the name of its built-in target, such as "openvino". `provider` is
/// its execution provider or device; if empty, the CPU.
std::shared_ptr<Backend> inPython(std::string python, std::string runtime, std::string provider = "",
                                  std::vector<std::string> customOpLibraries = {});

/// Runs the model in a file, and gives its outputs by name. An error is a refusal of the model.
using RunFunction = std::function<Expected<Feed>(const ModelFile &model, const Feed &inputs)>;
/// A backend that is one function. `name` completes "runs in ...".
std::shared_ptr<Backend> ofFunction(std::string name, RunFunction run);
/// A backend that has the shell run `COMMAND MODEL.onnx INPUTS.npz OUTPUTS.npz`.
std::shared_ptr<Backend> ofCommand(std::string command);

/// A program that works on many models saves the workers' starts by giving all its runs the same.
struct Backends {
  /// With our own ONNX Runtime for a reference that is null, and the reference for a deployment that is.
  Backends orDefaults() const;

  std::shared_ptr<Backend> reference, deployment;
};

/// While one lives, `evaluate`, `Watcher` and `samples::watchInStages` compute in that backend on this thread. A
/// pipeline makes one for its passes.
class ReferenceScope {
public:
  explicit ReferenceScope(std::shared_ptr<Backend> reference);
  ReferenceScope(const ReferenceScope &) = delete;
  ReferenceScope &operator=(const ReferenceScope &) = delete;
  ~ReferenceScope();

  /// That of the innermost scope, or else a new `onnxRuntime`.
  static std::shared_ptr<Backend> current();

private:
  std::shared_ptr<Backend> outer;
};

} // namespace onnxopt::runtime
