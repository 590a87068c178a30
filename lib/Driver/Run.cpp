#include "onnxopt/Driver/Run.h"

#include "Analysis/FactTable.h"
#include "Driver/Bench.h"
#include "Driver/Checking.h"
#include "Driver/Deployer.h"
#include "Driver/Files.h"
#include "Driver/Genai.h"
#include "Driver/Measurer.h"
#include "Driver/Unfused.h"
#include "IR/Bookkeeping.h"
#include "IR/Copies.h"
#include "Support/CrashRecovery.h"
#include "Target/Releases.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/FileSystem.h>

namespace onnxopt::driver {
namespace {

/// A hint is not worth a shape analysis of more nodes.
constexpr int64_t maxNodesForHint = 20000;
constexpr size_t maxSamplesUnasked = 16;

class Run : RunState {
public:
  Run(const Request &request, const Registry &registry, const Pipeline &pipeline)
      : RunState(request, registry, pipeline), files(request) {
    recorder.wantsLossyStep = mayMeasureLoss() || (request.check && detail != Detail::None);
    recorder.wantsLegalizing = request.onlyAssessesTarget && pipeline.target();
    report->isLossy = pipeline.numerics() == Numerics::Lossy;
    report->seeksAttention = pipeline.aimsAt("fuse-attention");
    if (pipeline.target() && !llvm::is_contained(request.pipeline.skip, "legalize"))
      report->target = pipeline.target()->name();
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
  void noteFailure(Error error) {
    if (error)
      setStatus(Status::Failed);
    onnxopt::report(std::move(error), diagnose);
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
    if (measurer.runsModels() || mayMeasureLoss() || pipeline.takesTimes() || deployer || !canBeReadAgain)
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
    if (!original && measurer.runsModels())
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
    if (Error error = measurer.measure(*checkOptions))
      return error;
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
    if (!request.comparison.runtimeLibrary.empty() && (measurer.runsModels() || isForTarget()))
      if (Error error = checkOptions.backends.deployment->describe().takeError())
        return failAt("--runtime-library", llvm::toString(std::move(error)),
                      "it takes libonnxruntime.so; the Python package has one in onnxruntime/capi");
    const targets::Target *target = options.target ? options.target : pipeline.target();
    if (!pipeline.target())
      if (Error error = checkWithoutTarget(request.deployment))
        return error;
    if (isForTarget()) {
      deployer.emplace(static_cast<RunState &>(*this), *target, std::bind_front(&Run::rebuild, this));
      const bool mayTime = request.bench || pipeline.numerics() == Numerics::Lossy || pipeline.takesTimes();
      if (Error error = !request.noCheck || mayTime ? deployer->findRuntime(checkOptions) : Error::success())
        return error;
      options.triesInRuntime = !request.noCheck && deployer->mayOverruleProfile();
      target = &deployer->target();
      const bool usesGenai = isForGenai() && (!request.noCheck || request.bench);
      if (Error error = usesGenai ? findGenai(request, *target).moveInto(measurer.genai) : Error::success())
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
    deployer->leavesValues = measurer.comparesByGenerating(checkOptions);
    Error error = request.noCheck ? Error::success()
                                  : inPhase("verify", [&] { return deployer->verifyAndMend(checkOptions, trial); });
    passResults.needsCheck |= deployer->needsCheck;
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

  const Stopwatch stopwatch;
  const std::shared_ptr<FactTable> censusFacts = std::make_shared<FactTable>();
  Files files;
  std::optional<targets::Target> ownTarget;
  std::optional<Deployer> deployer;
  Measurer measurer{*this};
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
