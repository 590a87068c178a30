// Loads and runs models in the worker process.
#pragma once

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

struct LoadSettings {
  std::vector<std::string> customOpLibraries = {};
  /// With the runtime's own optimizations and threads, rather than to compute just what the model says.
  bool isForTiming = false;
  unsigned threads = 0; ///< For timing; 0 for all cores.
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
  /// Runs, and returns the seconds that this took.
  double time(unsigned seconds = defaultSeconds);

private:
  std::shared_ptr<Worker> worker;
  int64_t number;
};

class Engine {
public:
  std::unique_ptr<LoadedModel> loadFile(StringRef path, const LoadSettings &settings = {});
  std::unique_ptr<LoadedModel> loadBytes(StringRef bytes);

private:
  std::unique_ptr<LoadedModel> load(bool isFile, StringRef model, const LoadSettings &settings);

  std::shared_ptr<Worker> worker;
  int64_t numLoaded = 0;
};

/// The engine that the running pipeline has lent the model, or else one that lives as long as the model.
Engine &engineOf(const Model &model);

/// Whether a node of an opset that is newer than the runtime computes the same in `maxOpset`, if it loads there.
bool keepsMeaningInMaxOpset(const Node &node);
/// Writes a model in a form that the runtime takes.
Error saveForRuntime(const Model &model, StringRef path);

} // namespace onnxopt::runtime
