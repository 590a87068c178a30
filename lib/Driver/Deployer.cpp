#include "Driver/Deployer.h"

#include "Driver/Checking.h"
#include "Driver/SavedTarget.h"
#include "Target/Releases.h"

namespace onnxopt::driver {
namespace {

using deployment::Verification;

constexpr size_t maxSamples = 4;
/// Runtimes differ on a window that is larger than what it slides over, and no real input leads to that.
constexpr int64_t roomForWindows = 4;

bool hasDynamicInput(const Model &model) {
  return llvm::any_of(model.graph().inputs(),
                      [](const Value *input) { return !input->statedType().staticShape(); });
}

void add(Verification &sum, const Verification &more) {
  sum.extent = std::max(sum.extent, more.extent);
  sum.numRuns += more.numRuns;
  sum.leastSnr = std::min(sum.leastSnr, more.leastSnr);
  if (!sum.layersOnCpu)
    sum.layersOnCpu = more.layersOnCpu;
  sum.originalWorks |= more.originalWorks;
  if (!sum.sharedFailure)
    sum.sharedFailure = more.sharedFailure;
}

} // namespace

Error Deployer::findRuntime(CheckOptions &checkOptions) {
  if (Error error = driver::findRuntime(run.request, aim, checkOptions.backends, run.registry).moveInto(found))
    return error;
  if (!found.backend)
    return Error::success();
  runtime::Backends backends = {checkOptions.backends.reference, found.backend};
  const targets::Profile &profile = aim.profile();
  const Comparison &given = run.request.comparison;
  const Tolerance tolerance = {given.relativeTolerance.value_or(profile.precision), checkOptions.tolerance.absolute,
                               checkOptions.tolerance.isFixed};
  runtime.emplace(backends, tolerance, run.request.deployment.timeout);
  if (given.runtimeLibrary.empty()) {
    checkOptions.backends = std::move(backends);
    checkOptions.deploysOnlyLossy = !found.description.hasTaps;
  }
  if (found.isOfProfile && profile.backend == targets::runtimeWithReleases && profile.release.empty() &&
      targets::isOlderRelease(found.description.version)) {
    const auto narrowed = std::make_shared<targets::Profile>(profile);
    // One that is older than all known is left to mending.
    if (!llvm::errorToBool(targets::narrowToRelease(*narrowed, found.description.version)))
      aim = targets::Target(narrowed);
  }
  return Error::success();
}

bool Deployer::mayOverruleProfile() const {
  const targets::Profile &profile = aim.profile();
  const bool isOtherRelease =
      !profile.release.empty() && !found.description.version.starts_with(profile.release + ".");
  return hasRuntime() && (!found.isOfProfile || (!profile.inheritsBackend && !isOtherRelease));
}

Expected<Verification> Deployer::verifyOn(Inputs inputs, bool forgivesRefusals) {
  CheckOptions own = options;
  own.usesSamples = inputs == Inputs::Given;
  own.hints.prefersLargeSizes = inputs == Inputs::Large;
  // The probes that have shown a form to be wrong may have gone further than ordinary inputs do.
  own.usesProbes = !run.passResults.objections.empty();
  Listener silent;
  auto last = StagedCheck(run.recorder.stages, *run.original, *run.model, run.registry, own, silent).prepareLast();
  if (!last)
    return last.takeError();
  const bool isLossy = last->stage->isLossy;
  auto verification =
      deployment::verify(*run.model, {isLossy, forgivesRefusals, leavesValues}, *last->checker, *runtime);
  // What it loses on inputs that it was not made for would hide what it loses on the samples.
  if (verification && isLossy && inputs != Inputs::Given && hasSamples())
    verification->leastSnr = INFINITY;
  return verification;
}

Expected<Verification> Deployer::verify() {
  progress("running the result in " + found.description.name);
  auto first = verifyOn(Inputs::Given);
  if (!first || first->failure || first->hasSeenSeveralSizes || !hasSamples() || !hasDynamicInput(*run.model))
    return first;
  auto second = verifyOn(Inputs::MadeUp);
  if (!second || second->failure)
    return second;
  add(*first, *second);
  return first;
}

bool Deployer::hasSamples() const { return options.hasSamples() || run.recorder.stages.back().samples; }

Expected<std::optional<Verification>> Deployer::verifyAsFarAsOriginal() {
  if (!hasDynamicInput(*run.model))
    return std::nullopt;
  Verification sum;
  for (const Inputs inputs : {Inputs::Given, hasSamples() ? Inputs::MadeUp : Inputs::Large}) {
    // The user's own inputs must run.
    auto verification = verifyOn(inputs, /*forgivesRefusals=*/inputs != Inputs::Given || !hasSamples());
    if (!verification)
      return verification.takeError();
    if (verification->failure && !verification->failure->isSlight)
      return std::nullopt;
    add(sum, *verification);
  }
  const bool isShown = sum.originalWorks || (hasSamples() && sum.numRuns != 0);
  return isShown ? std::optional(sum) : std::nullopt;
}

Error Deployer::verifyAndMend(CheckOptions &checkOptions, Report::Trial &trial) {
  trial.reason = found.advice;
  if (!runtime)
    return Error::success();
  options = checkOptions;
  options.backends.deployment = options.backends.reference;
  options.maxSamples = maxSamples;
  options.hints.room = roomForWindows;
  options.progress = [](const Twine &) {};
  trial.runtime = found.description.name;

  deployment::Mender mender(*this, aim, found.isOfProfile, *runtime, trial.runtime, run.registry);
  auto verification = mender.run();
  lessons = std::move(mender.lessons);
  trial.backendRuns = runtime->numRuns;
  for (const deployment::Lesson &lesson : lessons)
    trial.avoided.push_back(lesson.text);
  trial.outcome = Report::Trial::Fails;
  if (!verification)
    return verification.takeError();

  constexpr Report::Trial::Outcome byExtent[] = {Report::Trial::NotTried, Report::Trial::Runs,
                                                 Report::Trial::Agrees};
  trial.outcome = byExtent[verification->extent];
  trial.reason = verification->reason;
  trial.leastSnr = verification->leastSnr;
  trial.runs = verification->numRuns;
  if (const std::optional<deployment::Failure> &shared = verification->sharedFailure)
    trial.sharedFailure = describe(shared->feed) + ": " + shared->refusal.reason;
  layersOnCpu = verification->layersOnCpu;
  needsCheck = verification->isOffInReference;
  if (trial.outcome == Report::Trial::NotTried || !trial.sharedFailure.empty())
    checkOptions.backends.deployment = checkOptions.backends.reference;
  const std::vector<Diagnostic> &objections = run.passResults.objections;
  if (trial.outcome != Report::Trial::NotTried || objections.empty())
    return Error::success();
  std::vector<std::string> notes;
  for (const Diagnostic &each : llvm::drop_begin(objections))
    notes.push_back(each.message);
  notes.push_back("the result could not be tried in " + trial.runtime + ": " + trial.reason);
  return failWithNotes(objections.front().message, notes);
}

std::optional<deployment::Placement> Deployer::placement() const {
  return deployment::placementOf(*run.model, deployment::withLessons(aim, lessons), layersOnCpu);
}

Expected<std::string> Deployer::learntProfile() const {
  return profileWith(lessons, aim.profile(), found.isOfProfile, run.request.deployment.savedTarget, run.registry);
}

} // namespace onnxopt::driver
