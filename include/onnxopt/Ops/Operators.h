// What is known of ONNX's operators.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Table/Row.h"

namespace onnxopt {

/// The operator type, if the node is of ONNX's own domain and can be taken at its word: we know its opset (7 or
/// later), its operands and attributes fit the schema, and no attribute refers to a function's parameter.
/// Otherwise empty. So a required operand or result of such a node is never null.
StringRef standardOp(const Node &node);
inline bool isOp(const Node &node, StringRef opType) {
  return node.opType() == opType && !standardOp(node).empty();
}

/// The producer of `value` if that is a standard operator (of the type `opType`, if given) and is not kept.
Node *producerOf(const Value *value, StringRef opType = "");

namespace ops {

/// The node's row in the operator table: that of a `standardOp`, of an operator of "ai.onnx.ml", of one of ONNX
/// Runtime's, or one that a plugin has added. Null if there is none, or if the node does not fit it. So the first
/// operand of a node with a row is never null if it is data.
const Row *rowOf(const Node &node);

// Short forms. A node without a row is of the kind Other, and has no property.
Kind kindOf(const Node &node);
inline bool is(const Node &node, Kind kind) { return kindOf(node) == kind; }
bool has(const Node &node, Property property);
/// Whether each element of a result is a copy of an element of the first operand.
bool rearranges(const Node &node);
bool hasRole(const Node &node, size_t operand, Role role);
/// Whether the node has just two operands, and they can be swapped.
bool commutes(const Node &node);
/// Whether the node computes each element by itself from operands that broadcast, as Relu, Add and PRelu do.
bool isElementwise(const Node &node);

/// Like `producerOf`, but for any operator with a row. `Editor::recreate` can rebuild such a node.
Node *knownProducerOf(const Value *value);

} // namespace ops

/// Whether the opset that holds in `graph` has the operator, and allows `type` for its first operand.
bool opsetHas(const Graph &graph, StringRef opType, ElementType type);
/// Whether the operator of `node` is the same one in that opset of its domain.
bool meansSameAt(const Node &node, int64_t opset);
/// Whether the schema lets the node go without this result.
bool isOptionalResult(const Node &node, size_t index);

/// What the schema says of an attribute that the node leaves out, if that is a number, text or a list of integers.
std::optional<Attribute> defaultAttribute(const Node &node, StringRef name);
/// All that have one, by name.
SmallVector<Attribute> defaultAttributes(const Node &node);
/// The name that the schema gives the type of an operand or a result, such as "T" or "tensor(int64)". Those of one
/// name have one type, except in nodes with bodies. Empty for a node that fits no schema.
StringRef operandConstraint(const Node &node, size_t index);
StringRef resultConstraint(const Node &node, size_t index);
/// Whether a tensor of `type` meets that constraint of the node's operator.
bool constraintAllows(const Node &node, StringRef constraint, ElementType type);

/// The tensor that `value` always is, or null. Sees through Constant; refuses inputs with defaults, and kept
/// values.
Tensor constantOf(const Value *value);
/// The elements of a small integer constant.
std::optional<SmallVector<int64_t>> constantIntegers(const Value *value);
/// The number that all elements of a constant are.
std::optional<double> constantSplat(const Value *value);

} // namespace onnxopt
