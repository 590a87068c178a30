#include "onnxopt/Driver/Run.h"

#include "Analysis/FactTable.h"
#include "Check/Blame/Losses.h"
#include "Driver/Bench.h"
#include "Driver/Checking.h"
#include "Driver/Deployer.h"
#include "Driver/Files.h"
#include "Driver/StagedCheck.h"
#include "Driver/Unfused.h"
#include "IR/Bookkeeping.h"
#include "IR/Copies.h"
#include "Support/CrashRecovery.h"
#include "Target/Releases.h"

#include "Driver/Decoding.h"
#include "Driver/Genai.h"
#include "onnxopt/Support/ScopeExit.h"
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/FileSystem.h>

namespace onnxopt::driver {
namespace {

/// A hint is not worth a shape analysis of more nodes.
constexpr int64_t maxNodesForHint = 20000;
constexpr size_t maxSamplesUnasked = 16;

Status statusOf(Verdict::Kind kind) {
  if (kind == Verdict::Same)
    return Status::Done;
  return kind == Verdict::Different ? Status::ResultsDiffer : Status::Undecided;
}

std::shared_ptr<Report> startReport(const Request &request) {
  auto report = std::make_shared<Report>();
  report->input = request.input == "-" ? "<stdin>" : request.input;
  report->output = request.output;
  return report;
}

class Run {
public:
  Run(const Request &request, const Registry &registry, const Pipeline &pipeline)
      : request(request), registry(registry), pipeline(pipeline),
        listener(request.listener ? *request.listener : nobody),
        detail(request.reports.empty() ? request.detail : Detail::Full), report(startReport(request)),
        files(request), recorder(*report, detail == Detail::Full, listener), options(request.running) {
    options.diagnose = diagnose;
    options.observer = &recorder;
    recorder.wantsLossyStep = mayMeasureLoss() || (request.check && detail != Detail::None);
    recorder.wantsLegalizing = request.onlyAssessesTarget && pipeline.target();
    report->isLossy = pipeline.numerics() == Numerics::Lossy;
    report->seeksAttention = pipeline.aimsAt("fuse-attention");
    if (pipeline.target() && !llvm::is_contained(request.pipeline.skip, "legalize"))
      report->target = pipeline.target()->name();
    result.report = report;
  }

  Result run() {
    try {
      noteFailure(work());
    } catch (const std::bad_alloc &) {
      noteFailure(outOfMemory());
    } catch (const std::exception &exception) {
      noteFailure(fail(Twine("an exception was thrown: ") + exception.what()));
    }
    report->seconds = stopwatch.seconds();
    noteFailure(files.writeReports(result));
    result.diagnostics = report->diagnostics;
    result.samples = passResults.samples;
    if (result.status != Status::Failed && !report->missesBudget())
      result.model = std::move(model);
    return std::move(result);
  }

private:
  bool compares() const { return !request.compareWith.empty(); }
  bool isCheckAsked() const { return compares() || request.check; }
  bool checksAllStages() const {
    return isCheckAsked() || (!request.noCheck && (passResults.needsCheck || (deployer && deployer->needsCheck)));
  }
  /// A pipeline that is cut short makes no result for its target.
  bool isForTarget() const {
    return !report->target.empty() && !request.onlyAssessesTarget && options.rewriteLimit == UINT64_MAX;
  }
  bool isForGenai() const { return isForTarget() && pipeline.target()->needs().genaiConfig; }
  bool runsModels() const { return checksAllStages() || request.bench; }

  bool mayMeasureLoss() const {
    return pipeline.numerics() == Numerics::Lossy && !request.noCheck && !request.onlyAssessesTarget;
  }

  /// Unasked. A pass may have had samples of its own, so this is known only once the pipeline has run.
  bool measuresLoss(const CheckOptions &checkOptions) const {
    const bool hasSamples =
        !checkOptions.samples.empty() || checkOptions.givenSamples ||
        llvm::any_of(recorder.stages, [](const Recorder::Stage &stage) { return stage.samples.has_value(); });
    return mayMeasureLoss() && hasSamples && recorder.rewrites != 0;
  }

  void setStatus(Status status) {
    result.status = status;
    report->status = static_cast<int>(status);
  }

  void noteFailure(Error error) {
    if (error)
      setStatus(Status::Failed);
    onnxopt::report(std::move(error), diagnose);
  }

  template <typename Work> std::invoke_result_t<Work> inPhase(StringRef name, Work work) {
    listener.onProgress(name);
    listener.beforePhase(name);
    const ScopeExit end([&] { listener.afterPhase(name); });
    return work();
  }

  Error adopt(Expected<std::unique_ptr<Model>> loaded, std::unique_ptr<Model> &into) {
    if (Error error = std::move(loaded).moveInto(into))
      return error;
    registry.lendRowsTo(*into);
    return files.planAround(*into);
  }

  Error load(StringRef path, const LoadOptions &loading, std::unique_ptr<Model> &into) {
    return adopt(inPhase("load", [&] { return loadModel(path, loading); }), into);
  }

  Error loadInput(std::unique_ptr<Model> &into) {
    if (request.serialized)
      return adopt(inPhase("load", [&] { return io::readSerialized(*request.serialized); }), into);
    if (!request.model)
      return load(request.input, request.loading, into);
    // It may be the result of an earlier run, whose input is of no concern here.
    // Other threads may have runs on the same model.
    std::unique_ptr<Model> copy = cloneForThread(*request.model);
    restartOrigins(*copy);
    return adopt(std::move(copy), into);
  }

  void count(const Model &counted, std::optional<Census> &census, bool isResult) {
    if (detail == Detail::None)
      return;
    census.emplace(counted);
    const bool isAsLoaded = !request.model && (!isResult || recorder.rewrites == 0);
    census->bytes = isAsLoaded ? sourceFilesOf(counted).bytes : encodedSize(counted);
    const bool mayHint =
        !pipeline.empty() && census->operators.contains("Shape") && census->nodes < maxNodesForHint;
    if (detail == Detail::Full || (isResult && (detail == Detail::Info || mayHint)))
      census->analyse(counted, /*wantsLoad=*/detail >= Detail::Info, censusFacts);
  }

  Error work() {
    if (compares() && (!pipeline.empty() || !request.output.empty()))
      return failAt("--compare", "it runs no passes and writes nothing",
                    "to check a pipeline's result, use --check");
    if (request.check && request.noCheck)
      return failAt("--no-check", "it contradicts --check");
    if (!pipeline.variants().empty())
      return fail("this pipeline makes several variants of each model, so it takes a folder and writes one");
    if (request.benchContext != 0 && !request.bench)
      return failAt("--context", "it needs --bench");
    if (Error error = files.plan(pipeline))
      return error;
    auto checkOptions = checkOptionsOf(request);
    if (!checkOptions)
      return checkOptions.takeError();
    if (Error error = findRuntimes(*checkOptions))
      return error;
    checkOptions->maxSamples = isCheckAsked() ? SIZE_MAX : maxSamplesUnasked;
    checkOptions->mayConvertOutputs = pipeline.target() != nullptr;
    checkOptions->progress = [&](const Twine &activity) { listener.onProgress(activity.str()); };
    if (pipeline.takesTimes())
      prepareTuning(*checkOptions);
    if (Error error = loadInput(model))
      return error;
    count(*model, report->before, false);
    // Otherwise a fault can have the input read again, and a run without one pays nothing.
    const bool canBeReadAgain =
        request.model || request.serialized || llvm::sys::fs::is_regular_file(request.input);
    if (runsModels() || mayMeasureLoss() || pipeline.takesTimes() || deployer || !canBeReadAgain)
      original = model->clone();
    if (!compares())
      transform();
    else if (Error error = load(request.compareWith, {}, model))
      return error;
    if (result.status != Status::Done)
      return Error::success();
    if (deployer)
      if (Error error = deploy(*checkOptions))
        return error;
    if (!original && runsModels())
      if (Error error = loadInput(original))
        return error;
    report->hasRewritten = recorder.rewrites != 0;
    noteOldestRelease();
    count(*model, report->after, true);
    if (options.remarks)
      remarkOnUnfusedAttention(*model, passResults, *report, diagnose);
    if (Error error = addGenaiConfig())
      return error;
    if (Error error = files.planFor(passResults, *model))
      return error;
    if (Error error = files.writeDot(*model))
      return error;
    if (Error error = measure(*checkOptions))
      return error;
    timeTunedResult(*checkOptions);
    if (result.status != Status::Done)
      return Error::success();
    if (Error error = files.writePieces(*model, report->target))
      return error;
    if (Error error = save())
      return error;
    if (!request.savedPipeline.empty())
      passResults.files.emplace_back(request.savedPipeline, recorder.yamlWithChoices(pipeline));
    return passResults.writeFiles();
  }

  Error findRuntimes(CheckOptions &checkOptions) {
    if (!request.comparison.runtimeLibrary.empty() && (runsModels() || isForTarget()))
      if (Error error = checkOptions.backends.deployment->describe().takeError())
        return failAt("--runtime-library", llvm::toString(std::move(error)),
                      "it takes libonnxruntime.so; the Python package has one in onnxruntime/capi");
    const targets::Target *target = options.target ? options.target : pipeline.target();
    if (!pipeline.target())
      if (Error error = checkWithoutTarget(request.deployment))
        return error;
    if (isForTarget()) {
      deployer.emplace(Deployer::Host{request, registry, listener, recorder, original, model, passResults,
                                      std::bind_front(&Run::rebuild, this)},
                       *target);
      const bool mayTime = request.bench || pipeline.numerics() == Numerics::Lossy || pipeline.takesTimes();
      if (Error error = !request.noCheck || mayTime ? deployer->findRuntime(checkOptions) : Error::success())
        return error;
      options.triesInRuntime = !request.noCheck && deployer->mayOverruleProfile();
      target = &deployer->target();
      const bool usesGenai = isForGenai() && (!request.noCheck || request.bench);
      if (Error error = usesGenai ? findGenai(request, *target).moveInto(genai) : Error::success())
        return error;
    }
    if (pipeline.target())
      aimAt(*target);
    if (pipeline.target() && pipeline.numerics() == Numerics::Lossy)
      checkOptions.runsOptimized =
          mayStandInOptimized(*target) || checkOptions.backends.deployment != checkOptions.backends.reference;
    options.backends = checkOptions.backends;
    return Error::success();
  }

  void prepareTuning(const CheckOptions &checkOptions) {
    options.tuning = tuningSetupFor(checkOptions, registry, request.benchThreads, /*checks=*/!request.noCheck);
    if (deployer && !deployer->hasRuntime())
      options.tuning.missingRuntime = Refusal(deployer->advice());
  }

  /// Against the original, as the passes before `tune` count too. One that takes other inputs is left to --bench.
  void timeTunedResult(const CheckOptions &checkOptions) {
    if (!report->tuning || report->tuning->gains.empty() || report->bench || detail == Detail::None ||
        result.status != Status::Done || recorder.stages.size() > 1)
      return;
    const Feed &inputs = report->tuning->inputs;
    report->bench = llvm::expectedToOptional(inPhase("bench", [&] {
      return bench(*original, *model, {inputs, inputs}, checkOptions, request.benchThreads, /*isThorough=*/false);
    }));
  }

  void aimAt(const targets::Target &target) {
    // A check runs the result in ONNX Runtime too, whatever it is meant for.
    const bool runsInReference = request.check || request.bench;
    options.target = &ownTarget.emplace(runsInReference ? target.withQuirksOf(targets::defaultTarget())
                                                        : targets::Target(target));
  }

  Error rebuild(const targets::Target &target) {
    aimAt(target);
    model = original->clone();
    recorder.restart();
    RunOptions again = options;
    again.diagnose = [&](const Diagnostic &each) {
      if (!llvm::is_contained(llvm::map_range(report->diagnostics, std::mem_fn(&Diagnostic::message)),
                              each.message))
        diagnose(each);
    };
    Error error = pipeline.run(*model, again).moveInto(passResults);
    result.rewrites = passResults.rewrites;
    return error;
  }

  /// What has been learnt is saved even if it was not enough.
  Error deploy(CheckOptions &checkOptions) {
    Report::Trial &trial = report->trial.emplace(Report::Trial());
    trial.reason = "--no-check was given";
    deployer->leavesValues = hasLossyStage() && onlyGenerates() && decodingOf(checkOptions);
    Error error = request.noCheck ? Error::success()
                                  : inPhase("verify", [&] { return deployer->verifyAndMend(checkOptions, trial); });
    if (!error && detail != Detail::None)
      report->placement = deployer->placement();
    if (request.deployment.savedTarget.empty())
      return error;
    RunResult profile = {{}, {{request.deployment.savedTarget, ""}}};
    Error unsaved = deployer->learntProfile().moveInto(profile.files[0].second);
    return llvm::joinErrors(std::move(error), unsaved ? std::move(unsaved) : profile.writeFiles());
  }

  Error addGenaiConfig() {
    if (!isForGenai())
      return Error::success();
    auto config = genaiConfigFor(*model, request.output);
    if (config && !request.output.empty() && request.output != "-")
      passResults.files.push_back(std::move(*config));
    return config.takeError();
  }

  /// Without a target, only where the run may have raised it.
  void noteOldestRelease() {
    const targets::Profile &profile = (options.target ? *options.target : targets::defaultTarget()).profile();
    const bool isForRuntime =
        profile.backend == targets::runtimeWithReleases && !profile.inheritsBackend && isForTarget();
    const bool mayBeRaised =
        !pipeline.target() && report->hasRewritten && (report->isLossy || report->seeksAttention);
    if (detail != Detail::None && (isForRuntime || mayBeRaised))
      report->oldestRelease = targets::oldestReleaseFor(*model, profile);
  }

  Investigator investigator() const { return {*original, pipeline, options, flagsToRepeat(request)}; }

  /// Notes how `legalize` has ended, and goes back to the model that it got.
  void assess(Error outcome) {
    Report::Assessment &assessment = report->assessment.emplace(Report::Assessment{});
    assessment.target = pipeline.target()->name();
    assessment.opset = model->graph().opset();
    onnxopt::report(std::move(outcome), [&](const Diagnostic &diagnostic) {
      StringRef line = diagnostic.message;
      line.consume_front(recorder.passName + ": ");
      assessment.failure.push_back(line.str());
    });
    const std::vector<Pattern> tidying = registry.findPatterns("shrink");
    for (const auto &[name, count] : recorder.legalizing->rewrites) {
      const bool tidies = llvm::any_of(tidying, [&](const Pattern &pattern) { return pattern.name() == name; });
      if (!tidies && (!registry.findPass(name) || name == "inline-functions"))
        assessment.lowerings[name] = count;
    }
    model = std::move(recorder.legalizing->modelBefore);
    recorder.rewrites -=
        std::min<uint64_t>(recorder.rewrites, sumOf(llvm::make_second_range(recorder.legalizing->rewrites)));
  }

  /// Reports a failure itself, since a fault of a pass is followed by more.
  void transform() {
    // This catches a crash only in a host that has turned recovery on, as the command line does.
    const bool survived = runSafely([&] {
      Error error = pipeline.run(*model, options).moveInto(passResults);
      if (recorder.legalizing && !recorder.faulted)
        assess(std::move(error));
      else
        noteFailure(std::move(error));
    });
    if (!survived) {
      noteFailure(fail("the pass " + quote(recorder.passName) + " crashed"));
      llvm::BuryPointer(std::move(model));
    }
    if (result.status == Status::Failed && report->missesBudget())
      setStatus(Status::ResultsDiffer);
    result.rewrites = passResults.rewrites;
    if (survived && !recorder.faulted)
      return;
    if (!original)
      noteFailure(loadInput(original));
    if (original)
      investigator().explainFault(diagnose);
  }

  void announce(Verdict verdict) {
    for (const std::string &warning : verdict.warnings)
      diagnose({Severity::Warning, "", "check: " + warning});
    if (verdict.kind == Verdict::Different)
      diagnose({Severity::Error, "", "check: " + verdict.reason});
    else if (verdict.kind == Verdict::Undecided)
      diagnose({Severity::Error, "", "check: cannot decide: " + verdict.reason});
    // Otherwise the summary names the runtime.
    if (verdict.kind != Verdict::Same && verdict.runs == 0 && !verdict.runtime.empty())
      diagnose({Severity::Note, "", "that was in " + verdict.runtime});
    if (!verdict.note.empty())
      diagnose({Severity::Note, "", verdict.note});
    if (verdict.kind != Verdict::Same && !isCheckAsked())
      diagnose({Severity::Note, "", "no model is written; --no-check writes it all the same"});
    setStatus(statusOf(verdict.kind));
    report->check = std::move(verdict);
  }

  bool hasLossyStage() const { return llvm::any_of(recorder.stages, std::mem_fn(&Recorder::Stage::isLossy)); }

  /// Nothing unless the original and the result are decoders that should generate the same.
  std::optional<Decoding> decodingOf(const CheckOptions &checkOptions) const {
    if (!original || !llvm::all_of(recorder.stages, std::mem_fn(&Recorder::Stage::keepsGeneration)))
      return std::nullopt;
    std::optional<Decoding> decoding = Decoding::of(*original, *model, checkOptions);
    return decoding && (onlyGenerates() || !checkSameInterface(*original, *model)) ? decoding : std::nullopt;
  }

  /// Whether generating is the one comparison that makes sense for a decoder, or the one that its users care about.
  bool onlyGenerates() const {
    return recorder.stages.size() > 1 || isForGenai() ||
           (passResults.samples && passResults.samples->areSelfWritten());
  }

  Error measure(const CheckOptions &checkOptions) {
    std::optional<Decoding> decoding = decodingOf(checkOptions);
    if (request.benchContext != 0 && !decoding)
      return failAt("--context", "the original and the result are not both decoders that write text by themselves");
    if (decoding && onlyGenerates()) {
      decoding->isGenai = genai.backend != nullptr;
      decoding->backend = decoding->isGenai ? genai.backend : checkOptions.backends.deployment;
      if (!genai.advice.empty())
        diagnose({Severity::Note, "",
                  "the result was tried in ONNX Runtime, not in onnxruntime-genai: " + genai.advice});
      if (!request.noCheck)
        announce(inPhase("check", [&] { return decoding->check(hasLossyStage()); }));
      completeTrial();
      return benchDecoding(*decoding);
    }

    const Comparison &given = request.comparison;
    const bool hasOwnInputs = !checkOptions.samples.empty() || checkOptions.givenSamples || !given.shapes.empty() ||
                              !given.values.empty() || !given.valueFiles.empty();
    const bool timesDecoding = decoding && (request.benchContext != 0 || !hasOwnInputs);
    if (runsModels() || measuresLoss(checkOptions))
      if (Error error = runBoth(checkOptions, request.bench && !timesDecoding))
        return error;
    if (!decoding)
      return Error::success();
    if (isCheckAsked() && result.status == Status::Done && report->check && report->check->randomOutputs.empty())
      addToCheck(inPhase("check", [&] { return decoding->check(report->check->isLossy); }));
    decoding->backend = checkOptions.backends.deployment;
    return timesDecoding ? benchDecoding(*decoding) : Error::success();
  }

  /// With what generating has shown of the values that it left.
  void completeTrial() {
    if (!report->trial || !report->check || report->trial->outcome != Report::Trial::Runs)
      return;
    report->trial->outcome = report->check->kind == Verdict::Same ? Report::Trial::Agrees : Report::Trial::Fails;
    report->trial->runtime = report->check->runtime;
    report->trial->runs = report->check->runs;
    report->trial->reason = report->check->reason;
  }

  /// A decoder that takes only some lengths has been checked as far as it can be.
  void addToCheck(Verdict generating) {
    if (generating.kind == Verdict::Different)
      return announce(std::move(generating));
    if (std::optional<Verdict> &verdict = report->check) {
      verdict->runs += generating.runs;
      verdict->generatingRuns = generating.runs;
    }
  }

  Error benchDecoding(const Decoding &decoding) {
    if (!request.bench || result.status != Status::Done)
      return Error::success();
    auto measured = inPhase("bench", [&] { return decoding.bench(request.benchContext, request.benchThreads); });
    if (measured)
      report->bench = std::move(*measured);
    return inContext(measured.takeError(), "", "--bench: ");
  }

  Error runBoth(const CheckOptions &checkOptions, bool times) {
    if (const Refusal refusal = compares() ? checkSameInterface(*original, *model) : Refusal()) {
      announce(verdictOf(Verdict::Different, refusal.toError()));
      return Error::success();
    }
    StagedCheck stages(recorder.stages, *original, *model, registry, checkOptions, listener);
    StagedCheck::Checked checked;
    if (checksAllStages() || measuresLoss(checkOptions)) {
      if (Error error = stages.run(/*onlyLossyStages=*/!checksAllStages()).moveInto(checked))
        return error;
      explain(checked);
    }
    if (!times || result.status != Status::Done)
      return Error::success();
    if (checked.stage != &recorder.stages.back())
      if (Error error = stages.prepareLast().moveInto(checked))
        return error;
    if (checked.stage->start)
      diagnose({Severity::Note, "",
                "--bench: the result is timed against the model as " + checked.stage->redefiningPass + " left it"});
    auto measured = inPhase("bench", [&] {
      return bench(*checked.start, *model, *checked.checker, options.backends, request.benchThreads);
    });
    if (measured)
      report->bench = std::move(*measured);
    return inContext(measured.takeError(), "", "--bench: ");
  }

  static void listLosses(StagedCheck::Checked &checked, const Registry &registry) {
    const std::optional<Recorder::LossyStep> &step = checked.stage->lossyStep;
    Verdict &verdict = checked.verdict;
    verdict.losses =
        largestLosses(*checked.checker, step ? *step->modelBefore : *checked.start, *checked.end, verdict.worstRun);
    if (step)
      verdict.flagToSpareLosses = flagToSpare(verdict.losses, step->pass, step->yaml, registry);
  }

  /// Announces the verdict, with the layers that lose the most or the rewrite that is to blame.
  void explain(StagedCheck::Checked &checked) {
    const bool isMeasuredLoss = checked.verdict.isLossy && checked.verdict.runs != 0;
    const bool wantsLosses = isCheckAsked() || checked.verdict.kind == Verdict::Different;
    if (isMeasuredLoss && wantsLosses && detail != Detail::None)
      inPhase("check", [&] { listLosses(checked, registry); });
    const Checker::Focus focus = {checked.verdict.worstRun, checked.verdict.worstMode};
    announce(std::move(checked.verdict));
    if (result.status != Status::ResultsDiffer || compares() || isMeasuredLoss || !checked.checker)
      return;
    const uint64_t last = checked.end == model.get() ? recorder.rewrites : checked.stage->rewritesAtEnd;
    inPhase("blame",
            [&] { investigator().blame(*checked.checker, focus, checked.stage->rewritesAtStart, last, diagnose); });
  }

  Error save() {
    if (request.output.empty())
      return Error::success();
    SaveOptions saving = request.saving;
    saving.warn = diagnose;
    saving.progress = [&](uint64_t written, uint64_t total) {
      listener.onProgress("writing " + humanBytes(written) + " of " + humanBytes(total));
    };
    auto bytes = inPhase("save", [&] { return saveModel(*model, request.output, saving); });
    if (bytes && report->after)
      report->after->bytes = *bytes;
    return bytes.takeError();
  }

  const Request &request;
  const Registry &registry;
  const Pipeline &pipeline;
  Listener nobody;
  Listener &listener;
  const Detail detail;
  const Stopwatch stopwatch;
  const std::shared_ptr<Report> report;
  const DiagnosticHandler diagnose = [this](const Diagnostic &diagnostic) {
    report->diagnostics.push_back(diagnostic);
    listener.onDiagnostic(diagnostic);
  };
  const std::shared_ptr<FactTable> censusFacts = std::make_shared<FactTable>();
  Files files;
  Recorder recorder;
  std::optional<targets::Target> ownTarget;
  std::optional<Deployer> deployer;
  FoundRuntime genai;
  RunOptions options;
  RunResult passResults;
  Result result;
  std::unique_ptr<Model> model, original;
};

/// The result of a run that cannot start.
Result failedResult(const Request &request, Error error) {
  const std::shared_ptr<Report> report = startReport(request);
  report->status = static_cast<int>(Status::Failed);
  onnxopt::report(std::move(error), [&](const Diagnostic &diagnostic) {
    report->diagnostics.push_back(diagnostic);
    if (request.listener)
      request.listener->onDiagnostic(diagnostic);
  });
  return {Status::Failed, nullptr, report->diagnostics, {}, report};
}

} // namespace

Result run(const Request &request, const Registry &registry, const Pipeline &pipeline) {
  return Run(request, registry, pipeline).run();
}

Result run(const Request &request) {
  Registry registry;
  registerBuiltins(registry);
  auto pipeline = buildPipeline(pipelineOf(request), registry);
  if (!pipeline)
    return failedResult(request, pipeline.takeError());
  return run(request, registry, *pipeline);
}

} // namespace onnxopt::driver
