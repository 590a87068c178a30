// What the inputs and outputs of a model are for, as far as their names, their types and their readers tell.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt {

enum class InputKind {
  Other,
  Cache,       ///< The keys or values of earlier tokens.
  CacheSwitch, ///< Tells a merged decoder whether it gets a cache.
  Mask,        ///< 1 for a token, and 0 for padding.
  Positions,
  Lengths,
};

InputKind kindOfInput(StringRef name, const Type &type);
/// Whether an input belongs to what a decoder attends to, and so stays the same from step to step.
bool isOfEncoder(StringRef name);
/// The names that the output may have which gives a cache for the next step.
SmallVector<std::string> namesOfNextCache(StringRef input);
using metrics::isCacheOutput;
bool mayScaleNoise(StringRef name);
/// The dynamic axis along which a cache grows.
std::optional<int64_t> timeAxisOfCache(const Type &type);

/// How the graph uses an integer input.
struct Usage {
  int64_t limit = INT64_MAX; ///< Of the shortest table that it indexes.
  Integers comparedWith;     ///< The numbers that are worth trying, if the graph tests for some.
};

Usage usageOf(const Value &input, Shapes &shapes);

} // namespace onnxopt
