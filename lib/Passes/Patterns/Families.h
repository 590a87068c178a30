// The built-in patterns, one function for each file.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

using Patterns = std::vector<Pattern>;

/// ONNX's and ONNX Runtime's operators whose rows pass a test.
Pattern::Roots rootsWhere(function_ref<bool(const ops::Row &)> isRoot);
Pattern::Roots rootsWith(ops::Property property);

/// Whether the node is the last of a Gelu or a normalization that is spelt out, and that the target runs as one.
bool endsFusedActivation(const Node &node, Rewriter &rewriter);

Patterns eliminationPatterns();
Patterns castPatterns();
Patterns arithmeticPatterns();
Patterns broadcastPatterns();
Patterns reshapePatterns();
Patterns movementPatterns();
Patterns transposePatterns();
Patterns slicePatterns();
Patterns concatPatterns();
Patterns reductionPatterns();
Patterns activationPatterns();
Patterns normalizationPatterns();
Patterns layerPatterns();
Patterns scalePatterns();
Patterns matMulPatterns();
Patterns padPatterns();
Patterns quantizationPatterns();
Patterns controlFlowPatterns();
Patterns sequencePatterns();

} // namespace onnxopt
