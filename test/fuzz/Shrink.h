// The preset, ready to run on many models in one process.
#pragma once

#include <onnxopt/Passes.h>

#include <llvm/Support/CrashRecoveryContext.h>

namespace onnxopt {

inline Expected<RunResult> shrink(Model &model) {
  static Registry registry;
  static const Pipeline pipeline = [] {
    llvm::CrashRecoveryContext::Enable();
    registerBuiltins(registry);
    return llvm::cantFail(Pipeline::load("shrink", registry));
  }();
  RunOptions options;
  options.verifyEach = true;
  return pipeline.run(model, options);
}

} // namespace onnxopt
