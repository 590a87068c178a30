// Runs whole models in ONNX Runtime.
#pragma once

#include "Runtime/Worker.h"

namespace onnxopt {

struct RunOutcome {
  runtime::Outputs outputs;
  std::string failure; ///< Empty if it ran.
};

struct RunSettings {
  std::vector<std::string> customOpLibraries;
  /// Feeds are left out once this many have run.
  size_t enough = SIZE_MAX;
  unsigned seconds = runtime::defaultSeconds; ///< For one run.
};

/// Runs `feeds` in turn, and gives up after the third that takes too long. Fails if the runtime does not load the
/// model.
Expected<std::vector<RunOutcome>> runModel(const Model &model, ArrayRef<Feed> feeds, const RunSettings &settings);

} // namespace onnxopt
