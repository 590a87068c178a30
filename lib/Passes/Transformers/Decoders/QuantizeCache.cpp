// Keeps the cache of GroupQueryAttention in int8, with a scale for each feature of each head. A long text then
// takes a quarter of the memory, and each step reads a quarter as much. Some models have keys that 8 bits cannot
// hold, so it is first tried on a copy.
#include "Transformers/Decoders/DecoderPass.h"
#include "Transformers/Decoders/GroupQuery.h"
#include "onnxopt/Support/Parallel.h"

namespace onnxopt {

using namespace builders;
using namespace decoders;

namespace {

/// Among the operands of GroupQueryAttention.
constexpr unsigned pastKeyOperand = 3, cosinesOperand = 7, keyScaleOperand = 12;
constexpr int64_t opsetOfPartialShape = 15;
constexpr size_t maxSamples = 16;
/// Other texts reach further than the samples.
constexpr double headroom = 1.15;

/// The largest magnitude of each feature of each head in one cache.
class Peaks {
public:
  Peaks(const Decoder::Cache &cache, const Value &input)
      : heads(cache.type.dim(1).lowerBound()), features(cache.type.dim(3).lowerBound()), peaks(heads * features) {
    const Node &layer = *input.soleUser();
    const Tensor cosines = constantOf(layer.operand(cosinesOperand));
    const bool isKeys = layer.operand(pastKeyOperand) == &input;
    mayBeTurnedOutside = isKeys && !cosines;
    numPairs = isKeys && cosines ? cosines.dims()[1] : 0;
    areNeighbours = layer.intAttribute("rotary_interleaved", 0) != 0;
  }

  void add(const Tensor &present) {
    std::vector<double> numbers = present.reals();
    for (int64_t row = 0; row < std::ssize(numbers) / features; ++row) {
      const auto own = llvm::MutableArrayRef(numbers).slice(row * features, features);
      // At a later position, either feature of a pair may have the length of both.
      for (int64_t pair = 0; pair < numPairs; ++pair) {
        double &first = own[areNeighbours ? 2 * pair : pair],
               &second = own[areNeighbours ? 2 * pair + 1 : pair + numPairs];
        first = second = std::hypot(first, second);
      }
      for (auto [peak, number] : llvm::zip(ofHead(row / present.dims()[2] % heads), own))
        peak = std::max(peak, std::abs(number));
    }
  }

  Tensor scales() {
    constexpr double leastScale = 1e-12;
    for (int64_t head = 0; mayBeTurnedOutside && head < heads; ++head)
      std::ranges::fill(ofHead(head), double(std::ranges::max(ofHead(head))));
    const auto steps =
        llvm::map_to_vector(peaks, [&](double peak) { return std::max(peak * headroom / INT8_MAX, leastScale); });
    return Tensor::ofReals(ElementType::Float, {1, heads, 1, features}, steps);
  }

private:
  llvm::MutableArrayRef<double> ofHead(int64_t head) {
    return llvm::MutableArrayRef(peaks).slice(head * features, features);
  }

  int64_t heads, features, numPairs;
  bool mayBeTurnedOutside, areNeighbours;
  std::vector<double> peaks;
};

Expected<Feed> measureScales(const Decoder &decoder, samples::Source &source, PassContext &context) {
  std::vector<Peaks> peaks;
  peaks.reserve(decoder.caches.size());
  for (const Decoder::Cache &cache : decoder.caches)
    peaks.emplace_back(cache, *llvm::cantFail(findInput(context.model(), {cache.name, ""})));
  auto runner =
      context.backends().reference->load(context.model(), {runtime::Mode::Optimized, parallel::threadCount()});
  if (!runner)
    return runner.takeError();
  samples::Subset few = samples::Subset::spreadOver(source, maxSamples);
  for (size_t index = 0; index < few.size(); ++index) {
    context.progress("running the samples", static_cast<double>(index) / static_cast<double>(few.size()));
    auto feed = few.read(index);
    if (!feed)
      return feed.takeError();
    const runtime::RunOutcome outcome = (*runner)->run(*feed);
    if (outcome.refusal)
      return inContext(outcome.refusal.toError("the model does not run: "), few.nameOf(index));
    for (auto [cache, own] : llvm::zip_equal(decoder.caches, peaks))
      own.add(outcome.outputs[cache.output][0]);
  }
  Feed scales;
  for (auto [cache, own] : llvm::zip_equal(decoder.caches, peaks))
    scales[cache.name] = own.scales();
  return scales;
}

/// A layer of GroupQueryAttention whose two caches have become int8.
class Layer {
public:
  Layer(Node &node, const Feed &scales, Rewriter &rewriter) : site(node, rewriter) {
    rewriter.insertBefore(node);
    for (const unsigned side : {0, 1})
      this->scales.push_back(site.constant(scales.at(node.operand(pastKeyOperand + side)->name().str())));
  }

  /// The kernel for 8 bits reads a cache faster than that for floats, but takes seven times as long for a prompt.
  void replace(const Term &isSingleToken, const Term &pastLength) const {
    Rewriter &rewriter = site.rewriter;
    Node &choice = rewriter.createNode("", "If", isSingleToken.value(), {}, 3);
    for (const bool isStep : {true, false}) {
      Graph &branch = rewriter.addBody(choice, isStep ? "then_branch" : "else_branch");
      rewriter.insertAtEnd(branch);
      for (auto [index, result] : llvm::enumerate(isStep ? inBytes() : inFloats(pastLength)))
        rewriter.addOutput(branch, *result.value(),
                           Type::tensor(index == 0 ? site[0].element() : ElementType::Int8));
    }
    rewriter.replace(site.node, choice.results());
  }

private:
  Terms inBytes() const {
    Terms operands = site.operands();
    operands.resize(keyScaleOperand);
    operands.append(scales);
    return site.same(operands, {Attribute::ofString("k_quant_type", "PER_CHANNEL"),
                                Attribute::ofString("v_quant_type", "PER_CHANNEL"),
                                Attribute::ofInt("kv_cache_bit_width", 8)});
  }

  /// Decodes what the caches hold, and encodes it again with the new positions, as long as the buffers were.
  Terms inFloats(const Term &pastLength) const {
    auto vector = [&](ArrayRef<int64_t> numbers) { return site.indices(std::ssize(numbers), numbers); };
    auto lengthOf = [](const Term &cache) {
      return op("Shape", cache, {Attribute::ofInt("start", 2), Attribute::ofInt("end", 3)});
    };
    Terms operands = site.operands();
    for (auto [cache, scale] : llvm::zip(llvm::drop_begin(operands, pastKeyOperand), scales)) {
      // The analysis still takes it for floats, so it would not be cast.
      Value *codes = op("Slice", {cache, vector(0), pastLength, vector(2)}).value();
      cache =
          (site.term(ops::Cast::build(site.rewriter, codes, ElementType::Float)) * scale).cast(site[0].element());
    }
    Terms results = site.same(operands);
    for (auto [side, scale] : llvm::enumerate(scales)) {
      Term &present = results[1 + side];
      const Term one = scale.number(1), zero = site.constant(Tensor::ofIntegers(ElementType::Int8, {}, 0));
      const Term codes = op("QuantizeLinear", {present.cast(ElementType::Float) / scale, one, zero});
      const Term room = op("Max", {lengthOf(site[pastKeyOperand + side]) - lengthOf(present), vector(0)});
      present = op("Pad", {codes, concat({vector({0, 0, 0, 0, 0, 0}), room, vector(0)}, 0)});
    }
    return results;
  }

  Site site;
  Terms scales;
};

void quantizeCaches(const Decoder &decoder, const Feed &scales, Rewriter &rewriter) {
  Graph &graph = rewriter.model().graph();
  rewriter.insertBefore(*graph.nodes().begin());
  const Term numTokens = termOf(decoder.tokens, rewriter).length(1).asVector(rewriter);
  const Term isSingleToken = op("Equal", {numTokens, numTokens.number(1)});
  const Term pastLength = termOf(decoder.mask, rewriter).length(1).asVector(rewriter) - numTokens;
  SmallVector<Node *> layers;
  for (const Decoder::Cache &cache : decoder.caches) {
    Value &input = *termOf(cache, rewriter).value();
    if (input.soleUser()->operand(pastKeyOperand) == &input)
      layers.push_back(input.soleUser());
    rewriter.stateType(input, cache.type.withElementType(ElementType::Int8));
    rewriter.stateOutputType(graph, cache.output,
                             graph.statedOutputType(cache.output).withElementType(ElementType::Int8));
  }
  for (Node *layer : layers)
    Layer(*layer, scales, rewriter).replace(isSingleToken, pastLength);
}

struct QuantizeCache : DecoderPass {
  static constexpr PassInfo info{.name = "quantize-cache",
                                 .summary = "Keep the shared cache of a decoder in 8 bits",
                                 .numerics = Numerics::Lossy,
                                 .changesInterface = true,
                                 .keepsGeneration = true};
  Option<Path> samples{*this, "samples", {}, "A folder of samples, or a text; by default that of --samples"};
  Option<std::optional<double>> maxKl{
      *this,
      "max-kl",
      {},
      "The budget of the whole model, by default that of --max-kl. The cache may lose a tenth of it"};

  Error runOn(const Decoder &decoder, PassContext &context) override {
    if (decoder.caches[0].type.elementType() == ElementType::Int8)
      return Error::success();
    auto source = openSamples(context);
    if (!source)
      return source.takeError();
    Feed scales;
    auto quantize = [&](PassContext &own) {
      if (Error error = requireOpset(own, opsetOfPartialShape, info.name))
        return error;
      return buildOrFail(own, info.name, [&](Rewriter &rewriter) { quantizeCaches(decoder, scales, rewriter); });
    };
    auto tryOut = [&](PassContext &copy) -> Error {
      if (!decoder.sharesCache || !decoder.mask || decoder.caches[0].type.rank() != 4)
        return fail("only a shared cache can be quantized", "fuse-decoder makes one");
      if (Error error = measureScales(decoder, **source, context).moveInto(scales))
        return error;
      Error error = quantize(copy);
      return error ? std::move(error) : checkLoss(copy.model(), context);
    };
    if (Error error = context.tryOnCopy(tryOut))
      return leave("the cache stays in floats", std::move(error), context);
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error = quantize(context))
        return error;
      return passes::Parts();
    });
  }

  Expected<std::unique_ptr<samples::Source>> openSamples(const PassContext &context) const {
    if (!samples->text.empty())
      return samples::openFolder(samples->text, context.model());
    if (!context.samples())
      return fail("it needs samples", "give them with --samples, or run write-samples first");
    return samples::fitToModel(context.samples(), context.model());
  }

  Error checkLoss(const Model &quantized, PassContext &context) const {
    constexpr size_t numTexts = 4, length = 16;
    constexpr double usualBudget = 0.2, shareOfBudget = 0.1;
    auto outcome = compareGeneration(quantized, numTexts, length, context);
    if (!outcome)
      return outcome.takeError();
    const double loss = outcome->scorer.scores().figure(metrics::Divergence).value_or(INFINITY);
    if (loss <= maxKl->value_or(usualBudget) * shareOfBudget)
      return Error::success();
    return fail("in 8 bits it would add a KL divergence of " + metrics::spellFigure(metrics::Divergence, loss));
  }
};

} // namespace

void registerQuantizeCache(Registry &registry) { registry.addPass<QuantizeCache>(); }

} // namespace onnxopt
