#include "Verify/Search.h"

#include "Support/Interruption.h"
#include "Verify/Generation/Generator.h"
#include "Verify/Generation/Mutator.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt::verify {
namespace {

/// Most attempts end before a model is run, as invalid or as no match.
constexpr int64_t attemptsPerInstance = 12, attemptsForFirst = 12000;
/// An instance in a runner of the user's counts as so many.
constexpr int64_t weightOfDeployment = 40;
/// So many elements count as one more instance, or one more attempt.
constexpr int64_t elementsPerWeight = 1500;
constexpr int64_t smallEnough = 6000;

/// A rule's number matches a constant of any rank. The axes that such a one adds have the rewrite undone, unless no
/// rank is known, and then they matter only for a scalar. That is not worth a condition on each number of each
/// rule.
void showRanksBesideNumbers(Instance &instance) {
  const std::set<std::string> structural = instance.structuralValues();
  auto mayAddAxes = [&](const Leaf &leaf) {
    return leaf.isConstant && leaf.tensor.numElements() == 1 && leaf.tensor.rank() != 0 &&
           !structural.contains(leaf.name);
  };
  if (llvm::any_of(instance.leaves, mayAddAxes))
    for (Leaf &leaf : instance.leaves)
      leaf.hidesRank = false;
}

class Search {
public:
  Search(const Subject &subject, const runtime::Backends &backends, const SearchOptions &options)
      : subject(subject), options(options), judge(subject, backends), random(options.seed) {
    if (subject.rule)
      judge.named = numbersNamedBy(*subject.rule);
  }

  Findings run(ArrayRef<Instance> cases) {
    for (const Instance &each : cases)
      if (!isDone())
        addCase(each);
    for (int64_t attempt = 0; !isDone() && (subject.rule || !firing.empty()); ++attempt) {
      if (attempt >
          (firing.empty() ? 0 : attemptsPerInstance * options.numInstances) + (subject.rule ? attemptsForFirst : 0))
        break;
      allowInterruption();
      std::optional<Instance> instance = next();
      if (!instance)
        continue;
      const int64_t size = instance->numElements();
      if (size > std::min(largestWanted, maxElementsOfLeaf))
        continue;
      attempt += size / elementsPerWeight;
      if (subject.rule)
        showRanksBesideNumbers(*instance);
      if (tryOut(*instance, size) < Trial::Agrees)
        continue;
      firing.push_back(*instance);
      largestWanted = std::min(largestWanted, std::max(4 * size, smallEnough));
    }
    return std::move(findings);
  }

private:
  bool isDone() const {
    return weight >= options.numInstances || std::ssize(findings.counterexamples) >= options.numCounterexamples;
  }

  /// A case that the rewrite declines is worth mutating too, as it lies next to a guard.
  void addCase(const Instance &given) {
    constexpr int triesForLengths = 4;
    // The zeros that its inputs have by now would make dull constants.
    Instance instance = given;
    for (Leaf &leaf : instance.leaves)
      if (!leaf.isConstant && isReal(leaf.tensor.elementType()) && leaf.tensor.splat() == 0)
        leaf.tensor = drawTensor(leaf.tensor.elementType(), leaf.tensor.dims(), Numbers::Ordinary, {}, random);
    for (int tries = 0; tries < triesForLengths; ++tries) {
      const Trial trial = judge.tryOut(instance, &random);
      record(instance, instance.numElements(), trial);
      if (trial.kind == Trial::LeftAlone && !trial.reason.empty())
        declined.push_back(instance);
      // Mutations start from lengths at which the model runs.
      for (const auto &[name, tensor] : trial.runs.empty() ? Feed() : trial.runs.front())
        instance.findLeaf(name)->tensor = tensor;
      if (trial.kind >= Trial::NoKernel)
        firing.push_back(instance);
      numCases = firing.size();
      if (trial.kind != Trial::Invalid)
        return;
    }
  }

  std::optional<Instance> next() {
    if (subject.rule && (firing.empty() || !random.oneIn(3)))
      return generate(*subject.rule, firing.empty() || random.oneIn(3) ? nullptr : &random.among(firing), random);
    Instance instance =
        random.among(numCases != 0 && random.oneIn(3) ? ArrayRef(firing).take_front(numCases) : ArrayRef(firing));
    if (!declined.empty() && random.oneIn(6))
      instance = random.among(declined);
    for (int64_t count = random.among({1, 1, 2, 3}); count != 0; --count)
      mutate(instance, /*keepsOperators=*/subject.rule != nullptr, random);
    return instance;
  }

  Trial::Kind tryOut(const Instance &instance, int64_t size) {
    if (!tried.insert(instance.text()).second)
      return Trial::LeftAlone;
    const Trial trial = judge.tryOut(instance, &random);
    record(instance, size, trial);
    return trial.kind;
  }

  void record(const Instance &instance, int64_t size, const Trial &trial) {
    findings.coverage.add(instance, trial);
    // A runner takes as long to refuse a model.
    weight += trial.tookDeployment ? weightOfDeployment : 0;
    if (trial.kind < Trial::Agrees)
      return;
    weight += 1 + size / elementsPerWeight;
    if (trial.counterexample)
      findings.counterexamples.push_back(*trial.counterexample);
    else
      findings.agreeing.push_back(instance);
    findings.excused.insert(trial.excused.begin(), trial.excused.end());
  }

  const Subject &subject;
  const SearchOptions &options;
  Judge judge;
  Random random;
  Findings findings;
  /// The first `numCases` are the given ones.
  std::vector<Instance> firing, declined;
  size_t numCases = 0;
  llvm::StringSet<> tried;
  int64_t weight = 0;
  /// Large instances are slow, and are tried only while the rewrite has applied to no far smaller one.
  int64_t largestWanted = INT64_MAX;
};

} // namespace

Findings search(const Subject &subject, ArrayRef<Instance> cases, const runtime::Backends &backends,
                const SearchOptions &options) {
  return Search(subject, backends, options).run(cases);
}

} // namespace onnxopt::verify
