#include "Driver/Measurer.h"

#include "Check/Blame/Losses.h"
#include "Driver/Bench.h"
#include "Driver/Checking.h"

namespace onnxopt::driver {
namespace {

Status statusOf(Verdict::Kind kind) {
  if (kind == Verdict::Same)
    return Status::Done;
  return kind == Verdict::Different ? Status::ResultsDiffer : Status::Undecided;
}

bool isMeasuredLoss(const Verdict &verdict) { return verdict.isLossy && verdict.runs != 0; }

void listLosses(StagedCheck::Checked &checked, const Registry &registry) {
  const std::optional<Recorder::LossyStep> &step = checked.stage->lossyStep;
  Verdict &verdict = checked.verdict;
  verdict.losses =
      largestLosses(*checked.checker, step ? *step->modelBefore : *checked.start, *checked.end, verdict.worstRun);
  if (step)
    verdict.flagToSpareLosses = flagToSpare(verdict.losses, step->pass, step->yaml, registry);
}

} // namespace

Error Measurer::measure(const CheckOptions &options) {
  if (Error error = checkAndBench(options))
    return error;
  timeTunedResult(options);
  return Error::success();
}

bool Measurer::checksAllStages() const {
  return run.isCheckAsked() || (!run.request.noCheck && run.passResults.needsCheck);
}

bool Measurer::measuresLoss(const CheckOptions &options) const {
  const bool hasSamples =
      options.hasSamples() ||
      llvm::any_of(run.recorder.stages, [](const Recorder::Stage &stage) { return stage.samples.has_value(); });
  return run.mayMeasureLoss() && hasSamples && run.recorder.rewrites != 0;
}

bool Measurer::comparesByGenerating(const CheckOptions &options) const {
  return hasLossyStage() && onlyGenerates() && decodingOf(options);
}

void Measurer::announce(Verdict verdict) {
  for (const std::string &warning : verdict.warnings)
    run.diagnose({Severity::Warning, "", "check: " + warning});
  if (verdict.kind == Verdict::Different)
    run.diagnose({Severity::Error, "", "check: " + verdict.reason});
  else if (verdict.kind == Verdict::Undecided)
    run.diagnose({Severity::Error, "", "check: cannot decide: " + verdict.reason});
  // Otherwise the summary names the runtime.
  if (verdict.kind != Verdict::Same && verdict.runs == 0 && !verdict.runtime.empty())
    run.diagnose({Severity::Note, "", "that was in " + verdict.runtime});
  if (!verdict.note.empty())
    run.diagnose({Severity::Note, "", verdict.note});
  if (verdict.kind != Verdict::Same && !run.isCheckAsked())
    run.diagnose({Severity::Note, "", "no model is written; --no-check writes it all the same"});
  run.setStatus(statusOf(verdict.kind));
  run.report->check = std::move(verdict);
}

bool Measurer::hasLossyStage() const {
  return llvm::any_of(run.recorder.stages, std::mem_fn(&Recorder::Stage::isLossy));
}

std::optional<Decoding> Measurer::decodingOf(const CheckOptions &options) const {
  if (!run.original || !llvm::all_of(run.recorder.stages, std::mem_fn(&Recorder::Stage::keepsGeneration)))
    return std::nullopt;
  std::optional<Decoding> decoding = Decoding::of(*run.original, *run.model, options);
  return decoding && (onlyGenerates() || !checkSameInterface(*run.original, *run.model)) ? decoding : std::nullopt;
}

bool Measurer::onlyGenerates() const {
  return run.recorder.stages.size() > 1 || run.isForGenai() ||
         (run.passResults.samples && run.passResults.samples->areSelfWritten());
}

Error Measurer::checkAndBench(const CheckOptions &options) {
  std::optional<Decoding> decoding = decodingOf(options);
  if (run.request.benchContext != 0 && !decoding)
    return failAt("--context", "the original and the result are not both decoders that write text by themselves");
  if (decoding && onlyGenerates()) {
    decoding->isGenai = genai.backend != nullptr;
    decoding->backend = decoding->isGenai ? genai.backend : options.backends.deployment;
    if (!genai.advice.empty())
      run.diagnose(
          {Severity::Note, "", "the result was tried in ONNX Runtime, not in onnxruntime-genai: " + genai.advice});
    if (!run.request.noCheck)
      announce(run.inPhase("check", [&] { return decoding->check(hasLossyStage()); }));
    completeTrial();
    return benchDecoding(*decoding);
  }

  const bool timesDecoding = decoding && (run.request.benchContext != 0 || !options.givesInputs());
  // What a result loses on a made-up cache says little of what it loses in use.
  const bool lacksInputs = !options.givesInputs() && !run.passResults.samples;
  if (decoding && decoding->coversAllOutputs() && lacksInputs && checksAllStages() && hasLossyStage()) {
    decoding->backend = options.backends.deployment;
    if (Verdict verdict = run.inPhase("check", [&] { return decoding->check(/*isLossy=*/true); });
        verdict.kind != Verdict::Undecided) {
      if (Error error = explainGenerating(std::move(verdict), options))
        return error;
      return benchDecoding(*decoding);
    }
  }
  if (runsModels() || measuresLoss(options))
    if (Error error = runBoth(options, run.request.bench && !timesDecoding))
      return error;
  if (!decoding)
    return Error::success();
  if (run.isCheckAsked() && run.result.status == Status::Done && run.report->check &&
      run.report->check->randomOutputs.empty())
    addToCheck(run.inPhase("check", [&] { return decoding->check(run.report->check->isLossy); }));
  decoding->backend = options.backends.deployment;
  return timesDecoding ? benchDecoding(*decoding) : Error::success();
}

void Measurer::completeTrial() {
  std::optional<Report::Trial> &trial = run.report->trial;
  const std::optional<Verdict> &check = run.report->check;
  if (!trial || !check || trial->outcome != Report::Trial::Runs)
    return;
  trial->outcome = check->kind == Verdict::Same ? Report::Trial::Agrees : Report::Trial::Fails;
  trial->runtime = check->runtime;
  trial->runs = check->runs;
  trial->reason = check->reason;
}

void Measurer::addToCheck(Verdict generating) {
  if (generating.kind == Verdict::Different)
    return announce(std::move(generating));
  if (std::optional<Verdict> &verdict = run.report->check) {
    verdict->runs += generating.runs;
    verdict->generatingRuns = generating.runs;
  }
}

Error Measurer::benchDecoding(const Decoding &decoding) {
  if (!run.request.bench || run.result.status != Status::Done)
    return Error::success();
  return benchWith([&] { return decoding.bench(run.request.benchContext, run.request.benchThreads); });
}

Error Measurer::benchWith(function_ref<Expected<BenchResult>()> time) {
  return inContext(run.inPhase("bench", time).moveInto(run.report->bench), "", "--bench: ");
}

Error Measurer::runBoth(const CheckOptions &options, bool times) {
  if (const Refusal refusal = run.compares() ? checkSameInterface(*run.original, *run.model) : Refusal()) {
    announce(verdictOf(Verdict::Different, refusal.toError()));
    return Error::success();
  }
  StagedCheck stages(run.recorder.stages, *run.original, *run.model, run.registry, options, run.listener);
  StagedCheck::Checked checked;
  if (checksAllStages() || measuresLoss(options)) {
    if (Error error = stages.run(/*onlyLossyStages=*/!checksAllStages()).moveInto(checked))
      return error;
    explain(checked);
  }
  if (!times || run.result.status != Status::Done)
    return Error::success();
  if (checked.stage != &run.recorder.stages.back())
    if (Error error = stages.prepareLast().moveInto(checked))
      return error;
  if (checked.stage->start)
    run.diagnose(
        {Severity::Note, "",
         "--bench: the result is timed against the model as " + checked.stage->redefiningPass + " left it"});
  return benchWith([&] {
    return bench(*checked.start, *run.model, *checked.checker, run.options.backends, run.request.benchThreads);
  });
}

bool Measurer::wantsLosses(const Verdict &verdict) const {
  return isMeasuredLoss(verdict) && run.detail != Detail::None &&
         (run.isCheckAsked() || verdict.kind == Verdict::Different);
}

Error Measurer::explainGenerating(Verdict verdict, const CheckOptions &options) {
  if (!wantsLosses(verdict)) {
    announce(std::move(verdict));
    return Error::success();
  }
  StagedCheck stages(run.recorder.stages, *run.original, *run.model, run.registry, options, run.listener);
  auto checked = stages.prepareLast();
  if (!checked)
    return checked.takeError();
  checked->verdict = std::move(verdict);
  explain(*checked);
  return Error::success();
}

void Measurer::explain(StagedCheck::Checked &checked) {
  const bool isLoss = isMeasuredLoss(checked.verdict);
  if (wantsLosses(checked.verdict))
    run.inPhase("check", [&] { listLosses(checked, run.registry); });
  const Checker::Focus focus = {checked.verdict.worstRun, checked.verdict.worstMode};
  announce(std::move(checked.verdict));
  if (run.result.status != Status::ResultsDiffer || run.compares() || isLoss || !checked.checker)
    return;
  const uint64_t last = checked.end == run.model.get() ? run.recorder.rewrites : checked.stage->rewritesAtEnd;
  run.inPhase("blame", [&] {
    run.investigator().blame(*checked.checker, focus, checked.stage->rewritesAtStart, last, run.diagnose);
  });
}

void Measurer::timeTunedResult(const CheckOptions &options) {
  if (!run.report->tuning || run.report->tuning->gains.empty() || run.report->bench || run.detail == Detail::None ||
      run.result.status != Status::Done || run.recorder.stages.size() > 1)
    return;
  const Feed &inputs = run.report->tuning->inputs;
  run.report->bench = llvm::expectedToOptional(run.inPhase("bench", [&] {
    return bench(*run.original, *run.model, {inputs, inputs}, options, run.request.benchThreads,
                 /*isThorough=*/false);
  }));
}

} // namespace onnxopt::driver
