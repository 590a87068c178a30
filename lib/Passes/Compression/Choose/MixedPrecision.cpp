#include "Compression/Choose/MixedPrecision.h"

#include "Compression/Choose/Blocks.h"

#include <llvm/ADT/SetVector.h>

#include <cmath>
#include <set>

namespace onnxopt::compression {
namespace {

/// The noise that all activations together may add to an output, as a share of its power. That is 20 dB.
constexpr double tolerableNoise = 0.01;
/// A block gets an explicit scale if it adds more noise than this, and the scale leaves at most half of that.
constexpr double leastNoiseForScale = 5e-4, leastGainOfScale = 2;
/// A block gets more bits if it adds so much noise for each share of the layers' work that then leaves 8 bits. The
/// conversions around it count as some work too.
constexpr double noisePerWork = 0.1, workOfConversions = 0.01;
/// A layer with fewer inputs to each channel is bound by memory, and hardly faster in 8 bits.
constexpr int64_t leastInputsThatGain = 8;
/// All runs together take about so many multiply-adds. That sets how many samples and blocks are tried.
constexpr double workOfBlockRuns = 1e12;
constexpr double leastSamples = 2, mostSamplesForBlocks = 8, leastBlocks = 16, mostBlocks = 128;

bool gainsBy8Bits(Node *node) {
  const auto layer = ops::ConstantLayer::match(*node);
  return layer && layer->inputChannels() / layer->groups >= leastInputsThatGain;
}

class Mixer {
public:
  Mixer(const MixingRequest &request, PassContext &context)
      : request(request), settings(request.placement.settings), context(context),
        placed(placeQuantizers(request.placement, context)) {
    for (const IntegerNode &each : placed) {
      byNode[each.node] = &each;
      for (const Value *result : each.results)
        byResult[result] = &each;
    }
  }

  Expected<Mixture> run() {
    // float8 holds loud and quiet channels alike.
    const bool mayAddScales = request.mayAddScales && !settings.coding.isFloat8();
    if (request.evensOut)
      links = findLinks(request.placement, context);
    std::erase_if(links, [&](const Link &link) { return link.isExplicit() && !mayAddScales; });
    if (mayWiden() || llvm::any_of(links, std::mem_fn(&Link::isExplicit)))
      rounded = roundedValuesOf(placed);
    if (Error error = takeSurvey(planSurvey(), request.samples, context))
      return error;
    std::erase_if(links, [&](Link &link) { return !chooseFactors(link, survey, settings.coding); });
    if (Error error = rounded.empty() ? Error::success() : measure())
      return error;
    evenOut();
    return std::move(mixture);
  }

private:
  bool mayWiden() const { return settings.mixesPrecisions && !settings.coding.isWide(); }

  Survey &planSurvey() {
    for (Value *value : rounded)
      survey[value] = {};
    for (const IntegerNode &each : placed)
      if (survey.contains(each.node->operand(0)) && isSmoothed(*each.node))
        survey[each.node->operand(0)] = {.axis = -1};
    for (const Link &link : links)
      for (Value *value : link.values)
        survey[value] = {.axis = 1};
    return survey;
  }

  bool isSmoothed(Node &node) const {
    const auto layer = request.placement.layers.contains(&node) ? ops::LinearLayer::match(node) : std::nullopt;
    return layer && !layer->isConvolution && !layer->transposesData && request.evensOut &&
           !settings.coding.isFloat8() && settings.placement != Placement::EveryNode;
  }

  /// In one sample; 0 for another node than a layer.
  double multiplyAddsOf(Node &node) const {
    const auto layer = request.placement.layers.contains(&node) ? ops::ConstantLayer::match(node) : std::nullopt;
    if (!layer)
      return 0;
    Value *data = layer->data();
    while (!survey.contains(data) && byResult.contains(data))
      data = byResult.at(data)->node->operand(0);
    const int64_t skipped = isOp(node, "Conv") ? productOf(node.intsAttribute("strides")) : 1;
    const auto found = survey.find(data);
    return (found == survey.end() ? 0 : found->second.numElements) /
           static_cast<double>(layer->inputChannels() * skipped) *
           static_cast<double>(layer->weightTensor.numElements());
  }

  double multiplyAdds() const {
    return sumOf(llvm::map_range(placed, [&](const IntegerNode &each) { return multiplyAddsOf(*each.node); }));
  }

  /// Of one sample in the meter, in multiply-adds.
  double workOfRun() const {
    constexpr double workPerElement = 100;
    return multiplyAdds() + workPerElement * sumOf(llvm::map_range(llvm::make_second_range(survey),
                                                                   std::mem_fn(&Extremes::numElements)));
  }

  Error measure() {
    const double affordableRuns = workOfBlockRuns / (workOfRun() + 1);
    const double numLayers = std::clamp<double>(request.placement.layers.size(), 1, mostBlocks);
    const double numSamples = std::clamp(affordableRuns / numLayers, leastSamples, mostSamplesForBlocks);
    blocks = blocksOf(rounded, links, context.model(),
                      static_cast<size_t>(std::clamp(affordableRuns / numSamples, leastBlocks, mostBlocks)));
    samples::Subset few = samples::Subset::spreadOver(request.samples, static_cast<size_t>(numSamples));
    auto meter = NoiseMeter::create({blocks, links, survey, settings.coding}, few, context);
    if (!meter)
      return meter.takeError();
    auto ofAll = meter->noiseOf(llvm::to_vector(llvm::seq(blocks.size())), /*isEvened=*/false);
    if (!ofAll || *ofAll <= (settings.coding.isWide() ? leastNoiseForScale : tolerableNoise))
      return ofAll.takeError();
    auto ofNone = meter->noiseOf({}, /*isEvened=*/false);
    if (ofNone && *ofNone > leastNoiseForScale)
      context.note("the model is random, so nothing shows which activations need more than 8 bits");
    if (!ofNone || *ofNone > leastNoiseForScale)
      return ofNone.takeError();
    std::vector<double> noises(blocks.size());
    for (const size_t index : llvm::seq(blocks.size())) {
      context.progress("trying each activation", static_cast<double>(index) / static_cast<double>(blocks.size()));
      if (!mayWiden() && blocks[index].explicitLinks.empty())
        continue;
      if (Error error = leastNoiseOf(index, *meter).moveInto(noises[index]))
        return error;
    }
    if (mayWiden())
      widenNoisiest(noises);
    return Error::success();
  }

  /// Takes the block's explicit scales if they gain enough.
  Expected<double> leastNoiseOf(size_t index, NoiseMeter &meter) {
    auto plain = meter.noiseOf(index, /*isEvened=*/false);
    if (!plain || *plain < leastNoiseForScale || blocks[index].explicitLinks.empty())
      return plain;
    auto evened = meter.noiseOf(index, /*isEvened=*/true);
    if (!evened)
      return evened;
    if (*evened * leastGainOfScale > *plain)
      return plain;
    insertAll(explicitLinks, blocks[index].explicitLinks);
    return evened;
  }

  /// The noises of the blocks about add up.
  void widenNoisiest(ArrayRef<double> noises) {
    auto order = llvm::to_vector(llvm::seq(blocks.size()));
    std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return noises[index]; });
    const double allWork = multiplyAdds() + 1;
    double total = sumOf(noises);
    std::set<size_t> widened;
    for (const size_t index : order) {
      const SmallVector<Node *> nodes = narrowNodesAround(blocks[index]);
      double work = workOfConversions;
      for (Node *node : llvm::make_filter_range(nodes, gainsBy8Bits))
        work += multiplyAddsOf(*node) / allWork;
      if (total <= tolerableNoise || noises[index] < std::min(noisePerWork * work, tolerableNoise))
        continue;
      total -= noises[index];
      widened.insert(index);
      insertAll(mixture.wideNodes, nodes);
    }
    for (const size_t index : widened) {
      const ArrayRef<Value *> values = blocks[index].values;
      const auto *named = llvm::find_if(values, [](const Value *value) { return !constantOf(value); });
      mixture.wideActivations.emplace_back((named == values.end() ? values.front() : *named)->name());
    }
  }

  /// Those that give or read the block's values, and still have 8 bits.
  SmallVector<Node *> narrowNodesAround(const Block &block) const {
    llvm::SetVector<Node *> nodes;
    for (const Value *value : block.values)
      if (const IntegerNode *producer = byResult.lookup(value))
        nodes.insert(producer->node);
    for (SmallVector<const Value *> pending(block.values.begin(), block.values.end()); !pending.empty();)
      for (const Use &use : pending.pop_back_val()->uses())
        if (const IntegerNode *reader = byNode.lookup(use.user())) {
          nodes.insert(reader->node);
          if (reader->sharesScale)
            llvm::append_range(pending, reader->results);
        }
    return filterToVector(nodes, [&](const Node *node) { return !mixture.wideNodes.contains(node); });
  }

  void evenOut() {
    Equalized equalized;
    auto isWide = [&](const Node *node) { return mixture.wideNodes.contains(node); };
    for (const Link &link : links) {
      const bool isIdle = isWide(link.producer) && llvm::all_of(link.consumers, isWide);
      if (!link.isExplicit() || (explicitLinks.contains(&link) && !isIdle))
        equalize(link, survey, settings.coding, equalized, context);
    }
    insertAll(mixture.wideNodes, equalized.floatNodes);
    mixture.bounds = std::move(equalized.bounds);
  }

  const MixingRequest &request;
  const StaticSettings &settings;
  PassContext &context;
  const std::vector<IntegerNode> placed;
  llvm::DenseMap<const Node *, const IntegerNode *> byNode;
  llvm::DenseMap<const Value *, const IntegerNode *> byResult;
  std::vector<Link> links;
  std::vector<Value *> rounded;
  Survey survey;
  std::vector<Block> blocks;
  llvm::DenseSet<const Link *> explicitLinks; ///< Those that are worth their scales.
  Mixture mixture;
};

} // namespace

Expected<Mixture> mixPrecisions(const MixingRequest &request, PassContext &context) {
  context.model().settleNames();
  return Mixer(request, context).run();
}

} // namespace onnxopt::compression
