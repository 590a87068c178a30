// What a check is asked to do.
#pragma once

#include "Check/Inputs.h"
#include "Toolkit/Difference.h"

namespace onnxopt {

/// What a lossy result must reach on every output.
struct Quality {
  std::optional<double> minSnr, maxKl, minCosine;
  double minTop1 = 0;
};

struct CheckOptions {
  Tolerance tolerance;
  std::optional<Quality> quality; ///< Takes the place of the tolerance.

  /// Whether an output may have another real type, or another integer type, as it may for a target.
  bool mayConvertOutputs = false;
  /// Whether a fixed length that has become another is compared as a batch.
  bool followsBatch = true;

  InputHints hints; ///< By the names of the original's inputs.
  /// Files of tensors or pictures, each with the name of its input, or with "".
  std::vector<std::pair<std::string, std::string>> valueFiles;
  std::string samples; ///< A folder. Takes the place of made-up inputs.
  std::vector<double> pictureMean, pictureDeviation;

  std::vector<std::string> customOpLibraries;
  std::string runtimeLibrary; ///< Empty for our own.
  SaveOptions saving;         ///< How the result will be written.
  std::function<void(const Twine &activity)> progress = [](const Twine &) {};
};

} // namespace onnxopt
