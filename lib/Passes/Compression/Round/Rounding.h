// Rounds a weight to a grid. With the statistics of its inputs, each rounding error is made up for in the weights
// that are still to be rounded, as in GPTQ.
#pragma once

#include "Compression/Transform/Smoothing.h"

namespace onnxopt::compression {

/// A weight in one format.
struct Encoding {
  Format format;
  /// With its columns multiplied by the smoothing.
  RoundedMatrix matrix = {};
  /// Null for none. The weights that share an input share this.
  std::shared_ptr<const Smoothing> smoothing = {};
  /// Of the activations, for a format that scales them by row.
  int zeroPoint = middleOfUInt8;
  /// For a static format: the range of the smoothed input, and how far rounding moves the mean of each channel.
  Range smoothedRange = {};
  std::vector<float> meanErrors = {};
  /// Estimates of the power of the errors in one row of the layer's results, by their causes.
  double weightNoise = 0, activationNoise = 0;
};

struct RoundingSettings {
  /// Null without samples, or for a weight that multiplies no data.
  const InputStatistics *inputs = nullptr;
  /// Whether to spend time on the ranges of the blocks, and on the estimate of the noise.
  bool isThorough = false;
  /// For each row, or empty.
  std::vector<float> leastScales = {};
};

/// Fills in the matrix, the mean errors and the noise. False if a number is not finite, or too large.
bool round(const Weight &weight, const RoundingSettings &settings, Encoding &encoding);
/// What the codes stand for, as float[rows, columns], times `factor` and without the smoothing.
Tensor decodedMatrix(const Encoding &encoding, double factor);

} // namespace onnxopt::compression
