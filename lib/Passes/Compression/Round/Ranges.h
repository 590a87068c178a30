// The ranges to which static quantization clips activations.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// Holds 0.
struct Range {
  /// False if the value was always empty, 0 or not finite.
  bool isUsable() const { return low < high; }
  double low = 0, high = 0;
};

using Ranges = llvm::DenseMap<const Value *, Range>;

struct RangeRule {
  enum class Method {
    LeastError, ///< What is expected to lose the least on new inputs.
    MinMax,
    Percentile, ///< Leaves out the rest of the elements, half at each end.
  };

  Method method = Method::LeastError;
  double percentile = 100;
  bool isSymmetric = false;
};

/// An activation's integers take 255 steps, or 127 each way if they are centred on 0.
constexpr double stepsInAll = 255, stepsEachWay = 127;
constexpr int middleOfUInt8 = 128;

double stepOf(Range range, bool isSymmetric);

/// Counts numbers by their first 16 bits, so that it needs no range beforehand. Passes over those that are not
/// finite.
class Histogram {
public:
  static constexpr size_t numBins = 1 << 16;
  static constexpr uint64_t bytesHeld = numBins * sizeof(uint64_t);

  void add(const Tensor &tensor);
  Range rangeBy(const RangeRule &rule) const;

private:
  double headroom(double affordable) const;

  std::vector<uint64_t> counts;
  float low = 0, high = 0;
  /// Of the logarithms of the tensors' largest magnitudes.
  double numPeaks = 0, sumOfPeaks = 0, squaresOfPeaks = 0;
};

} // namespace onnxopt::compression
