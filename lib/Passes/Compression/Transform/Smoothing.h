// Moves the outliers of a layer's input into its weights, as SmoothQuant does:  x W = (x / s) (s W).
#pragma once

#include "Compression/Formats/Channels.h"
#include "Compression/Round/Ranges.h"
#include "Compression/Transform/Inputs.h"

namespace onnxopt::compression {

/// The factor s of each column. Empty for none.
using Smoothing = std::vector<float>;

/// Estimates what 8-bit activations cost the weights that share an input.
class NoiseModel {
public:
  NoiseModel(const InputStatistics &inputs, ArrayRef<const Weight *> weights);

  /// The best of a few candidates; none unless it is worth the multiplication.
  Smoothing bestSmoothing(const Format &format) const;
  /// For uint8 rows that are scaled one by one. It is low for an input that is hardly ever negative, as after a
  /// Gelu.
  int bestZeroPoint(const Smoothing &smoothing) const { return rowSteps(smoothing).zeroPoint; }
  /// Of the input, once it is divided.
  Range rangeAfter(const Smoothing &smoothing) const;
  /// The power of the noise that rounding the activations adds to one row of the results, for one of the weights.
  double activationNoise(size_t weight, const Format &format, const Smoothing &smoothing) const;
  /// The same for all, as a share of the power of the results.
  double activationNoiseShare(const Format &format, const Smoothing &smoothing) const;

private:
  struct Columns {
    const Matrix *matrix;
    /// Of each: the sum of the squares, and the largest magnitude.
    std::vector<float> powers, peaks;
  };

  struct RowSteps {
    int zeroPoint;
    double meanSquare;
  };

  RowSteps rowSteps(const Smoothing &smoothing) const;
  std::vector<double> roundingPowers(const Format &format, const Smoothing &smoothing) const;
  std::vector<Smoothing> candidates(const Format &format) const;
  std::vector<double> weightNoises(const Matrix &matrix, const Format &format,
                                   ArrayRef<Smoothing> candidates) const;
  double signalOf(const Columns &weight) const;

  const InputStatistics &inputs;
  std::vector<Columns> weights;
};

} // namespace onnxopt::compression
