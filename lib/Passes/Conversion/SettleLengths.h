// Rewrites the nodes for which a model's loader infers another length than its kernel gives.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// From this opset on, shape inference agrees with the kernels that a pool's window cannot start in the padding.
constexpr int64_t opsetOfShorterPools = 22;

/// With `inAnyOpset`, pools are also rewritten in a model of that opset or a later one.
void settleLengths(PassContext &context, StringRef rewriteName, bool inAnyOpset);

/// In opset 10, gives the dynamic lengths that a Slice changes names of their own.
void nameSlicedLengths(PassContext &context, StringRef rewriteName);

} // namespace onnxopt
