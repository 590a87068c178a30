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
bool has(const Node &node, Property property);
bool hasRole(const Node &node, size_t operand, Role role);
/// Whether the node has just two operands, and they can be swapped.
bool commutes(const Node &node);
/// Whether the node computes each element by itself from operands that broadcast, as Relu, Add and PRelu do.
bool isElementwise(const Node &node);

/// Like `producerOf`, but for any operator with a row. `Editor::recreate` can rebuild such a node.
Node *knownProducerOf(const Value *value);

} // namespace ops

/// The columns of the table by which a pattern can choose its roots. Only a `standardOp` has traits.
enum class Trait : uint16_t {
  Unary = 1,        ///< Each element of the result depends on the same element of the first operand alone.
  Broadcasting = 2, ///< Elementwise over operands that broadcast together.
  Commutative = 4,  ///< In its two operands. `ops::commutes` also knows Max and the like.
  Predicate = 8,    ///< Yields bool.
  Reduction = 16,   ///< One of the Reduce operators.
  Reshaping = 32,   ///< Gives the first operand's elements, in order, in another shape.
  Random = 64,
  Quantization = 128, ///< Marks a quantized tensor; runtimes look for these nodes.
  Idempotent = 256,
  Rearranging = 512, ///< Each element of the result is a copy of one of the first operand.
  Selecting = 1024,  ///< The shape of the results depends on the data, but their size is bounded by the operands'.
  AddedByPlugin = 2048, ///< Its row comes from a plugin. Such a node has none of the other traits; ask its row.
};
bool hasTrait(const Node &node, Trait trait);

/// Whether the opset that holds in `graph` has the operator, and allows `type` for its first operand.
bool opsetHas(const Graph &graph, StringRef opType, ElementType type);
/// Whether the operator of `node` is the same one in that opset of its domain.
bool meansSameAt(const Node &node, int64_t opset);
/// Whether the schema lets the node go without this result.
bool isOptionalResult(const Node &node, size_t index);

/// What the schema says of an attribute that the node leaves out, if that is a number, text or a list of integers.
std::optional<Attribute> defaultAttribute(const Node &node, StringRef name);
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
