// The built-in patterns, one function for each file.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

using Patterns = std::vector<Pattern>;

/// Whether the node is the last of a Gelu or a normalization that is spelt out, and that the target runs as one.
bool endsFusedActivation(const Node &node, Rewriter &rewriter);

/// Wraps a pattern that may make a Gather. If the target would misread it, it is folded, or the pattern declines.
builders::PatternFunction unlessGatherIsMisread(builders::PatternFunction pattern);

/// What hoist-pick does, whatever nodes that adds.
Pattern pickedOnly();

Patterns eliminationPatterns();
Patterns castPatterns();
Patterns arithmeticPatterns();
Patterns broadcastPatterns();
Patterns reshapePatterns();
Patterns movementPatterns();
Patterns transposePatterns();
Patterns slicePatterns();
Patterns pickPatterns();
Patterns concatPatterns();
Patterns reductionPatterns();
Patterns activationPatterns();
Patterns normalizationPatterns();
Patterns layerPatterns();
Patterns permutationPatterns();
Patterns scalePatterns();
Patterns matMulPatterns();
Patterns padPatterns();
Patterns quantizationPatterns();
Patterns controlFlowPatterns();
Patterns loopPatterns();
Patterns sequencePatterns();

} // namespace onnxopt
