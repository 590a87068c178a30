// Access to libonnx's operator schemas.
#pragma once

#include "onnxopt/Ops/Operators.h"

namespace onnxopt {

/// Whether the node is an operator of a domain and opset that libonnx knows, and fits its schema.
bool fitsSchema(const Node &node);
/// The opset in which the node's operator last changed. The node fits its schema.
int64_t sinceVersion(const Node &node);
/// Whether the domain is one of ONNX's own, at an opset newer than libonnx knows.
bool isNewerThanKnown(const Opset &opset);

/// Whether equal operands give equal results, with no other effect. `isCustomPure` speaks for unknown operators.
bool isPure(const Node &node, function_ref<bool(const Node &)> isCustomPure);

/// Runs libonnx's inference on a node that fits its schema and has no body. `data` holds the operands that are
/// small constants. Yields no types when it cannot be run safely, and an error if it finds the node wrong.
Expected<SmallVector<Type>> inferWithLibonnx(const Node &node, ArrayRef<Type> operands, ArrayRef<Tensor> data);

} // namespace onnxopt
