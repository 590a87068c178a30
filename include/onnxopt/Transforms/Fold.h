// Computes what does not depend on a model's inputs. The pass constant-fold decides where that is worth its bytes.
#pragma once

#include "onnxopt/Pass/Pass.h"

namespace onnxopt {

/// Null unless the shape analysis knows every element.
Tensor knownContentsOf(const Value *value, Shapes &shapes);
/// Like `evaluate`, but takes from the shape analysis what it knows, and holds the results to it.
Expected<SmallVector<Tensor>> computeResults(const Node &node, ArrayRef<Tensor> operands, Shapes &shapes);

/// The tensor that a value always is, even if some dozen nodes lie between it and the constants; or null.
Tensor computeConstant(const Value *value, Rewriter &rewriter);
/// Replaces a node whose results can be computed in that way, whatever that adds to the model.
Outcome foldWithOperands(Node &node, Rewriter &rewriter);
/// Replaces a node whose operands are constant, unless its results are large and larger than those.
Outcome foldIfSmall(Node &node, Rewriter &rewriter);

} // namespace onnxopt
