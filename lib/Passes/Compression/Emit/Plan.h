// Rewrites a model so that its weights are stored as they were rounded.
#pragma once

#include "Compression/Emit/Quantizer.h"

namespace onnxopt::compression {

struct Plan {
  std::vector<Weight> weights;
  /// One for each weight; null to leave it.
  std::vector<const Encoding *> encodings;
  Ranges ranges;
  StaticSettings statics = {};

  /// The same plan for a copy of the model.
  Plan forCopy(const Model &model, const Model &copy) const;
};

/// Makes one rewrite of that name. `onStored` gets the position of each weight as soon as its encoding can go.
Error applyPlan(const Plan &plan, StringRef name, const selectors::NodeSelection &excluded, PassContext &context,
                function_ref<void(size_t)> onStored = nullptr);

} // namespace onnxopt::compression
