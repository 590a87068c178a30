// Runs the samples, and rounds each weight as soon as they have all gone by its layer.
#pragma once

#include "Compression/Find/Placement.h"
#include "Compression/Round/Rounding.h"

namespace onnxopt::compression {

struct CalibrationRequest {
  ArrayRef<Weight> weights = {};
  /// For each weight.
  std::vector<std::vector<Format>> formats = {};
  /// May be null unless a format is static.
  samples::Source *samples = nullptr;
  /// The activations whose ranges are wanted, each with the bounds of that.
  struct Ranged {
    Value *value;
    Range narrowBounds, wideBounds;
  };
  std::vector<Ranged> ranged = {};
  RangeRule rangeRule = {};
  StaticSettings statics = {};
};

struct Calibration {
  struct Result {
    /// One for each format that was asked for, though a static one may have become one for the weights alone.
    std::vector<Encoding> encodings;
    /// In all samples; 0 if the weight multiplies no data.
    double multiplyAdds = 0;
    bool isIdle = false; ///< Whether it multiplies data, but never in the samples.
    /// Whether no one scale fits all rows of its input, so that its layer stays in floats.
    bool hasUnevenRows = false;
    bool isUnsound = false; ///< Whether its numbers cannot be rounded. It then has no encodings.
  };

  std::vector<Result> results; ///< For each weight.
  Ranges ranges;
};

Expected<Calibration> calibrate(const CalibrationRequest &request, PassContext &context);

} // namespace onnxopt::compression
