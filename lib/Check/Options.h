// What a check is asked to do.
#pragma once

#include "Check/Inputs/Inputs.h"
#include "onnxopt/Metrics/Difference.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Runtime/Backend.h"
#include "onnxopt/Samples/Samples.h"

namespace onnxopt {

struct CheckOptions {
  bool hasSamples() const { return !samples.empty() || givenSamples; }
  /// Samples, or the values or the shape of some input.
  bool givesInputs() const {
    return hasSamples() || !valueFiles.empty() || !hints.values.empty() || !hints.shapes.empty();
  }

  Tolerance tolerance;
  /// What a lossy result must reach on every output. They take the place of the tolerance.
  std::optional<metrics::Limits> limits;

  /// Whether an output may have another float type, or another integer type, as it may for a target.
  bool mayConvertOutputs = false;
  /// Whether a fixed length that has become another is compared as a batch.
  bool followsBatch = true;

  bool usesProbes = true, usesSamples = true;
  /// Whether the deployment backend serves only a lossy result. An exact one has been verified there already.
  bool deploysOnlyLossy = false;
  /// False if the reference only stands in for the target, and its optimizer would misread what is meant for that.
  bool runsOptimized = true;
  InputHints hints; ///< By the names of the original's inputs.
  /// Files of tensors or pictures, each with the name of its input, or with "".
  std::vector<std::pair<std::string, std::string>> valueFiles;
  /// A folder, or what a program gives. Either takes the place of made-up inputs.
  std::string samples;
  std::shared_ptr<samples::Source> givenSamples;
  /// If a pass has calibrated on them, those that it has not seen. Otherwise at most so many are run.
  std::vector<size_t> heldOut;
  size_t maxSamples = SIZE_MAX;
  std::vector<double> pictureMean, pictureDeviation;

  runtime::Backends backends;
  SaveOptions saving; ///< How the result will be written.
  std::function<void(const Twine &activity)> progress = [](const Twine &) {};
};

} // namespace onnxopt
