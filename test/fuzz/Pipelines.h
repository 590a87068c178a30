// Pipelines that are ready to run on many models in one process.
#pragma once

#include <onnxopt/Driver/Run.h>

#include <map>

namespace onnxopt {

/// `passes` are written as for -p.
inline Expected<RunResult> runPasses(const std::string &passes, Model &model,
                                     DiagnosticHandler diagnose = nullptr) {
  static Registry registry;
  static std::map<std::string, Pipeline> pipelines;
  static const std::shared_ptr<runtime::Backend> reference = [] {
    registerBuiltins(registry);
    return runtime::onnxRuntime();
  }();
  if (!pipelines.contains(passes)) {
    driver::PipelineRequest request;
    request.steps = {driver::Step::passes(passes)};
    pipelines.emplace(passes, llvm::cantFail(driver::buildPipeline(request, registry)));
  }
  RunOptions options;
  options.verifyEach = true;
  options.backends.reference = reference;
  options.diagnose = std::move(diagnose);
  return pipelines.at(passes).run(model, options);
}

inline Expected<RunResult> shrink(Model &model) { return runPasses("include: shrink", model); }

} // namespace onnxopt
