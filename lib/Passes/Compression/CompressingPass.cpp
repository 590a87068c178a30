#include "Compression/CompressingPass.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

/// One such number would spoil all that is learnt from the sample.
Error checkFinite(const Feed &feed) {
  for (const auto &[name, tensor] : feed)
    if (isReal(tensor.elementType()) &&
        !llvm::all_of(tensor.reals(), [](double number) { return std::isfinite(number); }))
      return fail(quote(name) + " holds a number that is not finite");
  return Error::success();
}

} // namespace

Error CompressingPass::validate(const Registry &) {
  if (!(*percentile > 50 && *percentile <= 100))
    return failAt(percentile.location(), "the percentile must be above 50, and at most 100");
  if (!(*holdOut >= 0 && *holdOut < 1))
    return failAt(holdOut.location(), "hold-out must be at least 0, and below 1");
  return sampleOptions.validate();
}

Job CompressingPass::commonJob(StringRef name) const {
  using enum RangeRule::Method;
  Job common = {.name = name, .formatOptions = {.reducesRange = *reduceRange}, .hasOneScale = !*perChannel};
  if (!activations.location().empty())
    common.activations = Name{std::string(*activations), activations.location().str()};
  common.mixesPrecisions = *mixedPrecision;
  common.needsAllNodes = *allNodes;
  if (*calibration == "percentile")
    common.rangeRule = {Percentile, *percentile};
  else if (*calibration == "min-max")
    common.rangeRule = {MinMax};
  const samples::FolderOptions pictures = sampleOptions.folderOptions();
  common.samples = {sampleOptions.folder().text, pictures.pictureMean, pictures.pictureDeviation,
                    pictures.pictureShapes};
  common.heldOutShare = *holdOut;
  return common;
}

Expected<std::unique_ptr<samples::Source>> CompressingPass::openSamples(const Model &model,
                                                                        const PassContext &context) const {
  if (!usesSamples())
    return nullptr;
  return sampleOptions.open(model, context);
}

Error CompressingPass::seeInput(Model &model, const PassContext &context) const {
  exclusions().trace(model);
  auto source = openSamples(model, context);
  if (!source)
    return source.takeError();
  // A decoder may yet write its own.
  const bool mayGetSamples = *source || llvm::expectedToOptional(Decoder::of(model));
  return mayGetSamples ? Error::success() : checkWithoutSamples(context.registry());
}

Error CompressingPass::run(Model &model, PassContext &context) {
  auto source = openSamples(model, context);
  if (!source)
    return source.takeError();
  if (Error error = *source ? Error::success() : checkWithoutSamples(context.registry()))
    return error;
  const size_t count = *source ? (*source)->size() : 0;
  for (size_t index = 0; index < count; ++index) {
    context.progress("reading the samples", static_cast<double>(index) / static_cast<double>(count));
    auto feed = (*source)->read(index);
    if (Error error = feed ? checkFinite(*feed) : feed.takeError())
      return inContext(std::move(error), (*source)->nameOf(index));
  }
  return compression::run(job(), source->get(), exclusions(), context);
}

} // namespace onnxopt::compression
