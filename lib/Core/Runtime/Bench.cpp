#include "Runtime/Bench.h"

#include <chrono>
#include <cmath>

namespace onnxopt {
namespace {

constexpr size_t warmUps = 3, minPairs = 9, maxPairs = 5000;
constexpr double budgetSeconds = 3;
/// Medians that are closer than this share count as equal.
constexpr double noise = 0.02;

double secondsOf(function_ref<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Timing timingOf(double load, std::vector<double> seconds) {
  llvm::sort(seconds);
  return {load, seconds[seconds.size() / 2], seconds[seconds.size() / 4], seconds[seconds.size() * 3 / 4]};
}

BenchResult measure(const std::array<std::string, 2> &paths, const std::array<Feed, 2> &feeds,
                    const std::string &library, const runtime::LoadSettings &forTiming) {
  // An engine of its own, so that nothing that ran before takes a share of the machine.
  runtime::Engine engine(library);
  // The first model that a worker loads pays for the runtime's start.
  engine.loadFile(paths[1], forTiming);
  std::array<std::unique_ptr<runtime::LoadedModel>, 2> models;
  std::array<double, 2> loads = {};
  for (size_t side : {0, 1}) {
    loads[side] = secondsOf([&] { models[side] = engine.loadFile(paths[side], forTiming); });
    models[side]->setInputs(feeds[side]);
  }
  std::array<std::vector<double>, 2> seconds;
  std::vector<double> ratios;
  double spent = 0;
  for (size_t pair = 0; ratios.size() < minPairs || (spent < budgetSeconds && ratios.size() < maxPairs); ++pair) {
    std::array<double, 2> took = {};
    for (size_t side : {pair % 2, 1 - pair % 2})
      took[side] = models[side]->time();
    spent += took[0] + took[1];
    if (pair < warmUps)
      continue;
    seconds[0].push_back(took[0]);
    seconds[1].push_back(took[1]);
    ratios.push_back(took[1] / took[0]);
  }
  const Timing ratio = timingOf(0, ratios);
  return {{timingOf(loads[0], seconds[0]), timingOf(loads[1], seconds[1])},
          std::ssize(ratios),
          (ratio.low <= 1 && ratio.high >= 1) || std::abs(ratio.median - 1) < noise,
          engine.describe()};
}

} // namespace

Expected<BenchResult> benchModels(const std::array<runtime::StagedModel::Ref, 2> &files,
                                  const std::array<Feed, 2> &feeds, const std::string &library,
                                  runtime::LoadSettings settings) {
  settings.purpose = runtime::Purpose::Timing;
  try {
    return measure({files[0]->path(), files[1]->path()}, feeds, library, settings);
  } catch (const runtime::Failure &failure) {
    return fail(failure.sentence());
  }
}

} // namespace onnxopt
