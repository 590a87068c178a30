// Pipelines that are ready to run on many models in one process.
#pragma once

#include <onnxopt/Driver/Run.h>

#include <map>
#include <onnxopt/Target/Target.h>

namespace onnxopt {

/// `passes` are written as for -p.
inline Expected<RunResult> runPasses(const std::string &passes, Model &model, DiagnosticHandler diagnose = nullptr,
                                     const std::string &target = "") {
  static Registry registry;
  static std::map<std::pair<std::string, std::string>, Pipeline> pipelines;
  static const std::shared_ptr<runtime::Backend> reference = [] {
    registerBuiltins(registry);
    return runtime::onnxRuntime();
  }();
  if (!pipelines.contains({passes, target})) {
    driver::PipelineRequest request;
    request.steps = {driver::Step::passes(passes)};
    request.target = target;
    pipelines.emplace(std::pair(passes, target), llvm::cantFail(driver::buildPipeline(request, registry)));
  }
  RunOptions options;
  options.verifyEach = true;
  options.backends.reference = reference;
  options.diagnose = std::move(diagnose);
  const Pipeline &pipeline = pipelines.at({passes, target});
  // The results are run in ONNX Runtime.
  std::optional<targets::Target> checked;
  if (pipeline.target())
    options.target = &checked.emplace(pipeline.target()->withQuirksOf(targets::defaultTarget()));
  return pipeline.run(model, options);
}

inline Expected<RunResult> shrink(Model &model) { return runPasses("include: shrink", model); }

} // namespace onnxopt
