// What a pass tells `PassContext::redefine` when it changes, on purpose, what the model computes.
#pragma once

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::passes {

/// A model that lives on inside the redefined one. A check runs both, and compares them at the part's ports.
struct Part {
  /// Null for the model as it was before the redefinition.
  std::shared_ptr<const Model> model = {};
  /// By the names of the part's ports: the values of the new main graph that stand for them. A port that is not
  /// listed has kept its name.
  std::map<std::string, const Value *> inputs = {}, outputs = {};
  /// What inputs of the new model must hold for it to compute this part.
  Feed conditions = {};
  /// For messages.
  std::string description = "the model as it was";
};

using Parts = std::vector<Part>;

} // namespace onnxopt::passes
