// What ONNX's own library can do for a pass: define an operator by others, convert it, and check a model.
#pragma once

#include "onnxopt/IR/Editor.h"

namespace onnxopt {

/// Nodes that can stand in for one node.
class Expansion {
public:
  /// The body of the function by which ONNX defines the node's operator. `operands` has one type for each operand.
  static Expected<Expansion> ofDefinition(const Node &node, ArrayRef<Type> operands);
  /// What ONNX's version converter makes of a node without bodies in another opset of ONNX's own domain. It does
  /// not know every change of meaning; the pass convert-opset does the rest.
  static Expected<Expansion> inOpset(const Node &node, ArrayRef<Type> operands, int64_t opset);

  /// Whether the node can stay as it is.
  bool isSame() const { return !body; }
  /// Makes the nodes, reading the operands of `node`. Returns one value for each of its results.
  SmallVector<Value *> build(Editor &editor, const Node &node) const;

private:
  std::shared_ptr<const Model> body;
};

namespace ops {

/// What libonnx expects of the results of a standard node without bodies, given the types of its operands and the
/// contents of those that are small constants. Its lengths can be wrong, so they serve only as an estimate.
SmallVector<Type> guessResultTypes(const Node &node, ArrayRef<Type> operands, ArrayRef<Tensor> contents);
/// Refuses a node that does what the schema of its operator forbids, as in "Gather does not take float8e4m3fn in
/// opset 21". Operators that ONNX does not define, and unknown types, pass.
Refusal checkSchema(const Node &node, function_ref<const Type &(const Value *)> typeOf);
/// Whether ONNX defines the operator of a standard node by others, in any opset.
bool hasDefinition(const Node &node);
/// Whether an operator of ONNX's own has the attribute in that opset.
bool definesAttribute(int64_t opset, StringRef opType, StringRef attribute);
/// Whether a runtime without a kernel for the node can run the function that defines it. That fails in an opset in
/// which an operator of the function has changed since it was written.
bool hasFunctionInItsOpset(const Node &node);

} // namespace ops

/// The newest opset of ONNX's own domain, and the newest IR version, that we know.
int64_t newestOpset();
int64_t newestIrVersion();
/// Whether an opset of ONNX's own domain has the operator, and has not deprecated it.
bool opsetDefines(int64_t opset, StringRef opType);
/// Whether any opset has the operator.
bool isOnnxOperator(StringRef opType);
/// Runs ONNX's full checker and its strict shape inference, without reading large weights.
Error checkSpecification(const Model &model);

} // namespace onnxopt
