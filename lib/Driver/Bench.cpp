#include "Driver/Bench.h"
#include "Driver/Checking.h"

namespace onnxopt::driver {

Expected<BenchResult> bench(const Model &original, const Model &result, std::array<Feed, 2> feeds,
                            const CheckOptions &options, unsigned threads, bool isThorough) {
  const runtime::Backends &backends = options.backends;
  // A worker of its own, so that nothing that ran before takes a share of the machine.
  const runtime::Backends fresh = {backends.reference->clone(), backends.deployment->clone()};
  const bool deploysElsewhere = backends.deployment != backends.reference;
  const runtime::LoadSettings settings = {Mode::Timed, threads};
  std::array<StagedResult, 2> files;
  for (auto [model, file] : llvm::zip(std::array{&original, &result}, files))
    if (Error error = StagedResult::create(*model, options.saving, deploysElsewhere).moveInto(file))
      return error;
  BenchResult measured;
  // The first model that a worker loads pays for the runtime's start.
  if (const Refusal refusal = files[1].open(fresh, settings)->load())
    return refusal.toError("the runtime does not load the model: ");
  measured.timesOriginal = !deploysElsewhere || !files[0].open(fresh, settings)->run(feeds[0]).refusal;
  if (!measured.timesOriginal)
    std::tie(files[0], feeds[0]) = std::pair(files[1], feeds[1]);
  {
    const auto before = files[0].open(fresh, settings), after = files[1].open(fresh, settings);
    const runtime::Effort effort = isThorough ? runtime::Effort{3, 9, 3} : runtime::Effort{2, 5, 1};
    auto timings = runtime::timeSideBySide({before.get(), after.get()}, feeds, effort);
    if (!timings)
      return timings.takeError();
    static_cast<runtime::Timings &>(measured) = *timings;
  }
  for (size_t side = measured.timesOriginal ? 0 : 1; side < 2 && isThorough; ++side)
    measured.layers.at(side) = files.at(side).open(fresh, {Mode::Profiled, threads})->profile(feeds.at(side));
  measured.runtime = llvm::cantFail(fresh.deployment->describe()).name;
  measured.inputs = describe(feeds[1]);
  return measured;
}

Expected<BenchResult> bench(const Model &original, const Model &result, Checker &checker,
                            const runtime::Backends &backends, unsigned threads) {
  std::array<Feed, 2> feeds;
  for (auto [model, feed] : llvm::zip(std::array{&original, &result}, feeds))
    if (Error error = checker.feedFor(*model, 0).moveInto(feed))
      return error;
  CheckOptions options = checker.options;
  options.backends = backends;
  return bench(original, result, std::move(feeds), options, threads, /*isThorough=*/true);
}

tuning::Setup tuningSetupFor(const CheckOptions &options, const Registry &registry, unsigned threads, bool checks) {
  constexpr size_t maxSamples = 1;
  CheckOptions own = options;
  own.backends.deployment = own.backends.reference;
  own.maxSamples = maxSamples;
  own.limits.reset();
  own.progress = [](const Twine &) {};
  tuning::Setup setup = {threads};
  setup.makeUpInputs = [own, &registry](const Model &model) -> Expected<Feed> {
    CheckOptions large = own;
    large.hints.prefersLargeSizes = true;
    auto checker = Checker::create(model, model, registry, large);
    return checker ? (*checker)->feedFor(model, 0) : checker.takeError();
  };
  if (!checks)
    return setup;
  setup.compare = [own, &registry](const Model &before, const Model &after) -> Expected<Refusal> {
    auto checker = Checker::create(before, after, registry, own);
    auto verdict = checker ? (*checker)->check(after) : checker.takeError();
    if (!verdict)
      return verdict.takeError();
    return Refusal::unless(verdict->kind != Verdict::Different, verdict->reason);
  };
  return setup;
}

} // namespace onnxopt::driver
