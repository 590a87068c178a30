#include "Optimize.h"

#include "Checking.h"
#include "Instrumentation.h"
#include "Summary.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>

#include <chrono>

namespace onnxopt::tool {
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

class Run {
public:
  Run(const Flags &flags, const Registry &registry, const Pipeline &pipeline, const DiagnosticHandler &diagnose)
      : flags(flags), registry(registry), pipeline(pipeline), diagnose(diagnose), instrumentation(flags),
        options{flags.keep, diagnose, &instrumentation, flags.remarks, flags.verifyEach, flags.rewriteLimit} {}

  Expected<int> run() {
    const auto start = std::chrono::steady_clock::now();
    auto checkOptions = checkOptionsOf(flags);
    if (!checkOptions)
      return checkOptions.takeError();
    if (Error error = timed("(load)", [&] { return loadModel(flags.input, flags.inputFormat); }).moveInto(model))
      return error;
    // Otherwise a fault can have the file read again, and a run without one pays nothing.
    if (flags.check || !llvm::sys::fs::is_regular_file(flags.input))
      original = model->clone();
    Census before(*model);
    before.bytes = loadedBytes(*model);

    RunResult result;
    if (!transform(result))
      return 1;
    if (Expected<int> status = flags.check ? timed("(check)", [&] { return check(*checkOptions); }) : 0;
        !status || *status != 0)
      return status;
    Census after(*model);
    if (Error error = result.writeFiles())
      return error;
    if (Error error = timed("(save)", [&] { return write(*model, flags, diagnose); }).moveInto(after.bytes))
      return error;

    if (flags.stats)
      for (const auto &[name, count] : result.rewrites)
        llvm::errs() << llvm::format_decimal(static_cast<int64_t>(count), 8) << ' ' << name << '\n';
    if (!flags.quiet)
      printSummary(before, after, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                   llvm::errs());
    // Freeing a million nodes one by one would only delay the exit.
    llvm::BuryPointer(std::move(model));
    return 0;
  }

private:
  template <typename Work> std::invoke_result_t<Work> timed(const char *name, Work work) {
    const llvm::TimeRegion region(instrumentation.timer(name));
    return work();
  }

  Investigator investigator() const { return {*original, pipeline, registry, options, flagsToRepeat(flags)}; }

  /// Reports a failure itself, since a fault of a pass is followed by more.
  bool transform(RunResult &result) {
    bool succeeded = false;
    const bool survived = llvm::CrashRecoveryContext().RunSafely([&] {
      Error error = pipeline.run(*model, options).moveInto(result);
      succeeded = !error;
      report(std::move(error), diagnose);
    });
    if (!survived) {
      diagnose({Severity::Error, "", "the pass " + quote(instrumentation.passName) + " crashed"});
      llvm::BuryPointer(std::move(model));
    }
    if (!survived || instrumentation.faulted) {
      report(original ? Error::success() : loadModel(flags.input, flags.inputFormat).moveInto(original), diagnose);
      if (original)
        investigator().explainFault(diagnose);
    }
    return succeeded;
  }

  Expected<int> check(const CheckOptions &checkOptions) {
    auto checker = Checker::create(*original, *model, registry, checkOptions);
    if (!checker)
      return checker.takeError();
    const Verdict verdict = (*checker)->check(*model);
    const int status = present(verdict, flags, diagnose);
    if (verdict.kind == Verdict::Different)
      investigator().blame(**checker, verdict.failingRun, instrumentation.rewrites, diagnose);
    return status;
  }

  const Flags &flags;
  const Registry &registry;
  const Pipeline &pipeline;
  const DiagnosticHandler &diagnose;
  Instrumentation instrumentation;
  RunOptions options;
  std::unique_ptr<Model> model, original;
};

} // namespace

Expected<int> optimize(const Flags &flags, const Registry &registry, const Pipeline &pipeline,
                       const DiagnosticHandler &diagnose) {
  return Run(flags, registry, pipeline, diagnose).run();
}

} // namespace onnxopt::tool
