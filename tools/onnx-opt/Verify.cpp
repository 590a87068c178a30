#include "Verify.h"

#include "Report/Console.h"
#include "onnxopt/Driver/Verify.h"

namespace onnxopt::tool {

int verifyRewrites(const Flags &flags, const driver::Request &request, Registry &registry) {
  const DiagnosticHandler print = printerFor("onnx-opt");
  driver::VerifyRequest verifying;
  llvm::append_range(verifying.subjects, flags.verifyRules);
  verifying.cases = flags.input.getNumOccurrences() == 0 ? "" : flags.input.getValue();
  verifying.pipeline = request.pipeline;
  verifying.customOpLibraries = request.comparison.customOpLibraries;
  verifying.runner = request.deployment.runner;
  verifying.numInstances = flags.verifyInstances;
  verifying.seed = flags.verifySeed;
  verifying.diagnose = [&](const Diagnostic &diagnostic) {
    if (!flags.quiet || diagnostic.severity != Severity::Note)
      print(diagnostic);
  };
  if (!flags.output.empty()) {
    print({Severity::Error, "-o", "--verify-rules writes no model, and prints its tests to standard output"});
    return static_cast<int>(driver::Status::Failed);
  }
  const driver::VerifyResult result = driver::verifyRewrites(verifying, registry);
  llvm::outs() << escapeForDisplay(result.tests, /*keepsLines=*/true);
  return static_cast<int>(result.status);
}

} // namespace onnxopt::tool
