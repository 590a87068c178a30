// The preset, ready to run on many models in one process.
#pragma once

#include <onnxopt/IO/ModelIO.h>
#include <onnxopt/Passes.h>
#include <onnxopt/Pipeline/Pipeline.h>

#include <llvm/Support/CrashRecoveryContext.h>

namespace onnxopt {

inline Expected<RunResult> shrink(Model &model) {
  static Registry registry;
  static const Pipeline pipeline = [] {
    llvm::CrashRecoveryContext::Enable();
    registerBuiltins(registry);
    PipelineBuilder builder(registry);
    llvm::cantFail(builder.addPipeline("shrink"));
    return llvm::cantFail(builder.build());
  }();
  RunOptions options;
  options.verifyEach = true;
  return pipeline.run(model, options);
}

} // namespace onnxopt
