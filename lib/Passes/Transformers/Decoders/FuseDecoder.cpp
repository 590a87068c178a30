// Makes each layer's attention a GroupQueryAttention, with a causal mask and the rotation inside. That is right for
// the inputs with which a decoder generates, but not for any cache and positions, so it is a redefinition. It is
// first made on a copy, which must give the same logits as the model, also in padded batches.
#include "Transformers/Decoders/DecoderPass.h"
#include "Transformers/Decoders/GroupQuery.h"
#include "onnxopt/Pass/NamedAxes.h"

namespace onnxopt {

using namespace decoders;

namespace {

/// The formulas read parts of a Shape.
constexpr int64_t oldestOpset = 15;
constexpr int64_t usualContext = 2048, shortestContext = 16, longestContext = 1 << 20;

Error tidy(PassContext &context) {
  constexpr int numRounds = 3;
  for (int round = 0; round < numRounds; ++round)
    for (const StringRef pass : {"constant-fold", "cse", "simplify", "rebuild-shapes", "dead-node-elim"})
      if (Error error = context.runPass(pass))
        return error;
  return Error::success();
}

void dropInputIfUnused(const Decoder::Input &input, PassContext &context) {
  Ports inputs = portsOf(context.model().graph().inputs());
  if (std::erase_if(
          inputs, [&](const Editor::Port &port) { return port.name == input.name && !port.value->isUsed(); }) != 0)
    changeInterface(context, "fuse-decoder", &inputs, nullptr);
}

/// The branch of a merged decoder that reads a cache also takes an empty one.
Error keepBranchWithCache(const Decoder &decoder, PassContext &context) {
  if (!decoder.cacheSwitch)
    return Error::success();
  if (Error error = buildOrFail(context, "fuse-decoder", [&](Rewriter &rewriter) {
        const builders::Term flag = termOf(decoder.cacheSwitch, rewriter);
        rewriter.replace(*flag.value(), *flag.numbers(Integers(flag.rank(), 1), 1.0).value());
      }))
    return error;
  dropInputIfUnused(decoder.cacheSwitch, context);
  return tidy(context);
}

Error spellAttentionOut(PassContext &context) {
  for (const char *fused : {"Attention", "RotaryEmbedding"}) {
    if (nodesWhere(context.model(), [&](Node &node) { return isOp(node, fused); }).empty())
      continue;
    if (Error error = llvm::joinErrors(context.runPass("lower-ops", {{"ops", fused}}), tidy(context)))
      return error;
  }
  return Error::success();
}

struct FuseDecoder : DecoderPass {
  static constexpr PassInfo info{
      .name = "fuse-decoder",
      .summary = "Make the attention of a decoder GroupQueryAttention, with the rotation inside",
      .numerics = Numerics::Rounding,
      .changesInterface = true,
      .keepsGeneration = true};
  Choice cache{*this,
               "cache",
               {"shared", "appended"},
               "Whether one buffer can be the input and the output of a cache, or the cache stays as it is"};
  Option<std::optional<int64_t>> contextLength{
      *this, "context-length", {}, "The most tokens of a text. By default as config.json says, or else 2048"};

  Error validate(const Registry &) override {
    const int64_t length = contextLength->value_or(usualContext);
    return length >= shortestContext && length <= longestContext
               ? Error::success()
               : fail("context-length lies between " + Twine(shortestContext) + " and " + Twine(longestContext));
  }

  Error runOn(const Decoder &decoder, PassContext &context) override {
    if (decoder.sharesCache)
      return Error::success();
    auto stated = contextLengthOf(decoder, context.model());
    if (!stated)
      return stated.takeError();
    const int64_t length =
        contextLength->value_or(std::clamp(stated->value_or(usualContext), shortestContext, longestContext));

    Fused fused;
    Error error = changeIfSame([&](PassContext &own) { return fuse(decoder, length, fused, own); }, fused, context);
    if (!error && fused.numTurnedOutside != 0)
      context.note("the rotation of " + Twine(fused.numTurnedOutside) + " of " + Twine(fused.numLayers) +
                   " layers stays as it is, as no table gives its angles");
    if (!error)
      return error;
    if (Error failure = leave("the attention is not fused with its cache", std::move(error), context))
      return failure;
    if (decoder.cacheSwitch && *cache == "shared")
      llvm::consumeError(changeIfSame(std::bind_front(keepBranchWithCache, decoder), {}, context));
    return Error::success();
  }

  Error fuse(const Decoder &decoder, int64_t length, Fused &fused, PassContext &context) const {
    if (Error error = llvm::joinErrors(inlineAllCalls(context), keepBranchWithCache(decoder, context)))
      return error;
    if (Error error = llvm::joinErrors(
            context.runPass("convert-opset", {{"to", std::to_string(oldestOpset)}, {"at-least", "true"}}),
            spellAttentionOut(context)))
      return error;
    const NamedAxesAgree agreement(context);
    if (Error error = buildOrFail(context, info.name, [&](Rewriter &rewriter) {
          fused = fuseLayers(decoder, length, *cache == "shared", rewriter);
        }))
      return error;
    dropInputIfUnused(decoder.positions, context);
    return context.runPass("cse");
  }

  /// `change` sets `fused`.
  static Error changeIfSame(function_ref<Error(PassContext &)> change, const Fused &fused, PassContext &context) {
    context.progress("trying it on a copy", 0);
    if (Error error = context.tryOnCopy([&](PassContext &copy) {
          Error failure = change(copy);
          return failure ? std::move(failure) : checkSame(copy.model(), fused, context);
        }))
      return error;
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error = change(context))
        return error;
      return passes::Parts();
    });
  }

  static Error checkSame(const Model &changed, const Fused &fused, PassContext &context) {
    // Past a window, unless that takes long.
    constexpr int64_t numTexts = 3, usualLength = 12, widestWindowTried = 64;
    const int64_t window = fused.narrowestWindow.value_or(0);
    auto outcome = compareGeneration(changed, numTexts,
                                     std::max(usualLength, window <= widestWindowTried ? window + 3 : 0), context);
    if (!outcome)
      return outcome.takeError();
    constexpr double leastSnr = 60, leastCoarseSnr = 25;
    const bool roundsCoarsely =
        !nodesWhere(changed,
                    [](Node &node) { return node.opType().contains("Quantize") || node.opType() == "MatMulNBits"; })
             .empty() ||
        llvm::cantFail(Decoder::of(changed)).caches[0].type.elementType() != ElementType::Float;
    if (outcome->difference.snr() >= (roundsCoarsely ? leastCoarseSnr : leastSnr))
      return Error::success();
    return fail("the logits would change, to " +
                metrics::spellFigure(metrics::SignalToNoise, outcome->difference.snr()));
  }
};

} // namespace

void registerFuseDecoder(Registry &registry) { registry.addPass<FuseDecoder>(); }

} // namespace onnxopt
