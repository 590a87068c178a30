#include "Console.h"
#include "Help.h"
#include "Instrumentation.h"
#include "Summary.h"

#include "onnxopt/Passes.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Process.h>

#include <chrono>
#include <csignal>

using namespace onnxopt;
using namespace onnxopt::tool;

namespace {

/// Returns the bytes of the model's files, or 0 for a dump.
Expected<uint64_t> write(const Model &model, const Flags &flags, const DiagnosticHandler &diagnose) {
  if (!flags.output.empty() || flags.outputFormat != Format::Auto)
    return saveModel(model, flags.output.empty() ? "-" : flags.output,
                     {flags.outputFormat, flags.externalData, diagnose});
  dumpModel(model, llvm::outs());
  llvm::outs().flush();
  const std::error_code cause = llvm::outs().error();
  llvm::outs().clear_error();
  if (cause)
    return failAt("<stdout>", "cannot write: " + cause.message());
  return 0;
}

Error optimize(const Flags &flags, const Pipeline &pipeline, const DiagnosticHandler &print) {
  const auto start = std::chrono::steady_clock::now();
  Instrumentation instrumentation(flags);
  auto timed = [&](const char *name, auto work) {
    const llvm::TimeRegion region(instrumentation.timer(name));
    return work();
  };
  const DiagnosticHandler diagnose = [&](const Diagnostic &diagnostic) {
    if (!flags.quiet || diagnostic.severity != Severity::Note)
      print(diagnostic);
  };

  auto model = timed("(load)", [&] { return loadModel(flags.input, flags.inputFormat); });
  if (!model)
    return model.takeError();
  Census before(**model);
  before.bytes = loadedBytes(**model);
  auto result = pipeline.run(
      **model, {flags.keep, diagnose, &instrumentation, flags.remarks, flags.verifyEach, flags.rewriteLimit});
  if (!result)
    return result.takeError();
  Census after(**model);
  if (Error error = result->writeFiles())
    return error;
  if (Error error = timed("(save)", [&] { return write(**model, flags, diagnose); }).moveInto(after.bytes))
    return error;

  if (flags.stats)
    for (const auto &[name, count] : result->rewrites)
      llvm::errs() << llvm::format_decimal(static_cast<int64_t>(count), 8) << ' ' << name << '\n';
  if (!flags.quiet)
    printSummary(before, after, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                 llvm::errs());
  // Freeing a million nodes one by one would only delay the exit.
  llvm::BuryPointer(std::move(*model));
  return Error::success();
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
  auto finish = [](Error error, const DiagnosticHandler &print) {
    const int status = error ? 1 : 0;
    report(std::move(error), print);
    return status;
  };

  Registry registry;
  registerBuiltins(registry);
  auto pipeline = buildPipeline(*flags, registry);
  if (!pipeline)
    return finish(pipeline.takeError(), printerFor("onnx-opt"));
  if (!flags->helpPass.empty())
    return finish(describePass(registry, flags->helpPass, llvm::outs()), printerFor("onnx-opt"));
  if (flags->listPasses) {
    listPasses(registry, llvm::outs());
    return 0;
  }
  if (flags->input == "-" && llvm::sys::Process::StandardInIsUserInput()) {
    printUsage();
    return 1;
  }
  const DiagnosticHandler print = printerFor(flags->input == "-" ? "<stdin>" : flags->input);
  return finish(optimize(*flags, *pipeline, print), print);
}
