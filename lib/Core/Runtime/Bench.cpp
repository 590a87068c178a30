#include "Runtime/Bench.h"

#include "Runtime/Ort.h"
#include "Support/Buffer.h"
#include "Support/Process.h"

#include <chrono>
#include <cmath>
#include <fstream>

namespace onnxopt {
namespace {

constexpr size_t warmUps = 3, minPairs = 9, maxPairs = 5000;
constexpr double budget = 3;

double secondsOf(function_ref<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Timing timingOf(double load, std::vector<double> seconds) {
  llvm::sort(seconds);
  return {load, seconds[seconds.size() / 2], seconds[seconds.size() / 4], seconds[seconds.size() * 3 / 4]};
}

BenchResult measure(Ort::Env &env, const std::array<std::string, 2> &paths, const std::array<Feed, 2> &feeds,
                    const RunSettings &settings, unsigned threads) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(static_cast<int>(threads)).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  // Otherwise the idle session's threads would take the cores from the other's.
  options.AddConfigEntry("session.force_spinning_stop", "1");
  for (const std::string &library : settings.customOpLibraries)
    options.RegisterCustomOpsLibrary(library.c_str());
  // The first session of a process pays for the runtime's start.
  limitTime(settings.seconds);
  static_cast<void>(Ort::Session(env, paths[1].c_str(), options));
  std::vector<Ort::Session> sessions;
  std::array<double, 2> loads = {};
  for (size_t side : {0, 1})
    loads[side] = secondsOf([&] { sessions.emplace_back(env, paths[side].c_str(), options); });
  std::array<std::vector<double>, 2> seconds;
  std::vector<double> ratios;
  double spent = 0;
  for (size_t pair = 0; ratios.size() < minPairs || (spent < budget && ratios.size() < maxPairs); ++pair) {
    limitTime(settings.seconds);
    std::array<double, 2> took = {};
    for (size_t side : {pair % 2, 1 - pair % 2})
      spent += took[side] = secondsOf([&] { ort::run(sessions[side], feeds[side]); });
    if (pair < warmUps)
      continue;
    seconds[0].push_back(took[0]);
    seconds[1].push_back(took[1]);
    ratios.push_back(took[1] / took[0]);
  }
  const Timing ratio = timingOf(0, ratios);
  return {{timingOf(loads[0], seconds[0]), timingOf(loads[1], seconds[1])},
          std::ssize(ratios),
          (ratio.low <= 1 && ratio.high >= 1) || std::abs(ratio.median - 1) < 0.02};
}

} // namespace

Expected<BenchResult> benchModels(std::array<const Model *, 2> models, const std::array<Feed, 2> &feeds,
                                  const RunSettings &settings, unsigned threads) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::array paths = {(*folder)->file("original.onnx"), (*folder)->file("result.onnx")};
  for (auto [model, path] : llvm::zip(models, paths))
    if (Error error = ort::save(*model, path))
      return error;
  const std::string resultPath = (*folder)->file("result"), failurePath = (*folder)->file("failure");
  const std::string death = runInChild([&] {
    try {
      auto env = ort::environment();
      if (!env)
        throw std::runtime_error(llvm::toString(env.takeError()));
      const BenchResult result = measure(*env, paths, feeds, settings, threads);
      std::ofstream(resultPath).write(reinterpret_cast<const char *>(&result), sizeof result);
    } catch (const std::exception &error) {
      std::ofstream(failurePath) << error.what();
    }
  });
  if (BenchResult result = {}; std::ifstream(resultPath).read(reinterpret_cast<char *>(&result), sizeof result))
    return result;
  std::string complaint;
  std::getline(std::ifstream(failurePath), complaint);
  return fail("the runtime " + (death.empty() ? "says: " + complaint : death));
}

} // namespace onnxopt
