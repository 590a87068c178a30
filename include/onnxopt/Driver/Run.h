// A whole run of onnx-opt as one call: load, run a pipeline, check, write, report. It is in the library
// OnnxOpt::Driver. The command line does nothing but fill in a request and print the result.
//
//   driver::Request request;
//   request.input = "model.onnx";
//   request.pipeline.steps = {driver::Step::pipeline("shrink")};
//   request.check = true;
//   const driver::Result result = driver::run(request);
//
// A run keeps no state between calls, prints nothing and never forks, so several threads may each make their own.
#pragma once

#include "onnxopt/Passes.h"

namespace onnxopt {

struct Report;

namespace driver {

/// Passes to append to a pipeline.
struct Step {
  /// A YAML file or a preset, as for --pipeline.
  static Step pipeline(std::string fileOrPreset) { return {true, std::move(fileOrPreset)}; }
  /// Passes as for -p, such as "fix-dims: {dims: {batch: 1}}, cse".
  static Step passes(std::string list) { return {false, std::move(list)}; }

  bool isPipeline;
  std::string text;
};

struct PipelineRequest {
  std::vector<Step> steps;
  std::vector<std::string> plugins;
  /// Shapes to give inputs before all else. A dim is a size, a name, or "?".
  std::vector<std::pair<std::string, std::vector<std::string>>> inputShapes;
  /// Each is "PASS.OPTION=VALUE".
  std::vector<std::string> assignments;
  std::vector<std::string> skip;
  /// A folder of samples for each pass that has the option `samples` and is given none.
  std::string samples = {};
  /// The name of a target, or a profile's file.
  std::string target = {};
  /// Values for the options of those names, in each pass that has one and is given nothing for it.
  std::map<std::string, Setting> defaults = {};
  /// The target if neither this request nor a pipeline names one.
  std::string defaultTarget = {};
};

/// On which inputs and in which runtime models are run, and when their results count as the same.
struct Comparison {
  /// A folder of real inputs, as `samples::openFolder` takes. By default that of the pipeline request.
  std::string samples;
  /// By the names of the original's inputs.
  std::map<std::string, std::vector<int64_t>> shapes;
  Feed values;
  /// Files of tensors or pictures, each with the name of its input, or with "" if the file or the model settles
  /// that.
  std::vector<std::pair<std::string, std::string>> valueFiles;
  /// Of the pictures among the inputs; see `samples::FolderOptions`.
  std::vector<double> pictureMean, pictureDeviation;

  /// Another ONNX Runtime for the deployment backend, and kernels for both backends.
  std::string runtimeLibrary;
  std::vector<std::string> customOpLibraries;

  /// Without either, the margin follows from how far rounding moves the original. With one, the other is 1e-3 or
  /// 1e-5.
  std::optional<double> relativeTolerance, absoluteTolerance;
  /// Any of these makes it a check of the loss, as a lossy pipeline does. Without them, it fails only a ruined
  /// result.
  std::optional<double> maxKl, minCosine, minSnr, minTop1;
};

/// Where the runtime is in which a result for a target is tried. `RunOptions::backends` can also give it.
struct Deployment {
  /// The Python that has the target's runtime. By default `hostPython` if that has it, or else `python3`.
  std::string python;
  /// The Python that runs this program, if any. By default that of the variable ONNX_OPT_HOST_PYTHON.
  std::string hostPython;
  /// An execution provider of ONNX Runtime, or a device of OpenVINO.
  std::string provider;
  /// A command to use in the place of the target's runtime; see `runtime::ofCommand`.
  std::string runner;
  /// The seconds after which the runtime counts as hanging. If 0, they follow the size of the model.
  unsigned timeout = 0;
  /// A file for the target's profile, with what the run has learnt of the runtime.
  std::string savedTarget;
};

/// Hears what a run is doing, on the thread that called it.
class Listener : public PassObserver {
public:
  virtual void onDiagnostic(const Diagnostic & /*diagnostic*/) {}
  /// What is going on now, such as "pass 3: cse".
  virtual void onProgress(StringRef /*activity*/) {}
  /// The parts of a run other than its passes: "load", "run the original", "verify", "check", "blame", "bench" and
  /// "save".
  virtual void beforePhase(StringRef /*name*/) {}
  virtual void afterPhase(StringRef /*name*/) {}
};

/// How much a run counts, since that takes time on a large model.
enum class Detail {
  None,
  Summary, ///< What `printSummary` needs.
  Info,    ///< Also what `printInfo` needs.
  Full,    ///< Also what `json` and `html` need.
};

struct Request {
  /// A path, or "-" for standard input. With `model` or `serialized`, it is only a name for messages.
  std::string input;
  /// A model to start from instead. It stays as it is.
  const Model *model = nullptr;
  /// Bytes to read the model from instead.
  std::optional<io::Serialized> serialized;
  LoadOptions loading;

  PipelineRequest pipeline;
  /// The run sets `observer` and `diagnose` itself; use `listener`. Its `samples` serve the check too.
  RunOptions running;
  /// With a target: the result is the model before `legalize`, and `printInfo` says what that pass would do to it.
  bool onlyAssessesTarget = false;

  bool check = false;
  /// Otherwise, even without `check`, a result for a target is tried in its runtime, and a lossy one is measured on
  /// the samples.
  bool noCheck = false;
  bool bench = false;
  unsigned benchThreads = 0; ///< 0 for all cores.
  /// The length of the prompt with which a decoder is timed; 0 for the usual one.
  unsigned benchContext = 0;
  /// The path of a model to compare the input with, instead of running a pipeline.
  std::string compareWith;
  Comparison comparison;
  Deployment deployment;

  /// Where the result goes: a path, or "-" for standard output. If empty, it is only returned.
  std::string output;
  SaveOptions saving;
  /// A file for the pipeline as it has run, with the formats that `compress` has chosen in the place of its search.
  std::string savedPipeline;
  /// A folder for the pieces that `partition` has made, as models with a manifest.
  std::string savedPieces;
  /// Files to write, whose names end in .json or .html.
  std::vector<std::string> reports;
  /// A file for the result's graph in Graphviz's format, of all nodes or of those near a name.
  std::string dot, dotAround;
  unsigned dotRadius = 2;

  Detail detail = Detail::Full;
  Listener *listener = nullptr;
};

/// The numbers are the tool's exit statuses.
enum class Status { Done, Failed, ResultsDiffer, Undecided };

struct Result {
  /// The report as docs/report.schema.json describes it, and as a page that needs no other file.
  std::string json() const;
  std::string html() const;
  /// The table that the tool ends with; only for a run that is done.
  void printSummary(llvm::raw_ostream &out) const;
  /// The parts of that table about the check and the timing, if there were any.
  void printCheck(llvm::raw_ostream &out) const;
  void printBench(llvm::raw_ostream &out) const;
  /// Describes the resulting model, if there is one.
  void printInfo(llvm::raw_ostream &out) const;

  Status status = Status::Done;
  /// Null if the run failed.
  std::unique_ptr<Model> model;
  std::vector<Diagnostic> diagnostics;
  /// How often each rewrite was applied, sorted by name.
  std::vector<std::pair<std::string, uint64_t>> rewrites;
  std::shared_ptr<const Report> report;
  /// Those that the program has given, or that the pipeline has made.
  std::shared_ptr<samples::Source> samples = {};
};

/// The request's pipeline, in which `compress` and `quantize` get the limits and the settings for pictures of the
/// request's comparison.
PipelineRequest pipelineOf(const Request &request);
/// Loads the plugins into `registry`, which has the built-in passes, and checks all names and options.
Expected<Pipeline> buildPipeline(const PipelineRequest &request, Registry &registry);

/// Errors are among the result's diagnostics.
Result run(const Request &request);
/// The same with a pipeline that has been built from `pipelineOf(request)` already, or in another way. A pipeline
/// serves one run at a time.
Result run(const Request &request, const Registry &registry, const Pipeline &pipeline);

} // namespace driver
} // namespace onnxopt
