#include "Optimize.h"

#include "Check/Layers.h"
#include "Checking.h"
#include "IR/Impl.h"
#include "Instrumentation.h"
#include "SideFiles.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>

namespace onnxopt::tool {
namespace {

/// A hint is not worth a shape analysis of more nodes.
constexpr int64_t maxNodesForHint = 20000;

Error printOut(StringRef text) {
  (llvm::outs() << text).flush();
  const std::error_code cause = llvm::outs().error();
  llvm::outs().clear_error();
  return cause ? cannotWrite("<stdout>", cause) : Error::success();
}

class Run {
public:
  Run(const Flags &flags, const Registry &registry, const Pipeline &pipeline)
      : flags(flags), registry(registry), pipeline(pipeline), progress(!flags.quiet), sideFiles(flags),
        instrumentation(flags, report, progress, diagnose), options{{flags.keep.begin(), flags.keep.end()},
                                                                    diagnose,
                                                                    &instrumentation,
                                                                    flags.remarks,
                                                                    flags.verifyEach,
                                                                    flags.rewriteLimit} {
    report.input = flags.input == "-" ? "<stdin>" : flags.input.getValue();
    report.output = flags.output;
    report.isLossy = pipeline.numerics() == Numerics::Lossy;
  }

  int run() {
    fail(work());
    progress.hide();
    report.seconds = stopwatch.seconds();
    if (report.status != 1)
      present();
    fail(sideFiles.writeReports(report));
    // Freeing a million nodes one by one would only delay the exit.
    llvm::BuryPointer(std::move(model));
    return report.status;
  }

private:
  void fail(Error error) {
    report.status = error ? 1 : report.status;
    onnxopt::report(std::move(error), diagnose);
  }

  /// --quiet drops notes, except those that explain an error.
  void say(const Diagnostic &diagnostic) {
    report.diagnostics.push_back(diagnostic);
    hasFailed |= diagnostic.severity == Severity::Error;
    progress.hide();
    if (!flags.quiet || hasFailed || diagnostic.severity != Severity::Note)
      printerFor(report.input)(diagnostic);
  }

  template <typename Work> std::invoke_result_t<Work> timed(const char *name, Work work) {
    progress.show(name);
    const llvm::TimeRegion region(instrumentation.timer(std::string("(") + name + ")"));
    return work();
  }

  Error load(StringRef path, Format format, std::unique_ptr<Model> &into) {
    const bool needsNoWeights = flags.info && flags.pipelines.empty() && flags.inlinePasses.empty() &&
                                flags.output.empty() && !flags.check && !flags.bench && flags.compare.empty();
    return timed("load", [&] { return loadModel(path, {format, needsNoWeights}); }).moveInto(into);
  }

  void count(const Model &counted, std::optional<Census> &census, bool isResult) {
    if (flags.quiet && flags.reports.empty() && !flags.info)
      return;
    census.emplace(counted);
    census->bytes = isResult && instrumentation.rewrites != 0 ? encodedSize(counted) : impl(counted).sourceBytes;
    const bool mayHint =
        !pipeline.empty() && census->operators.contains("Shape") && census->nodes < maxNodesForHint;
    if (!flags.reports.empty() || (isResult && (flags.info || mayHint)))
      census->analyse(counted, registry);
  }

  Error work() {
    const bool compares = !flags.compare.empty();
    if (compares && (!pipeline.empty() || !flags.output.empty()))
      return failAt("--compare", "it runs no passes and writes nothing",
                    "to check a pipeline's result, use --check");
    if (Error error = flags.saveOptions().moveInto(saving))
      return error;
    if (Error error = sideFiles.open())
      return error;
    auto checkOptions = checkOptionsOf(flags, report.isLossy);
    if (Error error = checkOptions ? load(flags.input, flags.inputFormat, model) : checkOptions.takeError())
      return error;
    count(*model, report.before, false);
    // Otherwise a fault can have the file read again, and a run without one pays nothing.
    if (compares || flags.check || flags.bench || !llvm::sys::fs::is_regular_file(flags.input))
      original = model->clone();
    if (Error error = compares ? load(flags.compare, Format::Auto, model) : Error::success())
      return error;
    if (!compares && !transform())
      return Error::success();
    count(*model, report.after, true);
    if (Error error = sideFiles.writeDot(*model, registry))
      return error;
    if (Error error = compares || flags.check || flags.bench ? runBoth(*checkOptions) : Error::success())
      return error;
    if (report.status != 0 || compares)
      return Error::success();
    Error error = result.writeFiles();
    return error ? std::move(error) : timed("save", [&] { return write(); });
  }

  Investigator investigator() const { return {*original, pipeline, options, flagsToRepeat(flags)}; }

  /// Reports a failure itself, since a fault of a pass is followed by more.
  bool transform() {
    if (!llvm::CrashRecoveryContext().RunSafely([&] { fail(pipeline.run(*model, options).moveInto(result)); })) {
      fail(onnxopt::fail("the pass " + quote(instrumentation.passName) + " crashed"));
      llvm::BuryPointer(std::move(model));
    }
    if (!model || instrumentation.faulted) {
      fail(original ? Error::success() : loadModel(flags.input, {flags.inputFormat}).moveInto(original));
      if (original)
        investigator().explainFault(diagnose);
    }
    return report.status == 0;
  }

  void announce(Verdict verdict) {
    for (const std::string &warning : verdict.warnings)
      say({Severity::Warning, "", "check: " + warning});
    if (verdict.kind != Verdict::Same)
      say({Severity::Error, "",
           (verdict.kind == Verdict::Different ? "check: " : "check: cannot decide: ") + verdict.reason});
    if (!verdict.note.empty())
      say({Severity::Note, "", verdict.note});
    report.status = verdict.kind == Verdict::Same ? 0 : verdict.kind == Verdict::Different ? 2 : 3;
    report.check = std::move(verdict);
  }

  Error runBoth(const CheckOptions &checkOptions) {
    const bool compares = !flags.compare.empty();
    if (const std::string mismatch = compares ? interfaceMismatch(*original, *model) : ""; !mismatch.empty()) {
      announce(verdictOf(Verdict::Different, "", onnxopt::fail(mismatch)));
      return Error::success();
    }
    auto checker =
        timed("run the original", [&] { return Checker::create(*original, *model, registry, checkOptions); });
    if (!checker)
      return checker.takeError();
    if (compares || flags.check) {
      Verdict verdict = timed("check", [&] { return (*checker)->check(*model); });
      if (verdict.isLossy && verdict.runs != 0 && (!flags.quiet || !flags.reports.empty()))
        verdict.losses = largestLosses(**checker, *original, *model);
      announce(std::move(verdict));
      if (report.status == 2 && !compares && !(report.check->isLossy && report.check->runs != 0))
        timed("blame", [&] {
          investigator().blame(**checker, report.check->failingRun, instrumentation.rewrites, diagnose);
        });
    }
    if (!flags.bench || report.status != 0)
      return Error::success();
    return inContext(timed("bench", [&] { return bench(**checker, checkOptions); }), "", "--bench: ");
  }

  Error bench(const Checker &checker, const CheckOptions &checkOptions) {
    std::array<Feed, 2> feeds;
    for (auto [each, feed] : llvm::zip(std::array{original.get(), model.get()}, feeds))
      if (Error error = checker.feedFor(*each, 0).moveInto(feed))
        return error;
    SmallVector<std::string> shapes;
    for (const auto &[name, tensor] : feeds[1])
      if (shapes.size() < 3)
        shapes.push_back(shapes.size() == 2 ? "..." : name + " " + tensor.type().str());
    report.benchInputs = llvm::join(shapes, ", ");
    return benchModels({original.get(), model.get()}, feeds, {checkOptions.customOpLibraries}, flags.threads)
        .moveInto(report.bench);
  }

  Error write() {
    if (flags.output.empty() && flags.outputFormat == Format::Auto) {
      progress.hide();
      return flags.replacesDump() ? Error::success() : printOut(dumpOf(*model, flags));
    }
    saving.warn = diagnose;
    saving.progress = [&](uint64_t written, uint64_t total) {
      progress.show("writing " + humanBytes(written) + " of " + humanBytes(total));
    };
    auto bytes = saveModel(*model, flags.output.empty() ? "-" : flags.output.getValue(), saving);
    if (bytes && report.after)
      report.after->bytes = *bytes;
    return bytes.takeError();
  }

  void present() {
    if (flags.stats)
      for (const auto &[name, count] : result.rewrites)
        llvm::errs() << llvm::format_decimal(static_cast<int64_t>(count), 8) << ' ' << harmless(name) << '\n';
    if (flags.info) {
      std::string text;
      llvm::raw_string_ostream out(text);
      printInfo(*report.after, out);
      fail(printOut(text));
    }
    if (!flags.quiet && !flags.info && report.status == 0)
      return printSummary(report, llvm::errs());
    if (!flags.quiet && report.check)
      printCheck(*report.check, llvm::errs());
    if (report.bench)
      printBench(report, llvm::errs());
  }

  const Flags &flags;
  const Registry &registry;
  const Pipeline &pipeline;
  const DiagnosticHandler diagnose = [this](const Diagnostic &diagnostic) { say(diagnostic); };
  Stopwatch stopwatch;
  Report report;
  Progress progress;
  SideFiles sideFiles;
  Instrumentation instrumentation;
  RunOptions options;
  SaveOptions saving;
  RunResult result;
  std::unique_ptr<Model> model, original;
  bool hasFailed = false;
};

} // namespace

int optimize(const Flags &flags, const Registry &registry, const Pipeline &pipeline) {
  return Run(flags, registry, pipeline).run();
}

} // namespace onnxopt::tool
