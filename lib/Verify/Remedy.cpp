#include "Verify/Remedy.h"

#include "Analysis/ShapeAnalysis.h"
#include "Rules/Matcher.h"
#include "Rules/Reading.h"
#include "Settings/Yaml.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include <deque>

namespace onnxopt::verify {
namespace {

constexpr size_t maxConditions = 6;
constexpr int maxRounds = 5;
constexpr int64_t instancesPerRound = 400;

/// An instance with the rule's match in it.
struct Example {
  Example(const Instance &instance, const Rule &rule) : model(instance.model()), shapes(*model) {
    Refusal ignored;
    for (Node &node : model->graph().nodes())
      if (!match)
        match = findMatch(rule, node, shapes, ignored);
  }

  std::unique_ptr<Model> model;
  ShapeAnalysis shapes;
  std::optional<Match> match;
};

struct Candidate {
  std::string subject, test;
  std::vector<Condition> conditions;
};

bool hasFloats(const Instance &instance) {
  return llvm::any_of(instance.leaves,
                      [](const Leaf &leaf) { return leaf.tensor.elementType() == ElementType::Float; });
}

std::string yamlOf(StringRef word) { return toYaml(Setting::scalar(word)); }

/// Empty for what is long, or no numbers or words.
std::string yamlOf(const Tensor &tensor) {
  constexpr int64_t maxElements = 6;
  if (!tensor || !tensor.isNumeric() || tensor.numElements() > maxElements)
    return "";
  const std::string list =
      llvm::join(llvm::map_range(tensor.reals(), [](double number) { return spellNumber(number, 7); }), ", ");
  return tensor.numElements() == 1 ? list : "[" + list + "]";
}

std::string yamlOf(const Attribute &attribute) {
  if (attribute.strings().size() == 1)
    return yamlOf(attribute.strings().front());
  SmallVector<double> numbers(attribute.floats());
  llvm::append_range(numbers, attribute.ints());
  return yamlOf(Tensor::ofReals(ElementType::Double, std::ssize(numbers), numbers));
}

/// Those in which one of the rule's operators has changed by more than its schema shows.
std::set<int64_t> opsetsThatChange(const Rule &rule) {
  std::set<int64_t> opsets;
  for (const Model *side : {rule.match.get(), rule.replace.get()})
    for (const Node &node : side->graph().nodes())
      if (const ops::Row *row = ops::findStandardRow(node.domain(), node.opType()))
        for (const ops::Version &version : row->versions)
          if (version.change != ops::Change::None)
            opsets.insert(version.opset);
  return opsets;
}

class Chooser {
public:
  explicit Chooser(const Rule &rule) : rule(rule), values(valuesByName(rule.match->graph())) {}

  void add(const Instance &instance, bool isWrong) {
    std::deque<Example> &examples = isWrong ? wrong : right;
    if (!examples.emplace_back(instance, rule).match)
      examples.pop_back();
  }

  /// Each step takes the condition that gains the most information, as rule learners do. The first one excludes the
  /// first counterexample.
  std::vector<Candidate> choose() {
    const std::vector<Candidate> candidates = allCandidates();
    std::vector<std::pair<llvm::BitVector, llvm::BitVector>> kept;
    kept.reserve(candidates.size());
    for (const Candidate &candidate : candidates)
      kept.emplace_back(meeting(candidate, right), meeting(candidate, wrong));
    auto keptBy = [&](ArrayRef<size_t> indices) {
      auto all = std::pair(llvm::BitVector(right.size(), true), llvm::BitVector(wrong.size(), true));
      for (const size_t index : indices) {
        all.first &= kept[index].first;
        all.second &= kept[index].second;
      }
      return all;
    };
    auto purityOf = [](const auto &both) {
      return both.first.count() / static_cast<double>(both.first.count() + both.second.count());
    };
    std::vector<size_t> chosen;
    while (chosen.size() < maxConditions && keptBy(chosen).second.any()) {
      const double purity = purityOf(keptBy(chosen));
      double bestGain = 0;
      std::optional<size_t> best;
      for (const size_t index : llvm::seq(candidates.size())) {
        chosen.push_back(index);
        const auto both = keptBy(chosen);
        chosen.pop_back();
        const double gain =
            both.first.none() || both.second.test(0) ? 0 : both.first.count() * std::log(purityOf(both) / purity);
        if (gain > bestGain)
          std::tie(bestGain, best) = std::pair(gain, index);
      }
      if (!best)
        break;
      chosen.push_back(*best);
    }
    // A later condition may have made an earlier one needless.
    for (const size_t index : std::vector(chosen)) {
      std::vector<size_t> others = chosen;
      std::erase(others, index);
      if (keptBy(others).second.none())
        chosen = others;
    }
    const auto picked = llvm::map_range(chosen, [&](size_t index) { return candidates[index]; });
    return {picked.begin(), picked.end()};
  }

private:
  static llvm::BitVector meeting(const Candidate &candidate, std::deque<Example> &examples) {
    llvm::BitVector meets;
    for (Example &example : examples)
      meets.push_back(example.match && !checkConditions(candidate.conditions, *example.match, example.shapes));
    return meets;
  }

  /// Tests of the numbers in a constant or an attribute. `seen` has the values that it had where the rule agreed.
  std::vector<std::string> testsOfElements(const std::map<std::string, int> &seen,
                                           const Value *subject = nullptr) const {
    std::vector<std::string> tests = {"not: 0",     "above: 0",   "at-least: 0", "below: 0",
                                      "at-most: 0", "at-most: 1", "at-least: 1"};
    for (const auto &[name, other] : values)
      if (other != subject)
        tests.push_back("last-axis-of: " + yamlOf(name));
    for (const auto &[value, count] : seen)
      if (!value.empty() && count > 1)
        tests.push_back("value: " + value);
    return tests;
  }

  std::vector<std::string> testsOf(const Value &value) {
    std::vector<std::string> tests = {"type: [float16, float, double]",
                                      "type: [int8, int16, int32, int64]",
                                      "type: [float16, float, double, int8, int16, int32, int64]",
                                      "type: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]",
                                      "type: [float, double]",
                                      "broadcast: false"};
    for (const StringRef key : {"same-shape-as: ", "same-type-as: "})
      for (const auto &[name, other] : values)
        if (other != &value)
          tests.push_back(key.str() + yamlOf(name));
    std::map<std::string, int> seen;
    llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> traits;
    for (Example &example : right) {
      const Value *matched = example.match ? example.match->values.lookup(&value) : nullptr;
      ++seen[yamlOf(constantOf(matched))];
      traits.insert("rank: " + std::to_string(example.shapes.rankOf(matched)));
      traits.insert("type: " + nameOf(example.shapes.elementTypeOf(matched)).str());
    }
    traits.remove("rank: -1");
    // The runtime computes it in float32, and so hides what goes wrong in it.
    traits.remove("type: float16");
    // A Constant of the rule has its numbers already.
    if (!value.producer())
      llvm::append_range(tests, testsOfElements(seen, &value));
    llvm::append_range(tests, traits);
    tests.emplace_back("one-use: true");
    return tests;
  }

  std::vector<Candidate> allCandidates() {
    std::vector<Candidate> candidates;
    auto offer = [&](const std::string &subject, ArrayRef<std::string> tests) {
      for (const std::string &test : tests) {
        const auto where = llvm::expectedToOptional(parseYaml("{" + yamlOf(subject) + ": {" + test + "}}", ""));
        if (auto conditions =
                where ? llvm::expectedToOptional(readConditions(*where, rule.match->graph())) : std::nullopt)
          candidates.push_back({subject, test, std::move(*conditions)});
      }
    };
    std::map<StringRef, std::map<std::string, int>> attributes;
    for (const Example &example : right) {
      for (const auto &[name, attribute] : example.match.value_or(Match()).attributes)
        ++attributes[name][attribute ? yamlOf(*attribute) : ""];
    }
    // Of two that do as well, the earlier is taken: a leaf before an inner value.
    for (const bool isLeaf : {true, false})
      for (const auto &[name, value] : values)
        if (isLeaf == !value->producer())
          offer(name, testsOf(*value));
    for (const auto &[name, seen] : attributes)
      offer("@" + name.str(), testsOfElements(seen));
    // Only these opsets can make a difference. In others it would be the runtime's kernels that do.
    for (const int64_t opset : opsetsThatChange(rule))
      offer("opset", {"at-least: " + std::to_string(opset), "at-most: " + std::to_string(opset - 1)});
    return candidates;
  }

  const Rule &rule;
  const ValuesByName values;
  std::deque<Example> right, wrong;
};

std::string yamlOf(ArrayRef<Candidate> candidates) {
  std::map<std::string, std::vector<std::string>> bySubject;
  for (const Candidate &candidate : candidates)
    bySubject[candidate.subject].push_back(candidate.test);
  auto spell = [](const auto &entry) { return yamlOf(entry.first) + ": {" + llvm::join(entry.second, ", ") + "}"; };
  return "{" + llvm::join(llvm::map_range(bySubject, spell), ", ") + "}";
}

/// `isOfUse` tells the instances that the rule should go on applying to.
Remedy remedyThatKeeps(function_ref<bool(const Instance &)> isOfUse, const Rule &rule,
                       const Instance &counterexample, const Registry &registry, const runtime::Backends &backends,
                       SearchOptions options) {
  Chooser chooser(rule);
  chooser.add(counterexample, /*isWrong=*/true);
  std::vector<Candidate> chosen;
  Remedy partial;
  double firstShare = 0;
  const int64_t numToConfirm =
      std::exchange(options.numInstances, std::min(options.numInstances, instancesPerRound));
  options.numCounterexamples = options.numInstances / 4 + 1;
  for (int round = 0; round < maxRounds; ++round, ++options.seed) {
    Rule amended = rule;
    for (const Candidate &candidate : chosen)
      llvm::append_range(amended.conditions, candidate.conditions);
    const Subject subject = Subject::ofRule(amended, registry, backends);
    Findings findings = search(subject, {}, backends, options);
    if (!chosen.empty() && findings.counterexamples.empty()) {
      findings = search(subject, {}, backends, {numToConfirm, options.numCounterexamples, ++options.seed});
      if (findings.counterexamples.empty() && llvm::any_of(findings.agreeing, isOfUse))
        return {yamlOf(chosen), findings.coverage.numInstances};
    }
    const auto numWrong = static_cast<double>(findings.counterexamples.size());
    const double share = numWrong / (numWrong + static_cast<double>(llvm::count_if(findings.agreeing, isOfUse)));
    firstShare = round == 0 ? share : firstShare;
    // Some conditions always fit the instances that were lucky. Those do no better on new ones.
    if (round != 0 && !(share < firstShare / 2))
      break;
    if (round != 0 && share < firstShare / 8)
      partial = {yamlOf(chosen)};
    for (const Counterexample &each : findings.counterexamples)
      chooser.add(each.instance, /*isWrong=*/true);
    for (const Instance &each : llvm::make_filter_range(findings.agreeing, isOfUse))
      chooser.add(each, /*isWrong=*/false);
    chosen = chooser.choose();
    if (chosen.empty())
      break;
  }
  return partial;
}

} // namespace

Remedy findRemedy(const Rule &rule, const Instance &counterexample, const Registry &registry,
                  const runtime::Backends &backends, const SearchOptions &options) {
  // A rule that is left only with constants or with empty tensors is of no use, and most are meant for floats.
  auto hasData = [](const Instance &instance) { return instance.hasData(); };
  auto hasFloatData = [](const Instance &instance) { return instance.hasData() && hasFloats(instance); };
  Remedy forFloats = remedyThatKeeps(hasFloatData, rule, counterexample, registry, backends, options);
  if (forFloats.numAgreeing != 0)
    return forFloats;
  const Remedy forAny = remedyThatKeeps(hasData, rule, counterexample, registry, backends, options);
  return forAny.numAgreeing != 0 || forFloats.conditions.empty() ? forAny : forFloats;
}

} // namespace onnxopt::verify
