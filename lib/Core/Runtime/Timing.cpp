#include "onnxopt/Runtime/Timing.h"

#include <chrono>
#include <cmath>

namespace onnxopt::runtime {
namespace {

constexpr size_t maxPairs = 5000;
/// Medians that are closer than this share count as equal.
constexpr double noise = 0.02;

Timing timingOf(double load, std::vector<double> seconds) {
  llvm::sort(seconds);
  return {load, seconds[seconds.size() / 2], seconds[seconds.size() / 4], seconds[seconds.size() * 3 / 4]};
}

} // namespace

Expected<Timings> timeSideBySide(std::array<Runner *, 2> models, const std::array<Feed, 2> &feeds, Effort effort) {
  using Clock = std::chrono::steady_clock;
  auto secondsSince = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  std::array<double, 2> loads = {};
  for (const size_t side : {0, 1}) {
    const Clock::time_point start = Clock::now();
    if (const Refusal refusal = models[side]->load())
      return refusal.toError("the runtime does not load the model: ");
    loads[side] = secondsSince(start);
  }
  std::array<std::vector<double>, 2> seconds;
  std::vector<double> ratios;
  const Clock::time_point start = Clock::now();
  auto goesOn = [&] {
    return ratios.size() < effort.leastPairs || (secondsSince(start) < effort.seconds && ratios.size() < maxPairs);
  };
  for (size_t pair = 0; goesOn(); ++pair) {
    std::array<double, 2> took = {};
    for (const size_t side : {pair % 2, 1 - pair % 2})
      if (Error error = models[side]->time(feeds[side]).moveInto(took[side]))
        return error;
    if (pair < effort.warmUps)
      continue;
    seconds[0].push_back(took[0]);
    seconds[1].push_back(took[1]);
    ratios.push_back(took[1] / took[0]);
  }
  const Timing ratio = timingOf(0, ratios);
  return Timings{{timingOf(loads[0], seconds[0]), timingOf(loads[1], seconds[1])},
                 std::ssize(ratios),
                 ratio.median,
                 (ratio.low <= 1 && ratio.high >= 1) || std::abs(ratio.median - 1) < noise};
}

} // namespace onnxopt::runtime
