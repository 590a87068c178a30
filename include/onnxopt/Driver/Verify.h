// --verify-rules as one call: looks for counterexamples to rewrites, with no model of the user's.
// docs/verifying.md says what it tries. It is in the library OnnxOpt::Driver.
#pragma once

#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

struct VerifyRequest {
  /// Files of rules, plugins, or the names of patterns, of sets of them or of passes.
  std::vector<std::string> subjects;
  /// A lit test or a folder of them, whose models are mutated. For a plugin, by default the folder `test` beside it
  /// or beside its folder.
  std::string cases;
  /// Without steps or a target, each rewrite is applied by itself.
  PipelineRequest pipeline;
  /// Kernels for custom operators, and a command that runs a model which ONNX Runtime cannot load.
  std::vector<std::string> customOpLibraries;
  std::string runner;

  int64_t numInstances = 1000;
  uint64_t seed = 0;
  /// Hears of each rewrite when its turn has ended.
  DiagnosticHandler diagnose;
};

struct VerifyResult {
  /// `ResultsDiffer` if there is a counterexample. Otherwise `Failed` if a rewrite could not be tried.
  Status status = Status::Done;
  /// One lit test for each rewrite that is refuted, parted as for --split-input-file.
  std::string tests = {};
};

/// `registry` has the built-in passes, and gets the plugins.
VerifyResult verifyRewrites(const VerifyRequest &request, Registry &registry);

} // namespace onnxopt::driver
