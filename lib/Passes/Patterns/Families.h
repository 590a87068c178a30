// The built-in patterns, one function for each file.
#pragma once

#include "Patterns/Build.h"
#include "Patterns/Match.h"

namespace onnxopt {

using Patterns = std::vector<Pattern>;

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
Patterns affinePatterns();
Patterns scalePatterns();
Patterns matMulPatterns();
Patterns padPatterns();
Patterns quantizationPatterns();
Patterns controlFlowPatterns();
Patterns sequencePatterns();

} // namespace onnxopt
