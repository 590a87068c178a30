// Access to libonnx's operator schemas.
#pragma once

#include "onnxopt/Ops/Operators.h"

namespace onnxopt {

struct Definition;

/// Null unless the node fits its schema.
const Definition *definitionOf(const Node &node);
/// The same, but also null unless the node is a `standardOp`.
const Definition *standardDefinitionOf(const Node &node);
/// Whether an attribute stands for a parameter of the function that holds the node.
bool refersToParameter(const Node &node);
/// Whether the node is an operator of a domain and opset that libonnx knows, and fits its schema.
bool fitsSchema(const Node &node);
/// Whether the domain is one of ONNX's own, at an opset newer than libonnx knows.
bool isNewerThanKnown(const Opset &opset);

/// `constantOf` without a copy of the handle. The tensor is the model's own, or else it is put into `scratch`.
const Tensor &borrowConstant(const Value *value, Tensor &scratch);
/// The row of a node that fits no schema: a plugin's or else a vendor's. The node may not fit it.
const ops::Row *customRowOf(const Node &node);
/// Whether equal operands give equal results, with no other effect. An operator without a row is not pure.
bool isPure(const Node &node);

/// For the trace, such as "the input 'x'" or "Relu 'y'".
std::string describeOrigin(const Value *value);

/// Runs libonnx's inference on a node that fits its schema and has no body. `data` holds the operands that are
/// small constants. Yields no types when it cannot be run safely, and an error if it finds the node wrong.
Expected<SmallVector<Type>> inferWithLibonnx(const Node &node, ArrayRef<Type> operands, ArrayRef<Tensor> data);

} // namespace onnxopt
