// Computes only some positions along an axis of a value.
#pragma once

#include "onnxopt/Toolkit/Lowering.h"

namespace onnxopt {

/// For each operand, the axis whose positions go with those of `axis` in the node's result; or -1 if all positions
/// get the same of it. Nothing unless the node works on each position by itself. With `mayBroadcast`, such an axis
/// may turn out to have length 1.
std::optional<Integers> operandAxesAlong(Node &node, int64_t axis, bool mayBroadcast, Rewriter &rewriter);

/// Some positions of an axis.
struct Pick {
  int64_t axis;
  /// Makes the nodes that take them from the given axis of a value. That axis stays.
  function_ref<builders::Term(const builders::Term &, int64_t axis)> take;
  /// Whether it is just the first or the last, which an axis that is broadcast has too.
  bool isOfOneEnd = false;
  /// Whether each row of the first axis has its own. `take` then always gets the second axis.
  bool isByRow = false;
  /// Whether it must be taken from one value only.
  bool isTakenOnce = false;
};

struct Picked {
  builders::Term term;
  /// The nodes that now compute fewer positions.
  SmallVector<Node *> narrowed;
};

/// The pick of `x`, moved up through all nodes that work on each position by itself, and that serve nothing but one
/// use of `x`.
Picked somePositionsOf(const builders::Term &x, const Pick &pick);

} // namespace onnxopt
