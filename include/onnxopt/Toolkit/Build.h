// Nodes that many patterns make.
#pragma once

#include "onnxopt/Ops/Views.h"
#include "onnxopt/Pass/Rewriter.h"

namespace onnxopt::builders {

/// A constant of rank 0.
Value *scalar(Editor &editor, ElementType type, double number);
/// A node of another domain than ONNX's own. The domain is imported at version 1, unless it is there already.
Node &customNode(Editor &editor, StringRef qualifiedOpType, ArrayRef<Value *> operands,
                 ArrayRef<Attribute> attributes = {}, size_t numResults = 1);

/// A constant target with which Reshape, without allowzero, turns `from` into `to` for all sizes, 0 included.
std::optional<Integers> constantTarget(const Type &from, ArrayRef<Dim> to);
/// `data` in `shape`, by no node or one with constant parameters; else with the target of `like`, if that is a
/// Reshape to this shape whose target means the same for `data`. Null if there is no such way.
Value *buildReshape(Rewriter &rewriter, Value *data, ArrayRef<Dim> shape, const Node *like = nullptr);

/// Gathers constant positions of an axis. Null if they are many, or if the blocks that would be copied are so small
/// that the target is slow at it.
Value *buildGather(Rewriter &rewriter, Value *data, int64_t axis, ArrayRef<int64_t> indices);
constexpr int64_t maxGatherIndices = 4096;

/// A node like `node` that reads `operand` first.
Node &withFirstOperand(const Node &node, Value *operand, Rewriter &rewriter);
/// Whether the opset has the operator for a first operand of `type`, and the target can run it.
bool targetRuns(StringRef opType, ElementType type, Rewriter &rewriter);

/// `tensor`, of a real type, with each element multiplied by `factors[factorAt(index)]`; computed when it is read.
/// Null if an element would overflow, or in a 16-bit type if much would underflow.
Tensor scaledTensor(const Tensor &tensor, std::vector<double> factors, std::function<size_t(int64_t)> factorAt);
Tensor scaledTensor(const Tensor &tensor, double factor);
/// Null if a value is not finite in `type`.
Tensor finiteTensor(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> values);

using PatternFunction = std::function<Outcome(Node &, Rewriter &)>;

/// Wraps a pattern whose result is rounded otherwise than what it replaces. The pattern then declines where
/// `matchers::magnifierOfRounding` finds a node that would magnify the difference.
PatternFunction unlessRoundingMatters(PatternFunction pattern);

} // namespace onnxopt::builders
