#include "Driver/StagedCheck.h"

#include "onnxopt/Support/ScopeExit.h"

#include <llvm/Support/FileSystem.h>

namespace onnxopt::driver {
namespace {

void forgetGivenInputs(CheckOptions &options) {
  options.samples.clear();
  options.givenSamples.reset();
  options.valueFiles.clear();
  options.hints = {};
}

/// Unless the user has given other samples for the check.
void takeHeldOut(const compression::Summary::Samples &calibrated, CheckOptions &options) {
  const bool hasOthers = options.givenSamples ? !calibrated.folder.empty()
                                              : !options.samples.empty() &&
                                                    !llvm::sys::fs::equivalent(options.samples, calibrated.folder);
  if (hasOthers)
    return;
  options.samples = calibrated.folder;
  options.heldOut = calibrated.heldOut;
  options.pictureMean = calibrated.pictureMean;
  options.pictureDeviation = calibrated.pictureDeviation;
  options.hints.shapes.insert(calibrated.pictureShapes.begin(), calibrated.pictureShapes.end());
}

/// Samples are read only when they are needed, and a shape is not compared with its input at all.
Error tryGivenInputs(Checker &checker) {
  Reference &reference = *checker.reference;
  if (reference.earlyVerdict && !checker.options.hints.shapes.empty())
    return fail(reference.earlyVerdict->reason);
  return reference.earlyVerdict || reference.numRuns() == 0 ? Error::success() : reference.run(0).takeError();
}

} // namespace

Expected<std::unique_ptr<Checker>> StagedCheck::createChecker(const Model &start, const Model &end,
                                                              CheckOptions own, std::vector<Diagnostic> &errors) {
  constexpr StringRef phase = "run the original";
  listener.onProgress(phase);
  listener.beforePhase(phase);
  const ScopeExit endPhase([&] { listener.afterPhase(phase); });
  auto checker = Checker::create(start, end, registry, own);
  if (stages.size() == 1 || !own.givesInputs())
    return checker;
  report(checker ? tryGivenInputs(**checker) : checker.takeError(),
         [&](const Diagnostic &each) { errors.push_back(each); });
  if (errors.empty())
    return checker;
  forgetGivenInputs(own);
  return Checker::create(start, end, registry, own);
}

Expected<StagedCheck::Checked> StagedCheck::prepare(const Recorder::Stage &stage) {
  Checked checked = {&stage,
                     stage.start ? stage.start.get() : &original,
                     &stage == &stages.back() ? &result : stage.end.get(),
                     nullptr,
                     {}};
  CheckOptions own = options;
  own.mayConvertOutputs |= stage.convertsOutputs;
  if (stage.isLossy && !own.limits)
    own.limits = metrics::Limits();
  if (own.deploysOnlyLossy && !(stage.isLossy && &stage == &stages.back()))
    own.backends.deployment = own.backends.reference;
  if (stage.samples)
    takeHeldOut(*stage.samples, own);
  std::vector<Diagnostic> errors;
  if (Error error = createChecker(*checked.start, *checked.end, own, errors).moveInto(checked.checker))
    return error;
  haveGivenInputsFitted |= errors.empty();
  if (errors.empty())
    return checked;
  const std::string place = stage.start ? "after " + stage.redefiningPass : "before " + stages[1].redefiningPass;
  warnings.push_back("the given inputs do not fit the model " + place + ", so inputs are made up there");
  lastErrors = std::move(errors);
  return checked;
}

Error StagedCheck::unlessGivenInputsFitted() const {
  if (haveGivenInputsFitted || lastErrors.empty())
    return Error::success();
  return failAt(lastErrors[0].location, lastErrors[0].message, lastErrors.size() > 1 ? lastErrors[1].message : "");
}

Expected<StagedCheck::Checked> StagedCheck::prepareLast() {
  auto checked = prepare(stages.back());
  if (Error error = checked ? unlessGivenInputsFitted() : checked.takeError())
    return error;
  return checked;
}

Expected<Verdict> StagedCheck::checkPart(const Recorder::Stage &stage, const PartModel &part) {
  CheckOptions own = options;
  own.limits.reset();
  own.followsBatch = false;
  if (own.deploysOnlyLossy)
    own.backends.deployment = own.backends.reference;
  if (!part.conditions.empty()) {
    forgetGivenInputs(own);
    own.hints.values = part.conditions;
  }
  std::vector<Diagnostic> errors;
  auto checker = createChecker(*stage.start, *part.model, own, errors);
  auto verdict = checker ? (*checker)->check(*part.model) : checker.takeError();
  if (!verdict)
    return verdict;
  const std::string subject = part.description + " with what " + stage.redefiningPass + " has made of it";
  if (verdict->kind == Verdict::Undecided)
    warnings.push_back("cannot compare " + subject + ": " + verdict->reason);
  verdict->reason = "comparing " + subject + ", " + verdict->reason;
  return verdict;
}

Expected<StagedCheck::Checked> StagedCheck::run(bool onlyLossyStages) {
  Checked told;
  for (const Recorder::Stage &stage : stages) {
    if (onlyLossyStages && !stage.isLossy)
      continue;
    for (const PartModel &part : onlyLossyStages ? ArrayRef<PartModel>() : ArrayRef(stage.parts)) {
      auto verdict = checkPart(stage, part);
      if (!verdict)
        return verdict.takeError();
      if (verdict->kind == Verdict::Different)
        return Checked{&stage, nullptr, nullptr, nullptr, std::move(*verdict)};
    }
    if (&stage != &stages.back() && stage.rewritesAtStart == stage.rewritesAtEnd)
      continue;
    auto checked = prepare(stage);
    if (!checked)
      return checked;
    listener.beforePhase("check");
    Error error = checked->checker->check(*checked->end).moveInto(checked->verdict);
    listener.afterPhase("check");
    if (error)
      return error;
    for (const std::string &warning : checked->verdict.warnings)
      if (!llvm::is_contained(warnings, warning))
        warnings.push_back(warning);
    const bool hasFailed = checked->verdict.kind != Verdict::Same;
    if (hasFailed || checked->verdict.isLossy || !told.verdict.isLossy)
      told = std::move(*checked);
    if (hasFailed)
      break;
  }
  if (Error error = told.verdict.kind == Verdict::Different ? Error::success() : unlessGivenInputsFitted())
    return error;
  told.verdict.warnings = warnings;
  return told;
}

} // namespace onnxopt::driver
