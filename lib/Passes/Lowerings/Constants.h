// Computes, in the midst of a lowering, what does not depend on the inputs.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt::lowering {

/// Replaces a node whose results are constant, unless they are large and larger than its operands.
Outcome foldIfSmall(Node &node, Rewriter &rewriter);

} // namespace onnxopt::lowering
