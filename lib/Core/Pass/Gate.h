// The one check that every rewrite must pass: the nodes that it makes or changes can be loaded and run.
#pragma once

#include "IR/Journal.h"
#include "onnxopt/Pass/Rewriter.h"

namespace onnxopt {

/// The nodes that a rewrite has made or changed, and that still stand. Copies of the model's own are left out.
SmallVector<const Node *> nodesToCheck(const Edits &edits);
/// The nodes that now read a value of another element type than before.
SmallVector<const Node *> readersOfRetypedValues(const Edits &edits, Shapes &shapes);
/// Refuses a value in the place of one that provably had another shape.
Refusal checkReplacedShapes(const Edits &edits, Shapes &shapes);

/// Refuses one of `nodes` that does not fit its schema, or else the target if there is one.
Refusal checkGate(ArrayRef<const Node *> nodes, const Edits &edits, Shapes &shapes, const targets::Target *target);
/// Refuses to make the codes of a MatMulNBits constant before its scales are.
Refusal checkBlockKernels(const Edits &edits);

} // namespace onnxopt
