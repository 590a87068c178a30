#include "Tuning/Race.h"

#include <cmath>

namespace onnxopt::tuning {
namespace {

using runtime::Runner;

/// Within the whole model, the other layers push a window's weights out of the caches between two of its runs.
class AfterBallast final : public Runner {
public:
  AfterBallast(Runner &runner, llvm::MutableArrayRef<char> ballast) : runner(runner), ballast(ballast) {}

  Refusal load() override { return runner.load(); }
  runtime::RunOutcome run(const Feed &feed) override { return runner.run(feed); }
  Expected<double> time(const Feed &feed) override {
    constexpr size_t cacheLine = 64;
    for (size_t place = 0; place < ballast.size(); place += cacheLine)
      ++ballast[place];
    return runner.time(feed);
  }

private:
  Runner &runner;
  llvm::MutableArrayRef<char> ballast;
};

size_t bytesOfBallast(const Model &model) {
  constexpr size_t largestCache = 64 << 20;
  size_t bytes = 0;
  for (const Value *weight : model.graph().initializers())
    bytes += weight->initializer() ? weight->initializer().byteSize() : 0;
  return std::min(bytes, largestCache);
}

double errorBetween(const Tensor &wanted, const Tensor &got) {
  if (wanted.dims() != got.dims())
    return INFINITY;
  // Enough to rank forms by.
  constexpr int64_t mostCompared = 1 << 18;
  std::vector<double> first(std::min(wanted.numElements(), mostCompared)), second = first;
  wanted.readReals(0, first);
  got.readReals(0, second);
  double largest = std::numeric_limits<double>::min(), error = 0;
  for (auto [a, b] : llvm::zip_equal(first, second))
    if (std::isfinite(a)) {
      largest = std::max(largest, std::abs(a));
      error = std::isnan(b) ? INFINITY : std::max(error, std::abs(a - b));
    }
  return error / largest;
}

} // namespace

Race::Race(PassContext &context)
    : backend(context.backends().deployment->clone()), threads(context.tuningSetup().threads),
      ballast(bytesOfBallast(context.model())) {}

Expected<Contestant> Race::enter(const Model &model, Feed feed) {
  auto runner = backend->load(model, {runtime::Mode::Timed, threads});
  if (!runner)
    return runner.takeError();
  runtime::RunOutcome outcome = (*runner)->run(feed);
  if (outcome.refusal)
    return outcome.refusal.toError();
  return Contestant{std::move(*runner), std::move(feed), std::move(outcome.outputs)};
}

Expected<runtime::Timings> Race::run(const Contestant &holder, const Contestant &challenger) {
  AfterBallast old(*holder.runner, ballast), fresh(*challenger.runner, ballast);
  auto time = [&](runtime::Effort effort) {
    return runtime::timeSideBySide({&old, &fresh}, {holder.feed, challenger.feed}, effort);
  };
  // In its second run, a runtime still sets up its memory.
  if (Error error = fresh.time(challenger.feed).takeError())
    return error;
  constexpr double clearlySlower = 1.15;
  auto glance = time({.warmUps = 0, .leastPairs = 1, .seconds = 0.02});
  if (!glance || glance->ratio > clearlySlower)
    return glance;
  auto first = time({.warmUps = 0, .leastPairs = 5, .seconds = 0.15});
  constexpr double slightlyFaster = 0.98;
  if (!first || !first->isWithinNoise || first->ratio > slightlyFaster)
    return first;
  // Noise may hide a small gain, but seldom shows the same one twice.
  auto second = time({.warmUps = 0, .leastPairs = 9, .seconds = 0.15});
  if (second)
    second->isWithinNoise = second->ratio > slightlyFaster;
  return second;
}

double errorBetween(const Contestant &first, const Contestant &second) {
  if (first.outputs.size() != second.outputs.size())
    return INFINITY;
  double error = 0;
  for (auto [wanted, got] : llvm::zip_equal(first.outputs, second.outputs))
    if (wanted.size() == 1 && got.size() == 1)
      error = std::max(error, errorBetween(wanted[0], got[0]));
  return error;
}

} // namespace onnxopt::tuning
