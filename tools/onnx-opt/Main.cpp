#include "Checking.h"
#include "Console.h"
#include "Help.h"
#include "Optimize.h"

#include "onnxopt/Passes.h"

#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Process.h>

#include <csignal>

using namespace onnxopt;
using namespace onnxopt::tool;

namespace {

int failWith(Error error, const DiagnosticHandler &print) {
  const int status = error ? 1 : 0;
  report(std::move(error), print);
  return status;
}

} // namespace

int main(int argc, char **argv) {
  const llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("onnx-opt crashed. Please report this, with the model and the command line.\n");
  llvm::CrashRecoveryContext::Enable();
  std::signal(SIGXFSZ, SIG_IGN); // A limit on file size is then an error like a full disk.
  const std::optional<Flags> flags = parseFlags(argc, argv);
  if (!flags)
    return 1;

  Registry registry;
  registerBuiltins(registry);
  auto pipeline = buildPipeline(*flags, registry);
  if (!pipeline)
    return failWith(pipeline.takeError(), printerFor("onnx-opt"));
  if (!flags->helpPass.empty())
    return failWith(describePass(registry, flags->helpPass, llvm::outs()), printerFor("onnx-opt"));
  if (flags->listPasses) {
    listPasses(registry, llvm::outs());
    return 0;
  }
  if (flags->input == "-" && llvm::sys::Process::StandardInIsUserInput()) {
    printUsage();
    return 1;
  }

  // --quiet drops notes, except those that explain an error.
  bool failed = false;
  const DiagnosticHandler diagnose =
      [&, print = printerFor(flags->input == "-" ? "<stdin>" : flags->input)](const Diagnostic &diagnostic) {
        failed |= diagnostic.severity == Severity::Error;
        if (!flags->quiet || failed || diagnostic.severity != Severity::Note)
          print(diagnostic);
      };
  Expected<int> status = flags->compare.empty() ? optimize(*flags, registry, *pipeline, diagnose)
                                                : compareFiles(*flags, registry, diagnose);
  return status ? *status : failWith(status.takeError(), diagnose);
}
