// Nodes that many patterns make.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// A constant target with which Reshape, without allowzero, turns `from` into `to` for all sizes, 0 included.
std::optional<Integers> constantTarget(const Type &from, ArrayRef<Dim> to);
/// `data` in `shape`, by no node or one with constant parameters; else with the target of `like`, if that is a
/// Reshape to this shape whose target means the same for `data`. Null if there is no such way.
Value *buildReshape(Rewriter &rewriter, Value *data, ArrayRef<Dim> shape, const Node *like = nullptr);

/// Gathers constant positions of an axis. Null if they are many, or if the blocks that would be copied are so small
/// that a Gather is slow.
Value *buildGather(Rewriter &rewriter, Value *data, int64_t axis, ArrayRef<int64_t> indices);
constexpr int64_t maxGatherIndices = 4096;

/// A node like `node` that reads `operand` first.
Node &withFirstOperand(const Node &node, Value *operand, Rewriter &rewriter);
/// Whether runtimes can be expected to have the operator for a type that the model has not used it with.
bool runsOn(StringRef opType, ElementType type, Rewriter &rewriter);

/// `tensor`, of a real type, with each element multiplied by `factorAt(index)`; computed when it is read.
/// Null if an element would overflow, or in a 16-bit type if much would underflow.
Tensor scaledTensor(const Tensor &tensor, std::vector<double> factors, std::function<size_t(int64_t)> factorAt);
Tensor scaledTensor(const Tensor &tensor, double factor);
/// Null if a value is not finite in `type`.
Tensor finiteTensor(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> values);

} // namespace onnxopt
