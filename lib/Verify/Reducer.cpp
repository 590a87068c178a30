#include "Verify/Reducer.h"

#include "Verify/Generation/Mutator.h"
#include "Verify/Judging/Rounding.h"

namespace onnxopt::verify {
namespace {

/// A large instance counts as several trials.
constexpr int64_t maxTrials = 1500, elementsPerTrial = 4000;
/// Of a larger tensor, the elements are made plain only all at once.
constexpr int64_t maxElementsOneByOne = 24;
constexpr int64_t usualOpset = 18;

/// From the plainest on.
std::array<double, 4> plainerThan(double number) {
  const double unit =
      number == 0 || !std::isfinite(number) ? 1 : std::pow(10, std::floor(std::log10(std::abs(number))));
  return {1, 0, std::round(number), std::round(number / unit) * unit};
}

class Reducer {
public:
  Reducer(Counterexample start, const Judge &judge) : best(std::move(start)), judge(judge) {}

  Counterexample run() {
    for (std::string before; std::exchange(before, best.instance.text(true)) != best.instance.text(true);) {
      dropOutputs();
      cutOperations();
      dropAttributes();
      makeUsual();
      shortenAxes();
      simplifyElements();
    }
    return best;
  }

private:
  /// Keeps the change if the instance is still a counterexample.
  bool attempt(function_ref<void(Instance &)> change) {
    Instance changed = best.instance;
    change(changed);
    changed.prune();
    if (trialsLeft < 0 || changed.outputs.empty() || changed.text(true) == best.instance.text(true))
      return false;
    trialsLeft -= 1 + changed.numElements() / elementsPerTrial;
    std::optional<Counterexample> found = judge.tryOut(changed).counterexample;
    if (!found || (best.isOfElements && !found->isOfElements))
      return false;
    best = std::move(*found);
    return true;
  }

  /// `change` gets each index, from the last on, that the list still has by then.
  template <typename T>
  void attemptEach(std::vector<T> Instance::*list, function_ref<void(Instance &, size_t)> change) {
    for (const size_t index : llvm::reverse(llvm::seq((best.instance.*list).size())))
      if (index < (best.instance.*list).size())
        attempt([&](Instance &instance) { change(instance, index); });
  }

  void dropOutputs() {
    attemptEach(&Instance::outputs, [](Instance &instance, size_t index) {
      instance.outputs.erase(instance.outputs.begin() + static_cast<ptrdiff_t>(index));
    });
    attemptEach(&Instance::operations, [](Instance &instance, size_t index) {
      instance.outputs = {instance.operations[index].results.front()};
    });
  }

  /// What an operation has given becomes an input.
  void cutOperations() {
    const Instance whole = best.instance;
    const RecordedRun run(whole, judge.reference());
    attemptEach(&Instance::operations, [&](Instance &instance, size_t index) {
      const std::vector<std::string> results = instance.operations[index].results;
      if (results.size() != 1 || !run.valueOf(results.front()) ||
          llvm::is_contained(instance.outputs, results.front()))
        return;
      instance.leaves.push_back({results.front(), run.valueOf(results.front())});
      instance.operations.erase(instance.operations.begin() + static_cast<ptrdiff_t>(index));
    });
  }

  void dropAttributes() {
    for (const Operation &operation : Instance(best.instance).operations)
      for (const Attribute &attribute : operation.attributes)
        attempt([&](Instance &instance) {
          for (Operation &each : instance.operations)
            if (each.results == operation.results)
              each.setAttribute(attribute.name(), std::nullopt);
        });
  }

  /// So that what is unusual in the end is what matters.
  void makeUsual() {
    attempt([](Instance &instance) { instance.opset = instance.opset == 0 ? 0 : usualOpset; });
    for (const ElementType usual : {ElementType::Int32, ElementType::Float})
      attemptEach(&Instance::leaves, [&](Instance &instance, size_t index) {
        if (const ElementType type = instance.leaves[index].tensor.elementType();
            usual == ElementType::Float || isInteger(type))
          retype(instance, type, usual);
      });
    auto makeStatic = [](Leaf &leaf) { leaf = {leaf.name, leaf.tensor, leaf.isConstant}; };
    attempt([&](Instance &instance) { llvm::for_each(instance.leaves, makeStatic); });
    attemptEach(&Instance::leaves, [&](Instance &instance, size_t index) { makeStatic(instance.leaves[index]); });
    attemptEach(&Instance::leaves, [](Instance &instance, size_t index) {
      Leaf &leaf = instance.leaves[index];
      leaf = {leaf.name, leaf.tensor, leaf.isConstant && instance.structuralValues().contains(leaf.name),
              leaf.isConstant ? std::vector<std::string>(leaf.tensor.rank()) : leaf.dimNames,
              leaf.hidesRank && !leaf.isConstant};
    });
  }

  /// Keeps `length` elements from `start` on, along the axis that is `back` from the last. No length drops the
  /// axis.
  static void cut(Leaf &leaf, int64_t back, int64_t start, std::optional<int64_t> length) {
    const int64_t axis = leaf.tensor.rank() - 1 - back;
    if (axis < 0)
      return;
    Integers dims(leaf.tensor.dims()), starts(dims.size(), 0);
    starts[axis] = start;
    dims[axis] = dims[axis] == 0 ? length.value_or(1) : std::min(dims[axis], length.value_or(1));
    leaf.tensor = resized(leaf.tensor, dims, starts);
    if (length)
      return;
    dims.erase(dims.begin() + axis);
    leaf.dimNames.erase(leaf.dimNames.begin() + axis);
    leaf.tensor = leaf.tensor.reshaped(dims);
  }

  /// In all leaves together where `only` is null, since they may have to broadcast.
  void shortenAxis(int64_t back, const std::string *only) {
    constexpr int64_t maxStarts = 8;
    const std::set<std::string> structural = best.instance.structuralValues();
    auto isMeant = [&](const Leaf &leaf) { return only ? leaf.name == *only : !structural.contains(leaf.name); };
    int64_t longest = -1;
    for (const Leaf &leaf : llvm::make_filter_range(best.instance.leaves, isMeant))
      longest =
          std::max(longest, back < leaf.tensor.rank() ? leaf.tensor.dims()[leaf.tensor.rank() - 1 - back] : -1);
    for (const std::optional<int64_t> length : {std::optional<int64_t>(), {1}, {2}, {longest / 2}})
      for (int64_t start = 0; start < std::clamp<int64_t>(longest, longest < 0 ? 0 : 1, maxStarts) && length != 0;
           ++start)
        if (attempt([&](Instance &instance) {
              for (Leaf &leaf : llvm::make_filter_range(instance.leaves, isMeant))
                cut(leaf, back, start, length);
            }))
          return;
  }

  void shortenAxes() {
    constexpr int64_t maxRank = 8;
    for (const int64_t back : llvm::reverse(llvm::seq(maxRank)))
      shortenAxis(back, nullptr);
    for (const Leaf &leaf : Instance(best.instance).leaves)
      for (const int64_t back : llvm::reverse(llvm::seq(leaf.tensor.rank())))
        shortenAxis(back, &leaf.name);
  }

  /// Of the elements from `first` to before `last`.
  void simplify(const std::string &name, int64_t first, int64_t last) {
    for (const size_t plainness : llvm::seq(plainerThan(0).size())) {
      const Tensor tensor = best.instance.findLeaf(name)->tensor;
      std::vector<double> numbers = numbersOf(tensor);
      for (const int64_t index : llvm::seq(first, last))
        numbers[index] = plainerThan(numbers[index]).at(plainness);
      const Tensor plainer = tensorOf(tensor.elementType(), tensor.dims(), numbers);
      if (plainer.equals(tensor) || attempt([&](Instance &instance) { instance.findLeaf(name)->tensor = plainer; }))
        return;
    }
  }

  void simplifyElements() {
    for (const Leaf &leaf : Instance(best.instance).leaves) {
      const int64_t count = leaf.tensor.numElements();
      if (!best.instance.findLeaf(leaf.name))
        continue;
      simplify(leaf.name, 0, count);
      for (int64_t index = 0; index < count && count <= maxElementsOneByOne && count > 1; ++index)
        simplify(leaf.name, index, index + 1);
    }
  }

  Counterexample best;
  const Judge &judge;
  int64_t trialsLeft = maxTrials;
};

} // namespace

Counterexample reduce(ArrayRef<Counterexample> counterexamples, const Judge &judge) {
  // Wrong numbers say more than a failure on a scalar or on an empty tensor.
  Counterexample counterexample = std::ranges::min(counterexamples, {}, [](const Counterexample &each) {
    return std::tuple(!each.isOfElements, !each.instance.hasData(), each.instance.text(true).size());
  });
  counterexample.instance.prune();
  return Reducer(std::move(counterexample), judge).run();
}

} // namespace onnxopt::verify
