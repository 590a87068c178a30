#include "Compression/Choose/Timing.h"

namespace onnxopt::compression {
namespace {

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

Feed feedForTiming(const Model &model, Feed sample, runtime::Runner &runner) {
  if (llvm::none_of(model.graph().outputs(),
                    [](const Value *output) { return metrics::isCacheOutput(output->name()); }))
    return sample;
  // A mask is longer than the ids by the tokens in the cache.
  int64_t tokens = INT64_MAX;
  for (const Tensor &tensor : llvm::make_filter_range(llvm::make_second_range(sample), runsAlongTokens))
    tokens = std::min(tokens, tensor.dims()[1]);
  Feed step = sample;
  for (Tensor &tensor : llvm::make_filter_range(llvm::make_second_range(step), runsAlongTokens))
    tensor = withoutLastColumns(tensor, tokens - 1);
  return runner.run(step).refusal ? sample : step;
}

} // namespace onnxopt::compression
