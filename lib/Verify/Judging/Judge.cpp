#include "Verify/Judging/Judge.h"

#include "Check/Judging/Noise.h"
#include "Ops/Schema.h"
#include "Verify/Judging/Specified.h"

#include <llvm/Support/BuryPointer.h>

namespace onnxopt::verify {
namespace {

using Cause = Refusal::Cause;

constexpr Numbers kindsOfRuns[] = {Numbers::Special, Numbers::Ordinary,  Numbers::Positive,  Numbers::Special,
                                   Numbers::Ties,    Numbers::Wide,      Numbers::Offset,    Numbers::Huge,
                                   Numbers::Tiny,    Numbers::NotFinite, Numbers::Neighbours};
/// A runner of the user's may take a second for each.
constexpr size_t numKindsInDeployment = 2;

bool isRandom(const Model &model) {
  return llvm::any_of(model.graph().nodes(), [](const Node &node) { return ops::rowOf(node) && !isPure(node); });
}

bool hasUnknownOperator(const Model &model) {
  return llvm::any_of(model.graph().nodes(), [](const Node &node) {
    return !node.callee() && !ops::findStandardRow(node.domain(), node.opType()) &&
           !ops::findVendorRow(node.domain(), node.opType());
  });
}

bool isCast(const Node &node) { return isOp(node, "Cast") || isOp(node, "CastLike"); }

struct Loaded {
  /// Of one that was refused.
  Trial asTrial() const {
    return {.kind = lacksKernel ? Trial::NoKernel : Trial::Invalid,
            .reason = refusal.reason,
            .tookDeployment = isDeployed};
  }

  std::unique_ptr<runtime::Runner> runner;
  Refusal refusal = {};
  bool lacksKernel = false, isDeployed = false;
};

/// In the reference; or else in the deployment backend, which is slow, if the model is not known to be at fault.
Loaded load(const Model &model, const runtime::Backends &backends, function_ref<bool()> isValid) {
  Loaded loaded = {openInMemory(model, *backends.reference)};
  loaded.refusal = loaded.runner->load();
  loaded.lacksKernel = loaded.refusal.cause == Cause::Operator || (loaded.refusal && hasUnknownOperator(model));
  if (!loaded.refusal || backends.deployment == backends.reference || !(loaded.lacksKernel || isValid()))
    return loaded;
  auto deployed = backends.deployment->load(model);
  if (deployed)
    return {std::move(*deployed), {}, false, /*isDeployed=*/true};
  loaded.refusal = Refusal(llvm::toString(deployed.takeError()));
  loaded.isDeployed = true;
  return loaded;
}

bool gathersStrings(const Instance &instance, const Model &result) {
  auto isOfStrings = [](const Leaf &leaf) { return leaf.tensor.elementType() == ElementType::String; };
  return llvm::any_of(instance.leaves, isOfStrings) &&
         (llvm::any_of(instance.operations, [](const Operation &each) { return each.opType == "Gather"; }) ||
          llvm::any_of(result.graph().nodes(), [](const Node &node) { return isOp(node, "Gather"); }));
}

/// A target may change them, and then the two models are not fed alike.
bool haveSameInputs(const Model &first, const Model &second) {
  return std::ranges::equal(first.graph().inputs(), second.graph().inputs(), [](const Value *a, const Value *b) {
    return a->name() == b->name() && a->statedType().saysSameAs(b->statedType());
  });
}

bool hasEmptyValue(const Instance &instance) {
  const auto types = instance.inferTypes();
  return types && llvm::any_of(*types, [](const auto &entry) { return entry.second.numElements().is(0); });
}

bool hasInputThatIsNotFinite(const Instance &instance) {
  return llvm::any_of(instance.leaves, [](const Leaf &leaf) {
    return !leaf.isConstant &&
           llvm::any_of(numbersOf(leaf.tensor), [](double number) { return !std::isfinite(number); });
  });
}

/// The two models of one trial, loaded.
class Comparison {
public:
  Comparison(const Instance &first, runtime::Runner &before, runtime::Runner &after,
             std::shared_ptr<const Model> result, runtime::Backend &reference, Trial &trial)
      : first(first), before(before), after(after), result(std::move(result)), reference(reference), trial(trial) {}

  /// Returns whether the original runs on those inputs.
  bool runOn(const Instance &instance) {
    if (hasCrashed || !keepsToNames(instance) || slidesOverNothing(instance))
      return false;
    const runtime::RunOutcome wanted = before.run(instance.feed());
    hasCrashed = wanted.refusal.cause == Cause::Crash || wanted.refusal.cause == Cause::Timeout;
    if (wanted.refusal)
      return false;
    trial.runs.push_back(instance.feed());
    const runtime::RunOutcome got = after.run(instance.feed());
    if (got.refusal) {
      note({instance, "the result does not run: " + got.refusal.reason}, excuseForFailure(instance, wanted.outputs),
           wanted.outputs);
      return true;
    }
    for (auto [name, was, now] : llvm::zip(instance.outputs, wanted.outputs, got.outputs))
      if (const Difference difference = compare(was, now); !difference.mismatch.empty())
        note({instance, quote(name) + " differs: " + difference.mismatch, difference.isComparable},
             excuseFor(instance, name, was, difference), wanted.outputs);
    return true;
  }

  /// The models have differed, but ONNX does not say what the original computes.
  bool isUnspecified = false;

private:
  void note(Counterexample found, std::optional<Excuse> excuse, const runtime::Outputs &wanted) {
    if (excuse) {
      trial.excused.emplace(*excuse, found.difference);
      return;
    }
    if (trial.counterexample)
      return;
    // Odd inputs may break a precondition of a model that is valid.
    if (!passesChecker(found.instance, wanted))
      isUnspecified = true;
    else if (!meetsPreconditions(found.instance, RecordedRun(found.instance, reference)))
      isUnspecified |= !meetsPreconditions(first, RecordedRun(first, reference));
    else
      trial.counterexample = std::move(found);
  }

  /// With the inputs of `instance`.
  std::optional<Instance> resultOn(const Instance &instance) const {
    std::optional<Instance> rewritten = Instance::of(result);
    for (const auto &[name, tensor] : rewritten ? instance.feed() : Feed())
      rewritten->findLeaf(name)->setTensor(tensor);
    return rewritten;
  }

  std::optional<Excuse> excuseForFailure(const Instance &instance, const runtime::Outputs &wanted) const {
    if (hasInputThatIsNotFinite(instance))
      return Excuse::InputIsNotFinite;
    const std::optional<Instance> rewritten = resultOn(instance);
    if (rewritten && hasEmptyValue(*rewritten) && passesChecker(*rewritten, wanted))
      return Excuse::KernelRefusesEmpty;
    return std::nullopt;
  }

  std::optional<Excuse> excuseFor(const Instance &instance, const std::string &output, ArrayRef<Tensor> wanted,
                                  const Difference &difference) const {
    if (hasInputThatIsNotFinite(instance))
      return Excuse::InputIsNotFinite;
    if (!difference.isComparable)
      return std::nullopt;
    const RecordedRun original(instance, reference);
    auto isWithin = [&](double noise) { return noise != 0 && difference.distance.peak <= 1 + noiseFactor * noise; };
    if (original.overflows() || original.hasUnspecifiedIntegers())
      return Excuse::OriginalOverflows;
    if (isWithin(original.noiseIn(output)))
      return Excuse::Rounding;
    const std::optional<Instance> rewritten = resultOn(instance);
    if (!rewritten || !std::isfinite(difference.largestError))
      return std::nullopt;
    const RecordedRun changed(*rewritten, reference);
    if (changed.hasUnspecifiedIntegers())
      return Excuse::OriginalOverflows;
    if (original.drowns(difference.largestError) && !changed.overflows())
      return Excuse::Rounding;
    // A result that magnifies rounding more than the original does is wrong once the check would say so.
    const bool isSlight = difference.largestError <= Tolerance().relative * std::max(largestOf(wanted), 1.0);
    if ((isSlight || original.isExtreme()) && isWithin(changed.noiseIn(output)))
      return Excuse::Rounding;
    return std::nullopt;
  }

  const Instance &first;
  runtime::Runner &before, &after;
  std::shared_ptr<const Model> result;
  runtime::Backend &reference;
  Trial &trial;
  bool hasCrashed = false; ///< On the original. Each further try would cost a new process.
};

} // namespace

Trial Judge::tryOut(const Instance &instance, Random *random) const {
  const std::unique_ptr<Model> original = instance.model();
  if (!original || isRandom(*original))
    return {Trial::Invalid};
  std::unique_ptr<Model> rewritten = original->clone();
  const Application application = subject.apply(*rewritten);
  if (application.kind == Application::LeftAlone)
    return {Trial::LeftAlone, application.reason};

  const Loaded before = load(*original, backends, /*isValid=*/[&] { return instance.inferTypes().has_value(); });
  if (application.kind == Application::Faulty) {
    // It may be in any state.
    llvm::BuryPointer(std::move(rewritten));
    if (before.refusal)
      return {Trial::Invalid};
    return {Trial::Differs, "", Counterexample{instance, "the rewrite fails: " + application.reason}};
  }
  if (before.refusal)
    return before.asTrial();
  if (!haveSameInputs(*original, *rewritten))
    return {Trial::LeftAlone, "it changes the model's inputs"};
  if (gathersStrings(instance, *rewritten))
    return {Trial::NoKernel, "its Gather loses strings"};
  const Loaded after = load(*rewritten, backends, /*isValid=*/[] { return false; });
  if (after.refusal && after.lacksKernel)
    return after.asTrial();

  Trial trial = {.kind = Trial::Agrees, .tookDeployment = before.isDeployed || after.isDeployed};
  const bool casts =
      llvm::any_of(original->graph().nodes(), isCast) || llvm::any_of(rewritten->graph().nodes(), isCast);
  Comparison comparison(instance, *before.runner, *after.runner, std::move(rewritten), reference(), trial);
  comparison.runOn(instance);
  std::vector<double> numbers = numbersNamedBy(instance);
  llvm::append_range(numbers, named);
  const bool isDynamic = llvm::any_of(instance.leaves, std::mem_fn(&Leaf::isDynamic));
  const size_t numKinds = trial.tookDeployment ? numKindsInDeployment : std::size(kindsOfRuns);
  for (const Numbers kind : ArrayRef(kindsOfRuns).take_front(random ? numKinds : 0)) {
    if (trial.counterexample)
      break;
    const bool changesLengths = isDynamic && (trial.runs.empty() || random->oneIn(2));
    if (!comparison.runOn(withOtherInputs(instance, {kind, numbers, changesLengths, casts}, *random)) &&
        changesLengths)
      comparison.runOn(withOtherInputs(instance, {kind, numbers, false, casts}, *random));
  }
  if (trial.counterexample)
    trial.kind = Trial::Differs;
  else if (trial.runs.empty() || comparison.isUnspecified)
    trial.kind = Trial::Invalid;
  return trial;
}

} // namespace onnxopt::verify
