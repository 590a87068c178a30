// Makes up inputs that a model is likely to accept.
#pragma once

#include "Runtime/RunModel.h"
#include "onnxopt/Pass/Registry.h"

namespace onnxopt {

/// What the user says of the inputs, by their names.
struct InputHints {
  std::map<std::string, SmallVector<int64_t>> shapes;
  Feed values;
};

/// Seeded feeds, the most promising first. Dims respect what the shape analysis knows of them, and indices stay
/// within the tables that they index. Inputs with defaults are fed only if a hint gives them a value.
Expected<std::vector<Feed>> drawFeeds(const Model &model, const InputHints &hints);

} // namespace onnxopt
