// Operators that are computed without the runtime, with the same bits. That spares most runs its start, and keeps a
// large weight out of memory.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// Null for what is left to the runtime.
Tensor evaluateDirectly(Node &node, ArrayRef<Tensor> operands);

/// The parts of that. All operands are numeric.
namespace direct {

/// The runtime is faster on more elements than these, its start included.
constexpr int64_t maxMovedElements = 1 << 20, maxComputedElements = 1 << 18;

/// For operators that only copy elements.
Tensor moved(const Node &node, ArrayRef<Tensor> operands);
/// For integer arithmetic, comparisons, logic, and Casts from and to integers.
Tensor computedExactly(const Node &node, ArrayRef<Tensor> operands);
/// The operands in the shape that they broadcast to; none if they do not, or it is empty or too large.
SmallVector<Tensor> broadcastTogether(ArrayRef<Tensor> operands);

} // namespace direct
} // namespace onnxopt
