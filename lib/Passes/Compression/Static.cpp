#include "Compression/Static.h"

#include "Compression/Choose/MixedPrecision.h"
#include "Compression/Find/Bounds.h"
#include "Compression/Transform/Masks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt::compression {

using enum ElementType;

/// For a weight that has no format, but does not stay as it is either.
static void noteStoredAs(ElementType type, Summary::Weight &weight) {
  weight.format = nameOf(type).str();
  weight.reason.clear();
  weight.bytesAfter = weight.bytesBefore * bitWidth(type) / bitWidth(Float);
}

Error StaticQuantization::settleCoding(const Forms &forms) {
  const StringRef target = forms.target.name();
  const std::optional<Job::Flag> &symmetric = job.symmetricActivations;
  Coding &coding = settings.coding;
  coding = {forms.hasUnsignedIntegers ? UInt8 : Int8, symmetric ? symmetric->value : !forms.hasZeroPoints,
            forms.target.quantization().wantsHalves && job.format};
  if (!coding.isSymmetric && !forms.hasZeroPoints)
    return failAt(symmetric->location, target + " takes only symmetric ranges");
  if (candidates.hasFloat8)
    coding = {Float8E4M3FN, true, coding.hasHalfSteps};
  if (!job.activations)
    return Error::success();
  const auto &[name, location] = *job.activations;
  if (candidates.hasFloat8)
    return failAt(location, "with weights in fp8, the activations are in fp8 too");
  coding.type = *llvm::find_if(types::all(), [&](ElementType type) { return nameOf(type) == name; });
  const bool isTaken =
      coding.isWide() ? forms.has16Bits(coding.type) : coding.type == Int8 || forms.hasUnsignedIntegers;
  return isTaken ? Error::success() : failAt(location, target + " cannot run QuantizeLinear on " + name);
}

Error StaticQuantization::settle() {
  const Forms forms(context);
  if (Error error = settleCoding(forms))
    return error;
  const Coding &coding = settings.coding;
  settings.usesOperators = job.usesOperators;
  settings.placement = forms.target.quantization().placement;
  if (job.needsAllNodes || job.usesOperators)
    settings.placement = job.needsAllNodes ? Placement::EveryNode : Placement::Kernels;
  if (job.usesOperators && (job.needsAllNodes || coding.isWide() || !candidates.hasOnlyInt8Statics))
    return fail("the form qoperator has only 8-bit integers, and only in layers", "leave the option form out");
  // No runtime has kernels that give these.
  if (settings.placement == Placement::Kernels && coding.isFloat8())
    settings.placement = Placement::LayerInputs;
  if (settings.placement == Placement::EveryNode && coding.isFloat8())
    return fail("fp8 is for layers alone, not for every node");
  settings.coversAllNodes = settings.placement == Placement::EveryNode && job.format;
  settings.widensTo16Bits =
      settings.placement == Placement::EveryNode && job.mixesPrecisions && forms.has16Bits(coding.widened().type);
  settings.mixesPrecisions = job.mixesPrecisions && (settings.widensTo16Bits || !job.needsAllNodes);
  return Error::success();
}

int64_t StaticQuantization::opset() const {
  if (settings.coding.isWide() || settings.widensTo16Bits)
    return opsetOfBlocks;
  return settings.coding.hasHalfSteps ? opsetOfHalfScales : opsetOfChannels;
}

Error StaticQuantization::prepareNodes(samples::Source &samples) {
  if (settings.placement != Placement::EveryNode)
    return Error::success();
  if (llvm::is_contained(selectors::operatorsIn(context.model()), "Attention"))
    if (Error error = context.runPass("lower-ops", {{"ops", "Attention"}}))
      return error;
  // The opset may have risen to one that has Gelu and the normalizations as single nodes.
  if (Error error = llvm::joinErrors(context.runPass("simplify"), context.runPass("dead-node-elim")))
    return error;
  if (Error error = raiseMasks(samples, context))
    return error;
  // The pipeline ends in this pass too, which then says what is left.
  if (!context.target().isAssumed())
    llvm::consumeError(context.runPass("legalize"));
  return Error::success();
}

NodeSet StaticQuantization::layersOf(ArrayRef<Weight> weights, ArrayRef<std::vector<Format>> formats) const {
  NodeSet layers;
  for (auto [weight, own] : llvm::zip_equal(weights, formats))
    for (const Reader &reader : weight.readers)
      if (settings.canBeStatic(reader) && std::ranges::count(own, Activations::Static, &Format::activations) != 0)
        layers.insert(reader.node);
  return layers;
}

Error StaticQuantization::prepareActivations(ArrayRef<Weight> weights, samples::Source &samples, Summary &summary) {
  auto formats = candidates.of(weights, settings);
  if (!formats)
    return formats.takeError();
  // Saved choices must find the model as their search did, whichever layers they make static.
  if (!job.format)
    formats->assign(weights.size(), {Format{.name = "", .activations = Activations::Static}});
  const NodeSet layers = layersOf(weights, *formats);
  auto isOtherFloat = [](const Weight &weight) { return weight.readers.front().type != Float; };
  if (settings.coversAllNodes && !weights.empty() && llvm::all_of(weights, isOtherFloat))
    return fail("only a model in float32 can have all its nodes quantized", "run convert-types first");
  // A search may leave the layers in floats, which a scale between them would only slow down.
  auto mixture = mixPrecisions({.placement = {layers, settings, excluded},
                                .samples = samples,
                                .evensOut = !job.hasOneScale,
                                .mayAddScales = job.format.has_value()},
                               context);
  if (!mixture)
    return mixture.takeError();
  settings.wideNodes = std::move(mixture->wideNodes);
  evenedBounds = std::move(mixture->bounds);
  summary.wideActivations = std::move(mixture->wideActivations);
  if (settings.widensTo16Bits)
    summary.wideType = settings.coding.widened().type;
  else if (settings.coding.hasHalfSteps)
    summary.wideType = Float16;
  return Error::success();
}

void StaticQuantization::requestRanges(CalibrationRequest &request) {
  request.statics = settings;
  const NodeSet layers = layersOf(request.weights, request.formats);
  llvm::SetVector<Value *> values;
  for (const IntegerNode &each : placeQuantizers({layers, settings, excluded}, context)) {
    for (const unsigned index : each.operands)
      values.insert(each.node->operand(index));
    insertAll(values, each.results);
    if (settings.placement == Placement::EveryNode)
      typesOfConstants[labelOf(*each.node)] = settings.codingOf(*each.node).type;
  }
  for (Value *value : values)
    if (const auto evened = evenedBounds.find(value); evened != evenedBounds.end())
      request.ranged.push_back({value, evened->second, evened->second});
    else if (!constantOf(value))
      request.ranged.push_back(
          {value, boundsOf(*value, settings.coding), boundsOf(*value, settings.coding.widened())});
}

Error StaticQuantization::narrowRest(samples::Source &samples) {
  const std::shared_ptr<samples::Source> given = context.samples();
  context.setSamples({&samples, [](samples::Source *) {}});
  Error error = context.runPass("narrow-floats");
  context.setSamples(given);
  return error ? std::move(error) : context.runPass("simplify", {{"patterns", "drop-cast"}});
}

Error StaticQuantization::finish(samples::Source &samples, Summary &summary) {
  if (settings.coding.hasHalfSteps) {
    for (Summary::Weight &weight : summary.weights)
      if (weight.format.empty() && weight.type == Float)
        noteStoredAs(Float16, weight);
    return narrowRest(samples);
  }
  if (settings.placement != Placement::EveryNode)
    return Error::success();
  context.model().settleNames();
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (computesOnFloats(node, context.shapes()) && !runsOnIntegers(node, context.shapes())) {
        summary.floatNodes.push_back(node.describe());
        typesOfConstants.erase(labelOf(node));
      }
  });
  for (Summary::Weight &weight : summary.weights)
    if (weight.format.empty() && typesOfConstants.contains(weight.layer))
      noteStoredAs(typesOfConstants.at(weight.layer), weight);
  if (!job.needsAllNodes || summary.floatNodes.empty())
    return Error::success();
  return fail("these nodes cannot run on integers: " + llvm::join(summary.floatNodes, ", "),
              "--remarks says why; without the option all-nodes they stay in floats");
}

} // namespace onnxopt::compression
