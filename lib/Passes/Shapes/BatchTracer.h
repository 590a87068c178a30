// Makes a model that was frozen at one batch size take another.
#pragma once

#include "onnxopt/Plugin.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {

struct BatchChange {
  llvm::MapVector<Value *, int64_t> axes; ///< The inputs, each with its batch axis.
  int64_t oldSize = 0;
  Dim newSize;
};

/// Rewrites the main graph so that it computes for each sample what it did before. The stated types are left for
/// the caller to change. The error names the node at which the axis is lost.
Error changeBatch(const BatchChange &change, PassContext &context);

inline bool drawsRandomNumbers(const Node &node) {
  return ops::has(node, ops::Property::Random) && node.isUsed() && !isOp(node, "Dropout");
}

} // namespace onnxopt
