// Small questions that many patterns ask. All of them accept null.
#pragma once

#include "onnxopt/Ops/Views.h"
#include "onnxopt/Pass/Rewriter.h"

namespace onnxopt::matchers {

/// The number in a constant of one element, of any rank.
std::optional<double> scalarOf(const Value *value);
/// The number that all elements are: of a constant, of a ConstantOfShape, or of a rearrangement of those.
std::optional<double> fillOf(const Value *value);
/// Whether `actual` is `ideal` as `type` holds it, give or take the few digits that exporters write.
bool isAbout(std::optional<double> actual, double ideal, ElementType type);

/// An operand and a one-element constant that a binary node joins.
struct WithScalar {
  Value *operand;
  double number;
};
/// Matches `opType(operand, number)`, and the other order if the operator commutes.
std::optional<WithScalar> withScalar(const Node *node, StringRef opType);
/// Matches a multiplication or division of floats by a finite number other than 0, as `operand * number`.
std::optional<WithScalar> asScaling(const Node *node);
/// The operand of a binary node that is not `known`, if the other is.
Value *otherOperand(const Node *node, const Value *known);

/// The shape that these values broadcast to; nothing if a rank is unknown.
std::optional<Shape> broadcastShapeOf(ArrayRef<Value *> values, Rewriter &rewriter);
/// Whether the result of a broadcasting node has the shape of this operand.
bool keepsShapeOf(const Node &node, const Value *operand, Rewriter &rewriter);
/// The x of `x * x` or `Pow(x, 2)`.
Value *squaredValue(const Value *value, Rewriter &rewriter);
/// One type for each operand of the node.
SmallVector<Type> operandTypesOf(const Node &node, Shapes &shapes);

/// The node, if any, that would turn a change in the last bit of `value` into a large one: a Floor, a comparison, a
/// Cast to an integer or the like that `value` reaches without a layer or a squashing function on the way. For
/// example, Ceil(n * 160 / 441) is 16000 for n = 44100, but Ceil(n * 0.36281...) is 16001.
const Node *magnifierOfRounding(const Value *value);

/// Whether the node is a Softmax between two products of activations, as in attention. The summary counts these.
bool looksLikeAttention(const Node &node);

Integers permuted(ArrayRef<int64_t> values, ArrayRef<int64_t> perm);
bool isIdentity(ArrayRef<int64_t> perm);
/// The attribute `axis`, counted from the front of the first operand.
std::optional<int64_t> axisOf(const Node &node, int64_t fallback, Rewriter &rewriter);

} // namespace onnxopt::matchers
