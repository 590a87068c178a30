// Which IR version a model needs for what it holds.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt::ops {

struct IrFeature {
  int64_t irVersion = 0; ///< The first that has it.
  std::string description;
};

/// Of the fields and the element types that the model states, one that came last. Metadata is left out of account,
/// since `Editor::setIrVersion` removes what a version lacks of that.
IrFeature newestIrFeatureOf(const Model &model);

} // namespace onnxopt::ops
