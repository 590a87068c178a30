// Moves the outliers of a layer's input into its weights, as SmoothQuant does:  x W = (x / s) (s W).
#pragma once

#include "Compression/Inputs.h"
#include "Compression/Ranges.h"
#include "Compression/Scheme.h"

namespace onnxopt::compression {

/// The factor s of each column. Empty for none.
using Smoothing = std::vector<float>;

/// Estimates what 8-bit activations cost the weights that share an input, from a few rows of each.
class NoiseModel {
public:
  NoiseModel(const InputStatistics &inputs, ArrayRef<const Weight *> weights);

  /// The best of a few candidates for a scheme on integers; none unless it is worth the multiplication.
  Smoothing bestSmoothing(const Scheme &scheme) const;
  /// Of the input, once it is divided.
  Range rangeAfter(const Smoothing &smoothing) const;
  /// The power of the noise that rounding the activations adds to one row of the results, for one of the weights.
  double activationNoise(size_t weight, const Scheme &scheme, const Smoothing &smoothing) const;
  /// The same for all, as a share of the power of the results.
  double activationNoiseShare(const Scheme &scheme, const Smoothing &smoothing) const;

private:
  struct Rows {
    std::vector<float> numbers, columnPowers;
    double share; ///< Of all rows of the weight.
  };

  std::vector<double> roundingPowers(const Scheme &scheme, const Smoothing &smoothing) const;
  double weightNoise(const Rows &rows, const Scheme &scheme, const Smoothing &smoothing) const;
  double signalOf(const Rows &rows) const;
  double noiseShare(const Scheme &scheme, const Smoothing &smoothing) const;

  const InputStatistics &inputs;
  std::vector<Rows> weights;
};

} // namespace onnxopt::compression
