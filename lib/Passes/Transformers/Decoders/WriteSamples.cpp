// A decoder writes the texts that later passes calibrate on. It runs inside a Loop, so that its cache never leaves
// the runtime.
#include "Transformers/Decoders/DecoderPass.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/Support/FormatVariadic.h>

#include <random>

namespace onnxopt {

using namespace builders;
using namespace decoders;
using runtime::Tokens;
using enum ElementType;

namespace {

/// The caches of the texts that are written together take at most this, unless one alone takes more.
constexpr int64_t maxCacheBytes = 256 << 20;
constexpr int64_t opsetOfCumSum = 11;

/// The first token at which the probabilities add up to `share`.
Term drawn(const Term &logits, const Term &share) {
  const Term sums = op("CumSum", {op("Softmax", logits), Length(1).asScalar(logits.rewriter())});
  const Term numBelow = (sums < share.unsqueeze(1)).cast(Float).reduce("ReduceSum", 1, false);
  return numBelow.clip(0, logits.staticLength(1) - 1).cast(Int64);
}

/// Takes `given` and `shares`, and gives the texts; all are [positions, texts]. A token is drawn where `given` is
/// negative.
void buildWriter(const Model &model, const Decoder &decoder, int64_t length, int64_t batch, Rewriter &rewriter) {
  const Term given(rewriter, rewriter.graph().inputs()[0]), shares(rewriter, rewriter.graph().inputs()[1]);
  const Feed empty = runtime::Generation(decoder).feedFor(std::vector<Tokens>(batch, {0}));
  SmallVector<Value *> initial = {Length(length).asScalar(rewriter).value(), scalar(rewriter, Bool, 1),
                                  given.pick(0, 0).value()};
  SmallVector<Type> types = {Type::tensor(Int64, {}), Type::tensor(Bool, {}), Type::tensor(Int64, {batch})};
  for (const Decoder::Cache &cache : decoder.caches) {
    initial.push_back(rewriter.constant(empty.at(cache.name)));
    types.push_back(cache.type.withShape(Shape(cache.type.rank())));
  }
  Node &loop = rewriter.createNode("", "Loop", initial, {}, initial.size() - 1);
  Graph &body = rewriter.addBody(loop, "body", types);
  rewriter.insertAtEnd(body);

  // The analysis knows no shapes within a body that is not complete.
  auto shaped = [&](Value *value, ArrayRef<int64_t> dims) {
    return op("Reshape", {{rewriter, value}, {rewriter, rewriter.int64s(dims)}});
  };
  const Term step = shaped(body.inputs()[0], {}), wish = given.gather(0, step);
  const Term tokens = where(wish < 0, shaped(body.inputs()[2], batch), wish);
  const Term shapeOfMask = concat({Length(batch).asVector(rewriter), (step + 1).unsqueeze(0)}, 0);
  std::map<std::string, Term> byName = {{decoder.tokens.name, tokens.unsqueeze(1)},
                                        {decoder.mask.name, op("Expand", {step.number(1), shapeOfMask})},
                                        {decoder.positions.name, step.expand({batch, 1})},
                                        {decoder.cacheSwitch.name, (step > 0).unsqueeze(0)}};
  for (auto [cache, carried] : llvm::zip_equal(decoder.caches, body.inputs().drop_front(3)))
    byName[cache.name] = {rewriter, carried};
  const auto arguments = llvm::map_to_vector(model.graph().inputs(), [&](const Value *input) {
    return input->isInitializer() ? rewriter.constant(input->initializer())
                                  : byName.at(input->name().str()).cast(input->statedType().elementType()).value();
  });
  const SmallVector<Value *> results = rewriter.importModel(model, arguments);

  const Term logits =
      shaped(ops::Cast::build(rewriter, results[decoder.logits], Float), {batch, decoder.vocabulary});
  rewriter.addOutput(body, *rewriter.create("Identity", body.inputs()[1]), types[1]);
  rewriter.addOutput(body, *drawn(logits, shares.gather(0, step)).value(), types[2]);
  for (auto [cache, type] : llvm::zip_equal(decoder.caches, llvm::drop_begin(types, 3)))
    rewriter.addOutput(body, *results[cache.output], type);
  rewriter.addOutput(body, *tokens.value(), types[2]);
  const Ports outputs = {{loop.results().back(), "texts", Type::tensor(Int64, {length, batch})}};
  rewriter.setInterface(nullptr, &outputs);
}

int64_t batchFor(const Decoder &decoder, int64_t count, int64_t length) {
  int64_t bytes = 0;
  for (const Decoder::Cache &cache : decoder.caches)
    bytes +=
        length * bitWidth(cache.type.elementType()) / 8 *
        productOf(llvm::map_range(cache.type.shape(), [](const Dim &dim) { return dim.constant().value_or(1); }));
  const int64_t most =
      decoder.tokens.type.dim(0).is(1) ? 1 : std::max<int64_t>(maxCacheBytes / std::max<int64_t>(bytes, 1), 1);
  return llvm::divideCeilSigned(count, llvm::divideCeilSigned(count, most));
}

struct WriteSamples : DecoderPass {
  static constexpr PassInfo info{
      "write-samples", "Have a decoder write the texts that later passes calibrate on, unless there are samples"};
  Option<int64_t> count{*this, "count", 64, "How many texts"};
  Option<int64_t> length{*this, "length", 128, "The tokens of each"};
  Option<int64_t> seed{*this, "seed", 0, "Another number gives other texts"};
  Option<Path> samples{*this, "samples", {}, "If there are such, it does nothing; by default those of --samples"};

  Error validate(const Registry &) override {
    constexpr int64_t most = 4096;
    return *count >= 1 && *count <= most && *length >= 2 && *length <= most
               ? Error::success()
               : fail("it writes 1 to 4096 texts of 2 to 4096 tokens");
  }

  Error runOn(const Decoder &decoder, PassContext &context) override {
    if (!samples->text.empty() || context.samples())
      return Error::success();
    auto texts = write(decoder, context);
    if (!texts)
      return leave("there are no samples", inContext(texts.takeError(), "", "the model does not generate: "),
                   context);
    auto source = samples::ofPrompts(context.model(), std::move(*texts));
    if (source)
      context.setSamples(std::move(*source));
    return source.takeError();
  }

  static Expected<std::unique_ptr<runtime::Runner>> loadWriter(const Decoder &decoder, int64_t numTokens,
                                                               int64_t batch, PassContext &context) {
    const std::unique_ptr<Model> model = context.model().clone();
    if (Error error =
            context.runOn(*model, [](PassContext &own) { return requireOpset(own, opsetOfCumSum, "sampling"); }))
      return error;
    auto writer = parseModel(
        llvm::formatv(
            R"(<ir_version: {0}, opset_import: ["" : {1}]> writer (int64[{2}, {3}] given, float[{2}, {3}] shares) => () {{})",
            std::max<int64_t>(model->irVersion(), 4), model->graph().opset(), numTokens, batch)
            .str(),
        Format::Text);
    if (!writer)
      return writer.takeError();
    if (Error error = context.runOn(**writer, [&](PassContext &own) {
          return buildOrFail(own, info.name,
                             [&](Rewriter &rewriter) { buildWriter(*model, decoder, numTokens, batch, rewriter); });
        }))
      return error;
    return context.backends().reference->load(**writer, {runtime::Mode::Timed, parallel::threadCount()});
  }

  Expected<std::vector<Tokens>> write(const Decoder &decoder, PassContext &context) const {
    auto limit = contextLengthOf(decoder, context.model());
    if (!limit)
      return limit.takeError();
    const int64_t numTokens = std::min(*length, limit->value_or(INT64_MAX)),
                  batch = batchFor(decoder, *count, numTokens);
    auto writer = loadWriter(decoder, numTokens, batch, context);
    if (!writer)
      return writer.takeError();
    constexpr unsigned secondsOfDay = 86400;
    (*writer)->secondsOfPatience = secondsOfDay;

    const std::optional<int64_t> firstToken = llvm::cantFail(ExportFolder::of(context.model())).firstToken;
    std::mt19937 generator(*seed);
    std::vector<Tokens> texts;
    while (std::ssize(texts) < *count) {
      context.progress("writing texts", static_cast<double>(texts.size()) / static_cast<double>(*count));
      Tokens given = runtime::openingTokens(decoder, batch, generator());
      given.resize(numTokens * batch, -1);
      // Some tokenizers start each text with a token of its own, and others do not.
      for (int64_t text = 1; firstToken && *firstToken < decoder.vocabulary && text < batch; text += 2)
        given[batch + text] = std::exchange(given[text], *firstToken);
      std::vector<double> shares(given.size());
      std::ranges::generate(shares, [&] { return static_cast<double>(generator()) / 0x1p32; });
      const runtime::RunOutcome outcome =
          (*writer)->run({{"given", Tensor::ofIntegers(Int64, {numTokens, batch}, given)},
                          {"shares", Tensor::ofReals(Float, {numTokens, batch}, shares)}});
      if (outcome.refusal)
        return outcome.refusal.toError();
      const Tokens all = outcome.outputs[0][0].transposed({1, 0}).integers();
      for (int64_t text = 0; text < batch; ++text)
        texts.push_back(ArrayRef(all).slice(text * numTokens, numTokens));
    }
    texts.resize(*count);
    return texts;
  }
};

} // namespace

void registerWriteSamples(Registry &registry) { registry.addPass<WriteSamples>(); }

} // namespace onnxopt
