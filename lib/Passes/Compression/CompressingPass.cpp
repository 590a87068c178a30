#include "Compression/CompressingPass.h"

#include "Compression/Equalize.h"
#include "Opsets/Validation.h"
#include "RunPass.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

using selectors::NodeSelection;

/// One such number would spoil all that is learnt from the sample.
Error checkFinite(const Feed &feed) {
  for (const auto &[name, tensor] : feed)
    if (isReal(tensor.elementType()) &&
        !llvm::all_of(tensor.reals(), [](double number) { return std::isfinite(number); }))
      return fail(quote(name) + " holds a number that is not finite");
  return Error::success();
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

} // namespace

Error CompressingPass::seeInput(Model &model) const {
  exclusions().trace(model);
  if (!usesSamples())
    return Error::success();
  return inContext(samples::openFolder(samples->text, model).takeError(), samples->location);
}

Expected<std::unique_ptr<samples::Source>> CompressingPass::openSamples(PassContext &context) const {
  if (!usesSamples())
    return nullptr;
  samples::FolderOptions options = {{}, *imageMean, *imageStd};
  for (const auto &[name, dims] : *imageShapes) {
    if (llvm::any_of(dims, [](int64_t size) { return size < 0; }))
      return failAt(name.location, "a size of " + quote(name.text) + " is negative");
    options.pictureShapes[name.text].assign(dims.begin(), dims.end());
  }
  auto source = samples::openFolder(samples->text, context.model(), options);
  if (!source)
    return inContext(source.takeError(), samples->location);
  const size_t count = (*source)->size();
  for (size_t index = 0; index < count; ++index) {
    context.progress("reading the samples", static_cast<double>(index) / static_cast<double>(count));
    auto feed = (*source)->read(index);
    if (Error error = feed ? checkFinite(*feed) : feed.takeError())
      return inContext(std::move(error), (*source)->nameOf(index));
  }
  return source;
}

/// An exclusion that spares no node leaves the user with the same model as before.
void CompressingPass::warnOfIdleExclusions(PassContext &context) const {
  auto warnIfIdle = [&](const Name &name, const NodeSelection &selection) {
    bool spares = false;
    context.model().walk([&](Graph &graph) {
      for (Node &node : graph.nodes())
        spares |=
            selection.contains(node) && (mayReadWeights(node) || (isStatic() && Quantizer::mayJoinLayers(node)));
    });
    if (!spares)
      context.warn("excluding " + quote(name.text) +
                   " changes nothing, as it names no node that would be quantized");
  };
  for (const Name &name : *excludeOps)
    warnIfIdle(name, NodeSelection(name, {}));
  for (const Name &name : *excludeNodes)
    warnIfIdle(name, NodeSelection({}, name));
}

Expected<std::vector<Weight>> CompressingPass::prepare(const Preparation &preparation, Summary &summary,
                                                       PassContext &context) const {
  const auto [opset, takesAllLayers, samplesToEqualize] = preparation;
  Model &model = context.model();
  const NodeSelection excluded = exclusions();
  if (Error error = llvm::joinErrors(requireKnownOpset(model), excluded.checkAgainst(model)))
    return error;
  if (hasWeightsInFunctions(model))
    if (Error error = llvm::joinErrors(runPass(context, "inline-functions", {{"always", "true"}}),
                                       runPass(context, "dead-node-elim")))
      return error;
  warnOfIdleExclusions(context);
  if (Error error = storeTrainedWeights(summary, context))
    return error;
  if (Error error = samplesToEqualize ? equalizeChannels(*samplesToEqualize, excluded, context) : Error::success())
    return error;
  Inventory inventory = findWeights(model, {excluded, takesAllLayers});
  if (!inventory.weights.empty() && model.graph().opset() < opset) {
    if (Error error = runPass(context, "convert-opset", {{"to", std::to_string(opset)}}))
      return inContext(std::move(error), "", "the format needs opset " + Twine(opset) + ", but ");
    inventory = findWeights(model, {excluded, takesAllLayers});
  }
  if (inventory.weights.empty() && summary.weights.empty())
    context.warn("the model has no weight to compress");
  llvm::append_range(summary.weights, inventory.left);
  return std::move(inventory.weights);
}

Expected<Calibration> CompressingPass::calibrateFor(const Plan &plan, CalibrationRequest request,
                                                    PassContext &context) const {
  SmallVector<const Weight *> statics;
  for (auto [weight, schemes] : llvm::zip_equal(plan.weights, request.schemes))
    if (llvm::any_of(schemes,
                     [](const Scheme &scheme) { return scheme.activations == Scheme::Activations::Static; }))
      statics.push_back(&weight);
  request.weights = plan.weights;
  request.ranged = valuesToRange(statics, plan.statics, exclusions(), context);
  request.rangeRule.isSymmetric = plan.statics.isSymmetric;
  return calibrate(request, context);
}

Error CompressingPass::finish(StringRef name, const Plan &plan, const Calibration &calibration, StringRef whyLeft,
                              Summary summary, PassContext &context) const {
  for (auto [weight, encoding, result] : llvm::zip_equal(plan.weights, plan.encodings, calibration.results)) {
    // One that other nodes read too is in the list already.
    if (!encoding && weight.hasOtherReaders)
      continue;
    Summary::Weight &entry =
        summary.weights.emplace_back(Summary::Weight{weight.name, weight.opType, "", whyLeft.str(), weight.bytes,
                                                     weight.bytes, weight.matrix.tensor.elementType()});
    if (encoding)
      entry = {weight.name, weight.opType, encoding->scheme.name,
               "",          weight.bytes,  encoding->scheme.bytesOf(weight)};
    else if (result.isUnsound)
      entry.reason = "some numbers are huge or not finite";
  }
  if (Error error = applyPlan(plan, name, exclusions(), context))
    return error;
  context.record(summary);
  return Error::success();
}

} // namespace onnxopt::compression
