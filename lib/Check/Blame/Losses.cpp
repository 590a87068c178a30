#include "Check/Blame/Losses.h"

#include "Check/Running/SideBySide.h"

#include <cmath>

namespace onnxopt {
namespace {

constexpr size_t numListed = 5, maxSamples = 4;
constexpr double cleanSnr = 140; // What float32 itself reaches.
/// The errors of the noisiest layers are kept, in temporary files.
constexpr size_t maxLayers = 400;
constexpr uint64_t maxErrorBytes = uint64_t(1) << 30;
/// The runs that the search may take.
constexpr double leastRuns = 24, mostRuns = 512, workOfAllRuns = 2 * affordableWork;
/// What it costs, in multiply-adds, to stop a run at a layer, and to pass one byte of its result there and back.
constexpr double workPerLayer = 5e6, workPerByte = 50;

double powerOf(double snr) { return std::pow(10, -snr / 10); }

/// A name that selects the node; empty if it has none.
std::string selectorOf(const Node &node) {
  if (!node.name().empty() || !node.result())
    return node.name().str();
  return (node.result()->origin().empty() ? node.result()->name() : node.result()->origin()).str();
}

/// A rewritten region. It is named after its Conv or MatMul if it has one, and else after its last node.
struct Layer {
  Verdict::Loss loss;
  uint64_t bytes = 0;
  bool isKept = false;
  /// Whether it only hands on rounded elements, which its readers would otherwise round just the same.
  bool handsOn = false;
  /// On the sample at hand, and on exact inputs.
  Tensor error = {};
  double errorPower = 0;
  double effect = 0; ///< Summed over the samples.
};

/// Layers whose errors are added together, and how far that moves the outputs.
struct Group {
  ArrayRef<size_t> layers;
  double effect;
};

class LossSearch {
public:
  LossSearch(Checker &checker, const Model &before, const Model &after)
      : checker(checker), before(before), after(after), oldShapes(before), newShapes(after),
        regions({before, oldShapes}, {after, newShapes}) {
    for (const Regions::End &end : regions.ends()) {
      const auto nodes = regions.nodesBehind(*end.before);
      const auto *linear =
          llvm::find_if(nodes, [](const Node *node) { return ops::is(*node, ops::Kind::LinearLayer); });
      const Node &node = linear == nodes.end() ? *nodes.front() : **linear;
      layers.push_back({{node.describe(), selectorOf(node), cleanSnr}});
      layers.back().handsOn = llvm::all_of(nodes, [](const Node *each) {
        const ops::Row *row = ops::rowOf(*each);
        return row && (row->rearranges() || row->integerForm == ops::IntegerForm::SharesScale);
      });
    }
  }

  std::vector<Verdict::Loss> run(size_t worstRun) {
    if (layers.empty() || llvm::errorToBool(SideBySide::create(checker.backends, {before, oldShapes},
                                                               {after, newShapes}, regions, false)
                                                .moveInto(both)))
      return {};
    const size_t numRuns = checker.reference->numRuns();
    for (size_t sample = 0; sample < std::min(numRuns, maxSamples); ++sample) {
      const auto run = llvm::expectedToOptional(checker.reference->run((worstRun + sample) % numRuns));
      if (!run || llvm::errorToBool(checker.reference->feedFor(before, *run).moveInto(oldFeed)) ||
          llvm::errorToBool(checker.reference->feedFor(after, *run).moveInto(newFeed)))
        break;
      if (sample == 0) {
        measureNoise();
        double work = run->work;
        for (const Layer &layer : layers)
          work += workPerLayer + workPerByte * static_cast<double>(layer.bytes);
        runsLeft = static_cast<int64_t>(std::clamp(workOfAllRuns / work, leastRuns, mostRuns));
      }
      const std::vector<size_t> noisy = measureErrors();
      if (sample != 0 && std::ssize(noisy) > runsLeft)
        break;
      measureEffects(noisy);
    }
    return ranking();
  }

private:
  /// As the noise adds up from layer to layer. It settles whose errors are worth keeping.
  void measureNoise() {
    checker.options.progress("check: measuring the noise of each layer");
    both->compare(oldFeed, newFeed, [&](size_t end, const Tensor &wanted, const Tensor &got) {
      if (const Difference difference = differenceOf(wanted, got, {});
          difference.isComparable && difference.signal > 0) {
        layers[end].loss.snr = std::clamp(difference.snr(), -cleanSnr, cleanSnr);
        layers[end].bytes = wanted.byteSize();
      }
      return false;
    });
    std::vector<double> snrOfOperands(layers.size(), cleanSnr);
    for (auto [end, layer] : llvm::enumerate(layers))
      for (size_t next : regions.followersOf(end).ends)
        snrOfOperands[next] = std::min(snrOfOperands[next], layer.loss.snr);
    auto order = llvm::to_vector(llvm::seq(layers.size()));
    std::ranges::stable_sort(order, std::greater(), [&](size_t end) {
      return powerOf(layers[end].loss.snr) - powerOf(snrOfOperands[end]);
    });
    uint64_t bytes = 0;
    for (auto [rank, end] : llvm::enumerate(order)) {
      Layer &layer = layers[end];
      layer.loss.drop = snrOfOperands[end] - layer.loss.snr;
      layer.isKept =
          layer.bytes != 0 && rank < maxLayers && (rank < numListed || bytes + layer.bytes <= maxErrorBytes);
      bytes += layer.isKept ? layer.bytes : 0;
    }
  }

  /// Returns the layers that make an error, the largest first.
  std::vector<size_t> measureErrors() {
    std::vector<size_t> noisy;
    for (Layer &layer : layers)
      layer.error = {};
    const auto outcome = both->compare(oldFeed, newFeed, [&](size_t end, const Tensor &wanted, const Tensor &got) {
      const Difference difference = layers[end].isKept ? differenceOf(wanted, got, {}) : Difference();
      if (difference.isComparable && difference.noise > 0 && difference.signal > 0) {
        layers[end].error = addMultiple(got, -1, wanted, wanted.elementType());
        layers[end].errorPower = powerOf(std::max(difference.snr(), -cleanSnr));
        noisy.push_back(end);
      }
      return true;
    });
    exact = outcome.first.outputs;
    std::ranges::stable_sort(noisy, std::greater(), [&](size_t end) { return layers[end].errorPower; });
    return outcome.hasRun() ? noisy : std::vector<size_t>();
  }

  /// The power of the noise in the outputs, as a share of their own. Caches count only if there is nothing else.
  double effectOf(ArrayRef<size_t> group) {
    checker.options.progress("check: ranking the layers; at most " + Twine(runsLeft--) + " runs to go");
    const RunOutcome outcome = both->disturb(oldFeed, [&](size_t end, const Tensor &value) {
      const bool isDisturbed = llvm::is_contained(group, end) && layers[end].error.dims() == value.dims();
      return isDisturbed ? addMultiple(value, 1, layers[end].error, value.elementType()) : Tensor();
    });
    const ArrayRef<Value *> outputs = before.graph().outputs();
    const bool hasOnlyCaches = llvm::all_of(outputs, [](Value *output) { return isCacheOutput(output->name()); });
    double effect = 0;
    for (auto [index, output, wanted, got] :
         llvm::enumerate(outputs.take_front(outcome.outputs.size()),
                         ArrayRef(exact).take_front(outcome.outputs.size()), outcome.outputs)) {
      if ((isCacheOutput(output->name()) && !hasOnlyCaches) ||
          checker.reference->isRandom(before.graph().outputOrigin(index)))
        continue;
      const Difference difference = differenceOf(wanted, got, {});
      if (!difference.isComparable)
        effect += 1;
      else
        effect += difference.signal > 0 ? powerOf(std::max(difference.snr(), -cleanSnr))
                                        : 1 - difference.top1().value_or(1);
    }
    return effect;
  }

  /// Tries each layer alone if it can. Otherwise it halves the group that does the most harm, again and again.
  void measureEffects(ArrayRef<size_t> noisy) {
    std::vector<Group> groups;
    const size_t numGroups = std::ssize(noisy) <= runsLeft ? noisy.size() : runsLeft / 3;
    for (size_t index = 0; index < numGroups; ++index) {
      const size_t start = noisy.size() * index / numGroups, end = noisy.size() * (index + 1) / numGroups;
      groups.push_back({noisy.slice(start, end - start), effectOf(noisy.slice(start, end - start))});
    }
    while (runsLeft >= 2) {
      std::ranges::stable_sort(groups, std::greater(), &Group::effect);
      const auto worst = llvm::find_if(groups, [](const Group &group) { return group.layers.size() > 1; });
      if (worst == groups.end() || static_cast<size_t>(worst - groups.begin()) >= numListed)
        break;
      const ArrayRef<size_t> first = worst->layers.take_front(worst->layers.size() / 2),
                             second = worst->layers.drop_front(first.size());
      *worst = {first, effectOf(first)};
      groups.push_back({second, effectOf(second)});
    }
    for (const Group &group : groups) {
      double power = 0;
      for (size_t end : group.layers)
        power += layers[end].errorPower;
      for (size_t end : group.layers)
        layers[end].effect += group.effect * layers[end].errorPower / power;
    }
  }

  void chargeReaders() {
    for (auto [end, layer] : llvm::enumerate(layers)) {
      const SmallVector<size_t> readers = layer.handsOn ? regions.followersOf(end).ends : SmallVector<size_t>();
      for (size_t reader : readers)
        layers[reader].effect += layer.effect / static_cast<double>(readers.size());
      if (!readers.empty())
        layer.effect = 0;
    }
  }

  std::vector<Verdict::Loss> ranking() {
    chargeReaders();
    double total = 0;
    for (const Layer &layer : layers)
      total += layer.effect;
    std::ranges::stable_sort(layers, std::greater(), &Layer::effect);
    std::vector<Verdict::Loss> losses;
    for (const Layer &layer : layers) {
      if (layer.effect == 0 || losses.size() == numListed)
        break;
      if (llvm::none_of(losses, [&](const Verdict::Loss &loss) {
            return loss.node == layer.loss.node && loss.name == layer.loss.name;
          }))
        losses.emplace_back(layer.loss).share = layer.effect / total;
    }
    return losses;
  }

  Checker &checker;
  const Model &before, &after;
  ShapeAnalysis oldShapes, newShapes;
  Regions regions;
  std::vector<Layer> layers; ///< One for each end.
  std::unique_ptr<SideBySide> both;
  Feed oldFeed, newFeed;
  runtime::Outputs exact;
  int64_t runsLeft = 0;
};

} // namespace

std::vector<Verdict::Loss> largestLosses(Checker &checker, const Model &before, const Model &after,
                                         size_t worstRun) {
  return LossSearch(checker, before, after).run(worstRun);
}

} // namespace onnxopt
