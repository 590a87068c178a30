// Gives only the logits that follow each sequence's last token, wherever its padding is, and computes no others.
#include "Transformers/Decoders/DecoderPass.h"
#include "Transformers/Decoders/GroupQuery.h"

namespace onnxopt {

using namespace builders;
using namespace decoders;

namespace {

constexpr int64_t opsetOfBatchDims = 13;

/// `places` is [batch, count, 1].
Term rowsAt(const Term &x, const Term &places) {
  return op("GatherND", {x, places}, Attribute::ofInt("batch_dims", 1));
}

Term lastRowsOf(Term logits, const Decoder &decoder) {
  Rewriter &rewriter = logits.rewriter();
  auto takeLast = [](const Term &x, int64_t axis) { return x.slice(axis, -1); };
  if (!decoder.mask)
    return somePositionsOf(logits, {.axis = 1, .take = takeLast, .isOfOneEnd = true}).term;
  const Term flags = maskOfNewTokens(decoder, rewriter).cast(ElementType::Bool).cast(ElementType::Int32);
  Term places =
      op("ArgMax", flags, {Attribute::ofInt("axis", 1), Attribute::ofInt("select_last_index", 1)}).unsqueeze(2);
  // That is how fuse-decoder moves the rows back.
  if (const Node *moving = producerOf(logits.value(), "GatherND");
      moving && moving->intAttribute("batch_dims", 0) == 1 && rewriter.rankOf(moving->operand(1)) == 3 &&
      rewriter.typeOf(moving->operand(1)).dim(2).is(1)) {
    places = rowsAt({rewriter, moving->operand(1)}, places);
    logits = {rewriter, moving->operand(0)};
  }
  auto takePlaces = [&](const Term &x, int64_t) { return rowsAt(x, places); };
  return somePositionsOf(logits, {.axis = 1, .take = takePlaces, .isByRow = true}).term;
}

struct LastToken : DecoderPass {
  static constexpr PassInfo info{
      .name = "last-token",
      .summary = "Give, and compute, only the logits of a decoder's last token that is no padding",
      .changesInterface = true,
      .keepsGeneration = true};

  Error runOn(const Decoder &decoder, PassContext &context) override {
    Graph &graph = context.model().graph();
    if (graph.statedOutputType(decoder.logits).dim(1).is(1))
      return Error::success();
    if (Error error = requireOpset(context, opsetOfBatchDims, info.name))
      return error;
    auto build = [&](Rewriter &rewriter) {
      const Term logits(rewriter, graph.outputs()[decoder.logits]);
      const Type type = Type::tensor(logits.element(), {decoder.tokens.type.dim(0), 1, decoder.vocabulary});
      rewriter.setOutput(graph, decoder.logits, *lastRowsOf(logits, decoder).value());
      rewriter.stateOutputType(graph, decoder.logits, type);
    };
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error = buildOrFail(context, info.name, build))
        return error;
      return passes::Parts();
    });
  }
};

} // namespace

void registerLastToken(Registry &registry) { registry.addPass<LastToken>(); }

} // namespace onnxopt
