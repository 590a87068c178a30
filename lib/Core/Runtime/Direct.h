// Operators that are computed without the runtime, with the same bits. That spares most runs its start, and keeps a
// large weight out of memory.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// Null for what is left to the runtime.
Tensor evaluateDirectly(Node &node, ArrayRef<Tensor> operands);
/// The part of that for operators that only copy elements. All operands are numeric.
Tensor moveDirectly(const Node &node, ArrayRef<Tensor> operands);

} // namespace onnxopt
