// What the nodes that a rewrite makes take over from those that it removes.
#pragma once

#include "IR/Journal.h"

namespace onnxopt {

/// A layer that takes the place of one layer gets its name and metadata, as the Gemm does that a MatMul and an Add
/// become. New nodes also get the marks of the old ones.
void handOnNamesAndMarks(const Edits &edits);

} // namespace onnxopt
