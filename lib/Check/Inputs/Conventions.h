// What the inputs and outputs of a model are for, as far as their names, their types and their readers tell.
#pragma once

#include "onnxopt/Analysis/Decoder.h"
#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt {

using metrics::isCacheOutput;
bool mayScaleNoise(StringRef name);
/// How the graph uses an integer input.
struct Usage {
  int64_t limit = INT64_MAX; ///< Of the shortest table that it indexes.
  Integers comparedWith;     ///< The numbers that are worth trying, if the graph tests for some.
};

Usage usageOf(const Value &input, Shapes &shapes);

} // namespace onnxopt
