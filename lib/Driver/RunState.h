// What the parts of one run share: what was asked, the models, and what has been found so far.
#pragma once

#include "Driver/Recorder.h"
#include "Driver/StagedCheck.h"
#include "onnxopt/Driver/Run.h"
#include "onnxopt/Support/ScopeExit.h"

namespace onnxopt::driver {

std::shared_ptr<Report> startReport(const Request &request);

struct RunState {
  RunState(const Request &request, const Registry &registry, const Pipeline &pipeline);
  RunState(const RunState &) = delete;

  bool compares() const { return !request.compareWith.empty(); }
  bool isCheckAsked() const { return compares() || request.check; }
  /// Unasked, if there turn out to be samples.
  bool mayMeasureLoss() const;
  /// A pipeline that is cut short makes no result for its target.
  bool isForTarget() const;
  bool isForGenai() const { return isForTarget() && pipeline.target()->needs().genaiConfig; }

  void setStatus(Status status);
  Investigator investigator() const;

  template <typename Work> std::invoke_result_t<Work> inPhase(StringRef name, Work work) const {
    listener.onProgress(name);
    listener.beforePhase(name);
    const ScopeExit end([&] { listener.afterPhase(name); });
    return work();
  }

  const Request &request;
  const Registry &registry;
  const Pipeline &pipeline;
  Listener nobody;
  Listener &listener;
  const Detail detail;
  const std::shared_ptr<Report> report;
  const DiagnosticHandler diagnose;
  Recorder recorder;
  RunOptions options;
  RunResult passResults;
  Result result;
  /// The one that the passes change, and a copy from before if the run needs one.
  std::unique_ptr<Model> model, original;
};

} // namespace onnxopt::driver
