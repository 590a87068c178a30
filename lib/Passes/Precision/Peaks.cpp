#include "Precision/Peaks.h"

#include "Precision/Masks.h"

#include <cmath>

namespace onnxopt {
namespace {

class PeakMeter final : public samples::Observer {
public:
  PeakMeter(ArrayRef<samples::Watch> watches, PassContext &context) : watches(watches), context(context) {}

  void see(size_t position, const Tensor &tensor) override {
    if (tensor.numElements() == 0)
      return;
    const Value *value = watches[position].value;
    Peak &peak = peaks[value];
    const double largest = largestIn(tensor, {false, false});
    const bool mayHoldMask = largest >= nearlyInfinite && value->producer() && leadsToSoftmax(*value->producer());
    peak.magnitude = std::max(peak.magnitude, mayHoldMask ? largestIn(tensor, {true, false}) : largest);
    peak.holdsMask |= mayHoldMask;
  }
  void finish(size_t) override {}
  void progress(double share) override { context.progress("measuring the ranges", share); }

  Peaks peaks;

private:
  ArrayRef<samples::Watch> watches;
  PassContext &context;
};

bool followsFromOperands(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return isOp(node, "Constant") || (row && (row->range == ops::Range::Bounded || row->rearranges()));
}

} // namespace

double largestIn(const Tensor &tensor, Infinities ignored) {
  // As integers, which order as the magnitudes do and let the loop be vectorized.
  const auto far = std::bit_cast<int32_t>(static_cast<float>(nearlyInfinite)),
             infinite = std::bit_cast<int32_t>(INFINITY);
  const int32_t limitIfNegative = ignored.low ? far : infinite, limitIfPositive = ignored.high ? far : infinite;
  int32_t largest = 0;
  tensor.forEachChunk([&](StringRef bytes) {
    int32_t most = largest;
    for (size_t index = 0; index < bytes.size() / sizeof most; ++index) {
      int32_t bits = 0;
      std::memcpy(&bits, bytes.data() + index * sizeof bits, sizeof bits);
      const int32_t magnitude = bits & INT32_MAX, limit = bits < 0 ? limitIfNegative : limitIfPositive;
      most = std::max(most, magnitude < limit ? magnitude : 0);
    }
    largest = most;
  });
  return std::bit_cast<float>(largest);
}

Expected<Peaks> measurePeaks(samples::Source &source, PassContext &context) {
  std::vector<samples::Watch> watches;
  auto watch = [&](Value *value) {
    if (const Type &type = context.shapes().typeOf(value);
        type.isTensor() && type.elementType() == ElementType::Float && value->isUsed())
      watches.push_back({value, 0});
  };
  for (Value *input : context.model().graph().inputs())
    if (!input->isInitializer())
      watch(input);
  auto isComputed = [](const Value *operand) { return operand && !constantOf(operand); };
  context.model().graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (!followsFromOperands(node) && llvm::any_of(node.operands(), isComputed))
        llvm::for_each(node.results(), watch);
  });
  PeakMeter meter(watches, context);
  if (Error error = samples::watchInStages(context.model(), source, watches, meter))
    return error;
  return std::move(meter.peaks);
}

} // namespace onnxopt
