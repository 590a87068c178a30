#include "Driver/Decoding.h"

#include "Check/Deployment/TargetRuntime.h"
#include "Check/Running/StagedResult.h"
#include "Driver/Genai.h"
#include "onnxopt/IO/ExportFolder.h"
#include "onnxopt/Support/Parallel.h"

namespace onnxopt::driver {

using runtime::Padding;
using runtime::Runner;

std::optional<Decoding> Decoding::of(const Model &original, const Model &result, const CheckOptions &options) {
  const auto before = llvm::expectedToOptional(Decoder::of(original)),
             after = llvm::expectedToOptional(Decoder::of(result));
  if (!before || !after || before->vocabulary != after->vocabulary)
    return std::nullopt;
  return Decoding({&original, &result}, {*before, *after}, options);
}

Expected<std::unique_ptr<Runner>> Decoding::open(const Model &model, const runtime::LoadSettings &settings) const {
  if (isGenai)
    return openInGenai(model, options->saving, *backend, settings);
  auto staged =
      StagedResult::create(model, options->saving, /*keepsVersions=*/backend != options->backends.reference);
  if (!staged)
    return staged.takeError();
  return staged->open({options->backends.reference, backend}, settings);
}

Expected<runtime::Transcript> Decoding::sampleOriginal(bool isLossy) const {
  // A loss is a mean, which takes many tokens.
  constexpr size_t fewTexts = 3, fewTokens = 12, manyTexts = 8, manyTokens = 48;
  auto folder = ExportFolder::of(*models[0]);
  if (!folder)
    return folder.takeError();
  const int64_t context =
      std::min(decoders[1].contextLength.value_or(INT64_MAX), folder->contextLength.value_or(INT64_MAX));
  const bool isLong = isLossy && std::cmp_greater_equal(context, manyTokens);
  runtime::Tokens opening;
  if (folder->firstToken.value_or(INT64_MAX) < decoders[0].vocabulary)
    opening.push_back(folder->firstToken.value_or(0));
  auto runner = options->backends.reference->load(*models[0], {Mode::Optimized, parallel::threadCount()});
  if (!runner)
    return runner.takeError();
  return runtime::Transcript::sample(decoders[0], **runner, isLong ? manyTexts : fewTexts,
                                     isLong ? manyTokens : fewTokens, opening);
}

Verdict Decoding::check(bool isLossy) const {
  options->progress("check: generating with the original");
  auto transcript = sampleOriginal(isLossy);
  if (!transcript)
    return verdictOf(Verdict::Undecided, inContext(transcript.takeError(), "", "the original does not generate: "));

  options->progress("check: generating with the result");
  constexpr Padding paddings[] = {Padding::AtEnd, Padding::AtStart};
  auto runner = open(*models[1], {Mode::Optimized, parallel::threadCount()});
  auto outcome = runner ? transcript->replay(decoders[1], **runner, ArrayRef(paddings).take_front(isGenai ? 1 : 2))
                        : runner.takeError();
  Verdict verdict =
      outcome ? Verdict()
              : verdictOf(Verdict::Different, inContext(outcome.takeError(), "", "the result does not generate: "));
  verdict.runtime = llvm::expectedToOptional(backend->describe()).value_or(runtime::Backend::Description()).name;
  if (verdict.kind != Verdict::Same)
    return verdict;

  const std::string name = models[1]->graph().outputs()[decoders[1].logits]->name().str();
  verdict.isLossy = isLossy;
  verdict.runs = verdict.generatingRuns = outcome->numRuns;
  verdict.outputs.push_back({.name = name, .difference = outcome->difference, .scores = outcome->scorer.scores()});
  constexpr double leastSnr = 50, leastCoarseSnr = 20;
  const double snr = outcome->difference.snr();
  Refusal refusal = outcome->scorer.check(options->limits.value_or(metrics::Limits()), &metrics::Score::mean);
  const bool isCoarse = deployment::roundsCoarsely(*models[0]) || deployment::letsRuntimeRound(*models[0]);
  if (!isLossy && !(snr >= (isCoarse ? leastCoarseSnr : leastSnr)))
    refusal = Refusal("a signal-to-noise ratio of " + metrics::spellFigure(metrics::SignalToNoise, snr));
  if (refusal) {
    verdict.kind = Verdict::Different;
    verdict.reason = "when it generates, " + quote(name) + " has " + refusal.reason;
  }
  return verdict;
}

Expected<BenchResult> Decoding::bench(unsigned context, unsigned threads) const {
  constexpr size_t numSteps = 16;
  const int64_t most = decoders[1].contextLength.value_or(INT64_MAX) - 2 * static_cast<int64_t>(numSteps);
  constexpr int64_t usualContext = 128;
  const int64_t length = context != 0 ? context : std::min(usualContext, most);
  if (length > most || length < 1)
    return fail("the model's context has no room for a prompt of " + Twine(length) +
                " tokens, and for steps after it");
  const runtime::Tokens prompt = runtime::openingTokens(decoders[0], length, 0);

  BenchResult measured;
  std::array<std::unique_ptr<Runner>, 2> runners;
  std::array<Feed, 2> prompts, steps;
  auto prepare = [&](size_t side, size_t model) {
    prompts.at(side) = runtime::Generation(decoders.at(model)).feedFor(prompt);
    return open(*models.at(model), {Mode::Timed, threads}).moveInto(runners.at(side));
  };
  measured.timesOriginal = !llvm::errorToBool(prepare(0, 0)) &&
                           (backend == options->backends.reference || !runners[0]->run(prompts[0]).refusal);
  const size_t first = measured.timesOriginal ? 0 : 1;
  // Anew, so that the time of loading is taken too.
  if (Error error = llvm::joinErrors(prepare(0, first), prepare(1, 1)))
    return error;
  auto ofPrompt = runtime::timeSideBySide({runners[0].get(), runners[1].get()}, prompts,
                                          {.warmUps = 1, .leastPairs = 3, .seconds = 2});
  if (!ofPrompt)
    return ofPrompt.takeError();

  for (auto [runner, step, model] : llvm::zip_equal(runners, steps, std::array<size_t, 2>{first, 1})) {
    runtime::Generation generation(decoders.at(model));
    if (Error error = generation.append(*runner, prompt).takeError())
      return error;
    step = generation.feedFor(runtime::Tokens{prompt[0]});
  }
  auto ofStep = runtime::timeSideBySide({runners[0].get(), runners[1].get()}, steps,
                                        {.warmUps = 2, .leastPairs = numSteps, .seconds = 0});
  if (!ofStep)
    return ofStep.takeError();
  static_cast<runtime::Timings &>(measured) = *ofPrompt;
  measured.decoding = {length, *ofStep};
  measured.runtime = llvm::cantFail(backend->describe()).name;
  measured.inputs = "a prompt of " + counted(length, "token");
  return measured;
}

} // namespace onnxopt::driver
