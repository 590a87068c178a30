#include "Compression/Timing.h"

#include <onnxopt/Toolkit/Quality.h>

#include <cmath>

namespace onnxopt::compression {
namespace {

constexpr int leastRuns = 4, mostRuns = 200;
constexpr double enoughSeconds = 1.5;

/// Token ids, positions and masks are such.
bool runsAlongTokens(const Tensor &tensor) {
  return tensor.rank() == 2 && tensor.numElements() != 0 &&
         (isInteger(tensor.elementType()) || tensor.elementType() == ElementType::Bool);
}

Tensor withoutLastColumns(const Tensor &tensor, int64_t count) {
  const int64_t columns = tensor.dims()[1];
  std::vector<int64_t> kept;
  for (auto [index, number] : llvm::enumerate(tensor.integers()))
    if (static_cast<int64_t>(index) % columns < columns - count)
      kept.push_back(number);
  return Tensor::ofIntegers(tensor.elementType(), {tensor.dims()[0], columns - count}, kept);
}

} // namespace

Feed feedForTiming(const Model &model, Feed sample, runtime::Trial &trial) {
  if (llvm::none_of(model.graph().outputs(),
                    [](const Value *output) { return quality::isCacheOutput(output->name()); }))
    return sample;
  // A mask is longer than the ids by the tokens in the cache.
  int64_t tokens = INT64_MAX;
  for (const Tensor &tensor : llvm::make_filter_range(llvm::make_second_range(sample), runsAlongTokens))
    tokens = std::min(tokens, tensor.dims()[1]);
  Feed step = sample;
  for (Tensor &tensor : llvm::make_filter_range(llvm::make_second_range(step), runsAlongTokens))
    tensor = withoutLastColumns(tensor, tokens - 1);
  return llvm::errorToBool(trial.run(step).takeError()) ? sample : step;
}

Expected<double> secondsOf(const Model &model, const Feed &feed) {
  auto trial = runtime::Trial::create(model, runtime::Trial::Purpose::Timing);
  if (!trial)
    return trial.takeError();
  double least = INFINITY, spent = 0;
  for (int run = 0; run < leastRuns || (run < mostRuns && spent < enoughSeconds); ++run) {
    auto seconds = (*trial)->time(feed);
    if (!seconds)
      return seconds;
    least = std::min(least, *seconds);
    spent += *seconds;
  }
  return least;
}

} // namespace onnxopt::compression
