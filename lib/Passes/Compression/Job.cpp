#include "Compression/Job.h"

#include "Compression/Choose/Candidates.h"
#include "Compression/Choose/Search.h"
#include "Compression/Static.h"
#include "Compression/Transform/CommonTokens.h"

namespace onnxopt::compression {
namespace {

using selectors::NodeSelection;

/// Every so many samples are held out of a search's calibration, but no more than so many in all.
constexpr size_t heldOutEvery = 4, mostHeldOut = 256;
/// It takes fewer to show that one format has not ruined a model.
constexpr size_t mostHeldOutOfFormat = 16;

/// The positions of the samples that are left for measuring the result.
std::vector<size_t> heldOutOf(size_t numSamples, const Job &job) {
  if (job.format) {
    const auto count = static_cast<size_t>(job.heldOutShare * static_cast<double>(numSamples));
    return samples::spreadOver(numSamples, std::min(count, mostHeldOutOfFormat));
  }
  const size_t every = std::min(std::max(heldOutEvery, numSamples / mostHeldOut), numSamples);
  std::vector<size_t> positions;
  for (size_t index = every - 1; index < numSamples; index += every)
    positions.push_back(index);
  return positions;
}

/// Training with quantization leaves float weights behind a QuantizeLinear. Its result is stored in their place.
Error storeTrainedWeights(Summary &summary, PassContext &context) {
  std::vector<Node *> quantizers;
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (isOp(node, "QuantizeLinear") && !node.isKept() && node.isUsed() &&
          llvm::all_of(node.operands(), [](const Value *operand) { return !operand || constantOf(operand); }))
        quantizers.push_back(&node);
  });
  for (Node *node : quantizers) {
    const auto operands = llvm::map_to_vector(node->operands(), constantOf);
    auto results = evaluate(*node, operands);
    if (!results)
      return inContext(results.takeError(), "", node->describe() + ": ");
    const Tensor integers = results->front();
    const Summary::Weight entry = {node->operand(0)->name().str(),
                                   "QuantizeLinear",
                                   nameOf(integers.elementType()).str() + ", as trained",
                                   "",
                                   operands[0].byteSize(),
                                   integers.byteSize()};
    if (context.rewrite("store-trained-weight", node,
                        [&](Rewriter &rewriter) { return rewriter.replaceWith(rewriter.constant(integers)); }))
      summary.weights.push_back(entry);
  }
  return Error::success();
}

/// Perhaps with a bias.
bool makesValuesOfAttention(const Reader &reader) {
  constexpr unsigned valuesOperand = 2;
  const Value *result = reader.node->result();
  if (const Node *add = result ? result->soleUser() : nullptr; add && isOp(*add, "Add"))
    result = add->result();
  const Node *attention = result ? result->soleUser() : nullptr;
  return attention && ops::is(*attention, ops::Kind::Attention) && attention->operand(valuesOperand) == result;
}

class Compressor {
public:
  Compressor(const Job &job, const Candidates &candidates, const NodeSelection &excluded, PassContext &context)
      : job(job), candidates(candidates), excluded(excluded), context(context), model(context.model()) {
    if (candidates.hasStatic)
      statics.emplace(job, candidates, excluded, context);
  }

  /// `heldOut` is for a search.
  Error run(samples::Source *samples, samples::Source *heldOut, std::optional<Summary::Samples> origin) {
    summary.samples = std::move(origin);
    if (Error error = statics ? statics->settle() : Error::success())
      return error;
    if (Error error = uncoverWeights())
      return error;
    if (Error error = convertOpset())
      return error;
    if (Error error = statics ? prepareStatics(*samples) : Error::success())
      return error;
    if (Error error = find())
      return error;
    if (Error error = round(samples))
      return error;
    if (Error error = choose(samples, heldOut))
      return error;
    if (Error error = emit())
      return error;
    if (Error error = statics ? statics->finish(*samples, summary) : Error::success())
      return error;
    context.record(summary);
    return Error::success();
  }

private:
  /// Brings weights out of functions, and from behind the quantizers of training.
  Error uncoverWeights() {
    if (Error error = llvm::joinErrors(requireKnownOpset(model), excluded.checkAgainst(model)))
      return error;
    if (hasWeightsInFunctions(model))
      if (Error error = llvm::joinErrors(context.runPass("inline-functions", {{"always", "true"}}),
                                         context.runPass("dead-node-elim")))
        return error;
    excluded.forEachEntry(std::bind_front(&Compressor::warnIfIdle, this));
    return storeTrainedWeights(summary, context);
  }

  /// An exclusion that spares no node leaves the user with the same model as before.
  void warnIfIdle(const Name &name, const NodeSelection &selection) const {
    bool spares = false;
    model.walk([&](Graph &graph) {
      for (Node &node : graph.nodes())
        spares |= selection.contains(node) && (mayReadWeights(node) || (statics && statics->mayQuantize(node)));
    });
    if (!spares)
      context.warn("excluding " + quote(name.text) +
                   " changes nothing, as it names no node that would be quantized");
  }

  Inventory takeInventory() const { return findWeights(model, {excluded, candidates.takesAllLayers}); }

  Error convertOpset() {
    const int64_t opset = std::max(candidates.opset, statics ? statics->opset() : 0);
    if (model.graph().opset() >= opset || (!statics && takeInventory().weights.empty()))
      return Error::success();
    if (Error error = context.runPass("convert-opset", {{"to", std::to_string(opset)}}))
      return inContext(std::move(error), "", "the format needs opset " + Twine(opset) + ", but ");
    return Error::success();
  }

  Error prepareStatics(samples::Source &samples) {
    if (Error error = statics->prepareNodes(samples))
      return error;
    if (Error error = statics->prepareActivations(takeInventory().weights, samples, summary))
      return error;
    plan.statics = statics->settings;
    return Error::success();
  }

  Error find() {
    Inventory inventory = takeInventory();
    if (job.commonTokens > 0) {
      auto common = splitOffCommonTokens(job.commonTokens, inventory.weights, context);
      if (!common)
        return common.takeError();
      inventory = takeInventory();
      for (Weight &weight : inventory.weights)
        weight.needsBits = common->contains(weight.sources.front().value);
    }
    for (Weight &weight : inventory.weights)
      weight.needsBits |= job.hasWideValues && llvm::any_of(weight.readers, makesValuesOfAttention);
    if (inventory.weights.empty() && summary.weights.empty())
      context.warn("the model has no weight to compress");
    llvm::append_range(summary.weights, inventory.left);
    plan.weights = std::move(inventory.weights);
    return Error::success();
  }

  Error round(samples::Source *samples) {
    CalibrationRequest request = {.weights = plan.weights, .samples = samples, .rangeRule = job.rangeRule};
    if (Error error = candidates.of(plan.weights, plan.statics).moveInto(request.formats))
      return error;
    uint64_t bytes = 0;
    for (auto [weight, formats] : llvm::zip_equal(plan.weights, request.formats))
      for (const Format &format : formats)
        bytes += weight.bytesIn(format.grid);
    if (Error error = Tensor::checkRoomFor(bytes))
      return error;
    if (statics)
      statics->requestRanges(request);
    if (Error error = calibrate(request, context).moveInto(calibration))
      return error;
    plan.ranges = calibration.ranges;
    for (auto [weight, result] : llvm::zip_equal(plan.weights, calibration.results))
      if (result.hasUnevenRows)
        nameInputOf(weight);
    return Error::success();
  }

  void nameInputOf(const Weight &weight) {
    const StringRef input = weight.readers.front().node->operand(0)->name();
    if (!llvm::is_contained(summary.wideActivations, input))
      summary.wideActivations.emplace_back(input);
  }

  Error choose(samples::Source *seen, samples::Source *heldOut) {
    for (const Calibration::Result &result : calibration.results)
      plan.encodings.push_back(result.encodings.empty() ? nullptr : &result.encodings.front());
    if (!job.searches() || llvm::all_of(plan.encodings, std::logical_not()))
      return Error::success();
    auto found =
        search({plan, calibration, *seen, *heldOut, excluded, job.budget, job.wantsSpeed, candidates.mayLeaveFloat},
               context);
    if (!found)
      return found.takeError();
    plan.encodings = std::move(found->encodings);
    summary.search = found->report;
    auto isStatic = [](const Encoding *each) { return each && each->format.activations == Activations::Static; };
    if (llvm::none_of(plan.encodings, isStatic))
      summary.wideActivations.clear();
    if (found->report.keepsBudget)
      return Error::success();
    context.record(summary);
    return fail("no choice of formats keeps the budget", "the closest has " + found->report.outcome);
  }

  StringRef whyLeft(const Calibration::Result &result) const {
    if (result.isUnsound)
      return "some numbers are huge or not finite";
    if (summary.search)
      return job.wantsSpeed ? "floats are faster, or the budget needs them" : "the budget needs floats";
    if (statics && job.format && !job.choices)
      return "its layer does not run on integers";
    return job.choices && !job.choices->empty() ? "chosen" : "too small to be worth the loss";
  }

  Error emit() {
    for (auto [weight, encoding, result] : llvm::zip_equal(plan.weights, plan.encodings, calibration.results))
      if (encoding)
        summary.weights.push_back({weight.name, weight.opType, encoding->format.name, "", weight.bytes,
                                   weight.bytesIn(encoding->format.grid)});
      // One that other nodes read too is in the list already.
      else if (!weight.hasOtherReaders)
        summary.weights.push_back({weight.name, weight.opType, "", whyLeft(result).str(), weight.bytes,
                                   weight.bytes, weight.matrix.tensor.elementType()});
    // A format may store a copy of the codes, and the temporary folder need not hold both.
    auto dropCodes = [&](size_t index) { calibration.results[index].encodings.clear(); };
    return applyPlan(plan, job.name, excluded, context, dropCodes);
  }

  const Job &job;
  const Candidates &candidates;
  const NodeSelection &excluded;
  PassContext &context;
  Model &model;
  std::optional<StaticQuantization> statics;
  Plan plan;
  Calibration calibration;
  Summary summary;
};

} // namespace

std::vector<Name> Job::formatNames() const {
  std::vector<Name> names = searched;
  if (choices)
    llvm::append_range(names, llvm::make_second_range(*choices));
  if (format)
    names.push_back(*format);
  return names;
}

Error run(const Job &job, samples::Source *samples, const NodeSelection &excluded, PassContext &context) {
  auto candidates = Candidates::create(job, context);
  if (!candidates)
    return candidates.takeError();
  Compressor compressor(job, *candidates, excluded, context);
  if (!samples)
    return compressor.run(nullptr, nullptr, std::nullopt);
  // Saved choices split the samples as their search did, and so give the same numbers.
  if (!job.format && samples->size() < 2)
    return fail("the search needs samples to calibrate on and others to verify on, but there is only one");
  Summary::Samples origin = job.samples;
  origin.heldOut = heldOutOf(samples->size(), job);
  std::vector<size_t> others;
  std::ranges::set_difference(llvm::to_vector(llvm::seq(samples->size())), origin.heldOut,
                              std::back_inserter(others));
  samples::Subset seen(*samples, std::move(others)), heldOut(*samples, origin.heldOut);
  return compressor.run(&seen, &heldOut, origin);
}

} // namespace onnxopt::compression
