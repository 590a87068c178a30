// Finds the part of an output in which noise does the most harm.
//
// Noise that is pooled over a whole output can hide a ruined result in two ways. Small numbers drown beside large
// ones, as a detector's scores do beside its boxes. And an offset passes for signal, as in a pressure in pascals.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt::metrics {

class SignalMeter {
public:
  /// The tensors have one shape.
  void add(const Tensor &wanted, const Tensor &got);
  /// How many times the noise, as a share of the signal, is greater in the worst part than in the whole.
  double worstOverPooled() const;

private:
  struct Sums {
    void add(double wanted, double got);
    Sums &operator+=(const Sums &other);
    double noiseShare() const;

    double count = 0, sum = 0, squares = 0, noise = 0, peak = 0;
  };

  /// The worst of the groups into which gaps in magnitude divide the slices along one axis.
  double worstBand(std::vector<Sums> slices) const;

  Sums whole;
  /// For each axis, its slices. Empty for an axis that is very long, or whose length varies.
  std::vector<std::vector<Sums>> axes;
};

} // namespace onnxopt::metrics
