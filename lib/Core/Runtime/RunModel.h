// Runs whole models in ONNX Runtime, in a process of their own so that a crash is reported rather than shared.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/IR/Model.h"

#include <map>

namespace onnxopt {

struct RunOutcome {
  /// For each output, its tensors: one, or those of a sequence or map.
  std::vector<std::vector<Tensor>> outputs;
  std::string failure; ///< Empty if it ran.
};

struct RunSettings {
  std::vector<std::string> customOpLibraries;
  /// Feeds are left out once this many have run.
  size_t enough = SIZE_MAX;
  /// One run may take this long, which ends a Loop that would not end itself.
  unsigned seconds = 300;
};

/// Runs `feeds` in turn, and gives up after the third that takes too long. Fails if the runtime does not load the
/// model.
Expected<std::vector<RunOutcome>> runModel(const Model &model, ArrayRef<Feed> feeds, const RunSettings &settings);

} // namespace onnxopt
