#include "Check/Deployment/Verification.h"

#include "Check/Deployment/Closeness.h"
#include "Check/Judging/Noise.h"
#include "Check/Running/Candidate.h"

#include <map>
#include <set>

namespace onnxopt::deployment {
namespace {

/// Such as an empty cache, or a Loop that makes no step.
bool hasEmptyTensor(const ReferenceRun &run) {
  return llvm::any_of(llvm::make_second_range(run.samples[0].values), [](ArrayRef<Tensor> tensors) {
    return llvm::any_of(tensors, [](const Tensor &tensor) { return tensor.numElements() == 0; });
  });
}

bool isOrdinary(const ReferenceRun &run) { return !run.isProbe && !hasEmptyTensor(run); }

/// Few runtimes let a caller do that.
bool overridesDefault(const Model &model, const Feed &feed) {
  return llvm::any_of(model.graph().inputs(), [&](const Value *input) {
    return input->isInitializer() && feed.contains(input->name().str());
  });
}

bool quantizesActivations(const Model &model) {
  return llvm::any_of(model.graph().nodes(), [](const Node &node) { return node.opType() == "QuantizeLinear"; });
}

class Verifier {
public:
  Verifier(const Model &result, Leniency leniency, Checker &checker, TargetRuntime &runtime, Runner &runner)
      : result(result), isLossy(leniency.isLossy), forgivesRefusals(leniency.forgivesRefusals),
        leavesValues(leniency.leavesValues), runtimeMayRound(letsRuntimeRound(result)), checker(checker),
        reference(*checker.reference), runtime(runtime), runner(runner) {}

  Expected<Verification> run() {
    if (Error error = reference.earlyVerdict ? runWithoutOriginal() : runBesideOriginal())
      return error;
    found.hasSeenSeveralSizes = sizes.size() > 1;
    for (const Difference &error : llvm::make_second_range(lossyErrors))
      found.leastSnr = std::min(found.leastSnr, error.mismatch.empty() ? INFINITY : error.snr());
    found.layersOnCpu = runner.layersOnCpu();
    if (found.failure && found.failure->refusal.cause == Refusal::Cause::Transport)
      return Verification{.reason = found.failure->refusal.reason};
    return std::move(found);
  }

private:
  void count(const Feed &feed) {
    ++found.numRuns;
    found.lastFeed = feed;
    std::vector<std::vector<int64_t>> shapes;
    for (const Tensor &tensor : llvm::make_second_range(feed))
      shapes.push_back(tensor.dims());
    sizes.insert(std::move(shapes));
  }

  /// Nothing says which inputs the model takes, so one that runs is enough.
  Error runWithoutOriginal() {
    constexpr int maxTrials = 4;
    found.reason = reference.earlyVerdict->reason;
    const auto maker = llvm::expectedToOptional(InputMaker::create(result, {}));
    std::optional<Trial> trial = maker ? (*maker)->next() : std::nullopt;
    if (const Refusal refusal = runner.load()) {
      found.failure = {false, refusal, trial ? trial->feed : Feed()};
      return Error::success();
    }
    // If the reference has loaded the original, it has refused such inputs already.
    for (int tried = 0; trial && tried < maxTrials && !reference.hasLoaded; ++tried, trial = (*maker)->next()) {
      const Refusal refusal = runtime.run(runner, trial->feed, trial->work).refusal;
      if (!refusal) {
        count(trial->feed);
        found.failure.reset();
        break;
      }
      if (!found.failure)
        found.failure = {false, refusal, trial->feed};
    }
    found.extent = found.numRuns != 0 ? Verification::Ran : Verification::NotTried;
    return Error::success();
  }

  Error runBesideOriginal() {
    for (size_t index = 0; index < reference.numRuns() && (!found.failure || found.failure->isSlight); ++index) {
      auto run = reference.run(index);
      if (!run)
        return run.takeError();
      auto feed = reference.feedFor(result, *run);
      if (!feed) {
        found.reason = llvm::toString(feed.takeError());
        return Error::success();
      }
      if (run->isProbe && overridesDefault(result, *feed))
        continue;
      // Some runtimes carry a shape over from the last run into an empty one, or the other way.
      auto fresh = hasEmptyTensor(*run) ? runtime.open(result, checker.options.saving) : nullptr;
      if (!fresh)
        return fresh.takeError();
      const RunOutcome outcome = runtime.run(*fresh ? **fresh : runner, *feed, run->work);
      if (outcome.refusal)
        found.failure = {false, outcome.refusal, *feed};
      else if (Error error = compare(*run, *feed, outcome))
        return error;
      if (!found.failure || found.failure->isSlight) {
        count(*feed);
        found.originalWorks = found.originalWorks || (forgivesRefusals && !failsOnOriginal(*run));
      } else if ((hasEmptyTensor(*run) || (forgivesRefusals && outcome.refusal)) && failsOnOriginal(*run)) {
        found.sharedFailure = std::exchange(found.failure, std::nullopt);
      }
    }
    if (found.numRuns == 0 && !found.failure && !forgivesRefusals)
      found.failure = found.sharedFailure;
    if (found.extent == Verification::Ran)
      found.reason = "its outputs are random or new";
    return Error::success();
  }

  bool failsOnOriginal(const ReferenceRun &run) {
    const auto failure = llvm::expectedToOptional(
        runtime.failureOf(reference.model(), run.samples[0].feed, /*comparesValues=*/true));
    return failure && failure->has_value();
  }

  Error compare(const ReferenceRun &run, const Feed &feed, const RunOutcome &outcome) {
    found.extent = std::max(found.extent, Verification::Ran);
    inReference.reset();
    for (auto [output, got] : llvm::enumerate(outcome.outputs)) {
      const std::string origin = result.graph().outputOrigin(output).str();
      if (leavesValues || !reference.gives(origin))
        continue;
      const std::vector<Tensor> wanted = reference.wantedOf(result, output, run, got);
      const Difference error = runtime.differenceOf(wanted, got);
      constexpr int repeatsForRandomness = 4;
      if (!error.mismatch.empty())
        reference.findRandomOutputs(run, repeatsForRandomness);
      if (reference.isRandom(origin))
        continue;
      found.extent = Verification::Agreed;
      if (isLossy)
        lossyErrors[output] += error;
      if (error.mismatch.empty())
        continue;
      if (!isLossy)
        found.leastSnr = std::min(found.leastSnr, error.snr());
      auto blame = blameFor(run, output, wanted, got, error);
      if (!blame)
        return blame.takeError();
      if (*blame != Blame::None && (!found.failure || found.failure->isSlight))
        found.failure = {true,
                         Refusal("in " + quote(result.graph().outputs()[output]->name()) + ", " + error.mismatch),
                         feed, *blame == Blame::Slight};
    }
    return Error::success();
  }

  /// That of the runtime, for an error beyond the tolerance.
  enum class Blame { None, Slight, Grave };

  Expected<Blame> blameFor(const ReferenceRun &run, size_t output, ArrayRef<Tensor> wanted,
                           const std::vector<Tensor> &got, const Difference &error) {
    auto isExplained =
        isAsCloseAsHalvesGet(run, output, wanted, got, error) ? true : explains(run, output, wanted, got, error);
    if (!isExplained)
      return isExplained.takeError();
    if (*isExplained)
      return Blame::None;
    const bool hasLoss = (isLossy || runtimeMayRound) && inReference && !inReference->refusal;
    if (hasLoss && hasFewNumbers(wanted) && isOrdinary(run)) {
      if (Error failed = pooled.empty() ? poolLosses() : Error::success())
        return failed;
      if (const PooledLosses &losses = pooled[output]; losses.areAlike()) {
        noteLossInReference(losses.loss);
        return Blame::None;
      }
    }
    const bool isSlight = runtime.expectsFlips
                              ? reaches(error, leastSnrOfFlips, leastSlightAgreement)
                              : reaches(error, leastSlightSnr, leastSlightAgreement) && staysNear(wanted, got);
    return isSlight ? Blame::Slight : Blame::Grave;
  }

  /// Repeats the ordinary runs, once for all outputs.
  Error poolLosses() {
    for (size_t index = 0; index < reference.numRuns(); ++index) {
      auto run = reference.run(index);
      if (!run)
        return run.takeError();
      const auto feed = llvm::expectedToOptional(reference.feedFor(result, *run));
      if (!feed || !isOrdinary(*run))
        continue;
      const RunOutcome there = runtime.run(runner, *feed, run->work);
      const auto here = llvm::expectedToOptional(candidate->run(*run, Mode::Literal));
      if (there.refusal || !here || here->refusal)
        continue;
      for (const size_t output : candidate->comparedOutputs()) {
        const std::vector<Tensor> wanted = reference.wantedOf(result, output, *run, there.outputs[output]);
        pooled[output].add(runtime.differenceOf(wanted, there.outputs[output]),
                           runtime.differenceOf(wanted, here->outputs[output]));
      }
    }
    return Error::success();
  }

  /// In a runtime that computes in 16 bits, no other form would be closer.
  bool isAsCloseAsHalvesGet(const ReferenceRun &run, size_t output, ArrayRef<Tensor> wanted, ArrayRef<Tensor> got,
                            const Difference &error) {
    if (!runtime.computesCoarsely() || runtime.expectsFlips ||
        !reaches(error, leastCoarseSnr, leastSlightAgreement))
      return false;
    constexpr double leastNormalHalf = 0x1p-14, moreNoise = 2;
    return staysNear(wanted, got, leastNormalHalf) ||
           (error.snr() >= leastSlightSnr && error.noise <= moreNoise * noiseOfOriginal(run, output, wanted));
  }

  /// In the target's runtime; 0 unless it runs there whole.
  double noiseOfOriginal(const ReferenceRun &run, size_t output, ArrayRef<Tensor> wanted) {
    const Graph &graph = reference.model().graph();
    const auto original = llvm::expectedToOptional(runtime.open(reference.model(), checker.options.saving));
    if (!original || graph.outputs().size() != result.graph().outputs().size() ||
        graph.outputs()[output]->name() != result.graph().outputOrigin(output))
      return 0;
    const RunOutcome outcome = runtime.run(**original, run.samples[0].feed, run.work);
    const bool isWhole =
        !outcome.refusal && (*original)->layersOnCpu().value_or(std::vector<runtime::Layer>()).empty();
    return isWhole ? runtime.differenceOf(wanted, outcome.outputs[output]).noise : 0;
  }

  /// Whether the runtime is not to blame for an error beyond the tolerance.
  Expected<bool> explains(const ReferenceRun &run, size_t output, ArrayRef<Tensor> wanted,
                          const std::vector<Tensor> &got, const Difference &error) {
    if ((isLossy || runtime.expectsFlips) && reaches(error, leastCoarseSnr, leastSlightAgreement))
      return true;
    // An NPU's integers are off by a few steps in each node, which no other form would mend. The check that follows
    // measures what that loses.
    if (isLossy && runtime.computesCoarsely() && quantizesActivations(result) &&
        reaches(error, leastSnrOfFlips, leastSlightAgreement))
      return true;
    if (Error failed = runInReference(run))
      return failed;
    if (inReference && !inReference->refusal) {
      const std::vector<Tensor> &own = inReference->outputs[output];
      const Difference loss = runtime.differenceOf(wanted, own);
      if (runtime.differenceOf(own, got).mismatch.empty() ||
          ((isLossy || runtimeMayRound) && isLikeLoss(error, loss))) {
        noteLossInReference(loss);
        return true;
      }
    }
    return isRounding(run, output, error);
  }

  void noteLossInReference(const Difference &loss) { found.isOffInReference |= !isLossy || loss.snr() < 0; }

  Error runInReference(const ReferenceRun &run) {
    // The reference rounds the data of a MatMulNBits only if it has packed the weights.
    const bool packsWeights = runtimeMayRound;
    if (!candidate)
      if (Error error = Candidate::create(result, reference, checker.backends, checker.options, packsWeights)
                            .moveInto(candidate))
        return error;
    if (!inReference)
      inReference = llvm::expectedToOptional(candidate->run(run, Mode::Literal));
    return Error::success();
  }

  /// Whether rounding alone moves the original as far.
  Expected<bool> isRounding(const ReferenceRun &run, size_t output, const Difference &error) {
    const std::string origin = result.graph().outputOrigin(output).str();
    Noise noise;
    for (const int64_t seed : jitterSeeds) {
      auto moved = reference.runWithJitter(run, seed);
      if (!moved)
        return moved.takeError();
      if (const std::optional<ReferenceRun> &again = *moved)
        noise.include(
            runtime.differenceOf(run.samples[0].values.at(origin), again->samples[0].values.at(origin)).distance);
      if (error.isComparable && noise.allows(error.distance))
        return true;
    }
    return false;
  }

  const Model &result;
  const bool isLossy, forgivesRefusals, leavesValues, runtimeMayRound;
  Checker &checker;
  Reference &reference;
  TargetRuntime &runtime;
  Runner &runner;
  std::unique_ptr<Candidate> candidate;
  std::optional<RunOutcome> inReference; ///< What the result gives there in the run at hand.
  /// By output. The summary's figure for a lossy result is that of all runs together, as in its check.
  std::map<size_t, Difference> lossyErrors;
  std::map<size_t, PooledLosses> pooled;
  std::set<std::vector<std::vector<int64_t>>> sizes;
  Verification found;
};

} // namespace

Expected<Verification> verify(const Model &result, Leniency leniency, Checker &checker, TargetRuntime &runtime) {
  auto runner = runtime.open(result, checker.options.saving);
  if (!runner)
    return runner.takeError();
  runtime.expectsFlips = roundsCoarsely(result) || roundsCoarsely(checker.reference->model());
  return Verifier(result, leniency, checker, runtime, **runner).run();
}

} // namespace onnxopt::deployment
