// The ranges to which static quantization clips activations.
#pragma once

#include "Compression/Formats/Coding.h"

namespace onnxopt::compression {

/// What the samples have shown of an activation.
struct Calibrated {
  Range in(const Coding &coding) const { return coding.isWide() ? wide : narrow; }

  /// For codes of 8 bits and of 16.
  Range narrow = {}, wide = {};
  /// Whether it held only small whole numbers, as a mask does. The codes then hold those exactly.
  bool isWhole = false;
  bool holdsMaskValue = false;
};

using Ranges = llvm::DenseMap<const Value *, Calibrated>;

struct RangeRule {
  enum class Method {
    LeastError, ///< What is expected to lose the least on new inputs.
    MinMax,
    Percentile, ///< Leaves out the rest of the elements, half at each end.
  };

  Method method = Method::LeastError;
  double percentile = 100;
};

/// Counts numbers by their first 16 bits, so that it needs no range beforehand. Passes over those that are not
/// finite.
class Histogram {
public:
  static constexpr size_t numBins = 1 << 16;
  static constexpr uint64_t bytesHeld = numBins * sizeof(uint64_t);

  void add(const Tensor &tensor);
  /// No range reaches past `bounds`.
  Range rangeBy(const RangeRule &rule, const Coding &coding, Range bounds) const;
  bool isWhole() const;
  /// Whether a huge number, such as the -10000 of masked positions, stands beside far smaller ones.
  bool holdsMaskValue() const;

private:
  double headroom(double affordable) const;

  std::vector<uint64_t> counts;
  float low = 0, high = 0;
  bool hasFractions = false;
  /// Of the logarithms of the tensors' largest magnitudes.
  double numPeaks = 0, sumOfPeaks = 0, squaresOfPeaks = 0;
};

} // namespace onnxopt::compression
