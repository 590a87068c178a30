#include "Driver/RunState.h"

#include "Driver/Checking.h"

namespace onnxopt::driver {

std::shared_ptr<Report> startReport(const Request &request) {
  auto report = std::make_shared<Report>();
  report->input = request.input == "-" ? "<stdin>" : request.input;
  report->output = request.output;
  return report;
}

RunState::RunState(const Request &request, const Registry &registry, const Pipeline &pipeline)
    : request(request), registry(registry), pipeline(pipeline),
      listener(request.listener ? *request.listener : nobody),
      detail(request.reports.empty() ? request.detail : Detail::Full), report(startReport(request)),
      diagnose([this](const Diagnostic &diagnostic) {
        report->diagnostics.push_back(diagnostic);
        listener.onDiagnostic(diagnostic);
      }),
      recorder(*report, detail == Detail::Full, listener), options(request.running) {
  options.diagnose = diagnose;
  options.observer = &recorder;
  result.report = report;
}

bool RunState::mayMeasureLoss() const {
  return pipeline.numerics() == Numerics::Lossy && !request.noCheck && !request.onlyAssessesTarget;
}

bool RunState::isForTarget() const {
  return !report->target.empty() && !request.onlyAssessesTarget && options.rewriteLimit == UINT64_MAX;
}

void RunState::setStatus(Status status) {
  result.status = status;
  report->status = static_cast<int>(status);
}

Investigator RunState::investigator() const { return {*original, pipeline, options, flagsToRepeat(request)}; }

} // namespace onnxopt::driver
