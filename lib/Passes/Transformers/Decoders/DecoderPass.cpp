#include "Transformers/Decoders/DecoderPass.h"

#include "onnxopt/Support/Parallel.h"

namespace onnxopt::decoders {

static Expected<Decoder> decoderOf(const Model &model) {
  auto decoder = Decoder::of(model);
  if (!decoder)
    return inContext(decoder.takeError(), "", "the model is no decoder that writes text by itself: ");
  return decoder;
}

/// An earlier pass may yet make a decoder of a model that has inputs to spare.
Error DecoderPass::seeInput(Model &model, const PassContext &) const {
  const bool hasCache =
      llvm::any_of(model.graph().inputs(), [](const Value *input) { return nextCacheOf(*input).has_value(); });
  return *ifPossible || hasCache ? Error::success() : decoderOf(model).takeError();
}

Error DecoderPass::run(Model &model, PassContext &context) {
  auto decoder = decoderOf(model);
  if (decoder)
    return runOn(*decoder, context);
  if (!*ifPossible)
    return decoder.takeError();
  llvm::consumeError(decoder.takeError());
  return Error::success();
}

Error DecoderPass::leave(StringRef what, Error reason, PassContext &context) const {
  if (!*ifPossible)
    return reason;
  report(std::move(reason), [&](const Diagnostic &each) {
    if (each.severity == Severity::Error)
      context.note(what + ": " + each.message);
  });
  return Error::success();
}

Expected<std::optional<int64_t>> contextLengthOf(const Decoder &decoder, const Model &model) {
  auto folder = ExportFolder::of(model);
  if (!folder)
    return folder.takeError();
  return decoder.contextLength ? decoder.contextLength : folder->contextLength;
}

Expected<runtime::Transcript::Outcome> compareGeneration(const Model &changed, size_t numTexts, size_t length,
                                                         PassContext &context) {
  using runtime::Padding;
  auto before = Decoder::of(context.model());
  if (!before)
    return before.takeError();
  auto after = Decoder::of(changed);
  if (!after)
    return after.takeError();
  runtime::Backend &backend = *context.backends().reference;
  const runtime::LoadSettings settings = {runtime::Mode::Optimized, parallel::threadCount()};
  auto runner = backend.load(context.model(), settings);
  auto transcript = runner ? runtime::Transcript::sample(*before, **runner, numTexts, length) : runner.takeError();
  if (!transcript)
    return inContext(transcript.takeError(), "", "the model does not generate: ");
  runner->reset();
  runner = backend.load(changed, settings);
  auto outcome =
      runner ? transcript->replay(*after, **runner, {Padding::AtEnd, Padding::AtStart}) : runner.takeError();
  if (!outcome)
    return inContext(outcome.takeError(), "", "the result would not run: ");
  return outcome;
}

} // namespace onnxopt::decoders
