// The builder. New nodes are written as a formula of terms, such as `x * op("Sigmoid", x)`. Each step makes its
// nodes at once, in the form that the opset needs. A step that lacks a fact, such as a rank, ends the rewrite,
// which is then undone.
#pragma once

#include "onnxopt/Pass/Pattern.h"
#include "onnxopt/Toolkit/Match.h"

namespace onnxopt::builders {

/// These end the running rewrite, unless their condition holds or there is a value. Without a reason, the node is
/// not what the rewrite is about.
[[noreturn]] void decline(const Twine &reason = "");
void require(bool holds, const Twine &reason = "", Refusal::Cause cause = Refusal::Cause::Guard);
template <typename T> T required(std::optional<T> value, const Twine &reason = "") {
  require(value.has_value(), reason);
  return std::move(*value);
}
/// The same for what static shapes or constant operands would settle.
void requireStatic(bool holds, const Twine &reason = "a length is dynamic");
template <typename T> T requiredStatic(std::optional<T> value, const Twine &reason = "a length is dynamic") {
  requireStatic(value.has_value(), reason);
  return std::move(*value);
}

class Term;

/// The length of an axis. Nodes that compute it are made only if it is dynamic and is really needed.
class Length {
public:
  Length(int64_t number) : dim(number) {}
  Length(Dim dim, std::function<Term()> compute) : dim(std::move(dim)), compute(std::move(compute)) {}

  /// A vector of one int64.
  Term asVector(Rewriter &rewriter) const;
  Term asScalar(Rewriter &rewriter) const;

  Dim dim;

private:
  friend Length combine(StringRef opType, const Length &a, const Length &b, const Dim &result);
  std::function<Term()> compute;
};

using Lengths = SmallVector<Length, 4>;

/// `result` is what the operator makes of the two dims.
Length combine(StringRef opType, const Length &a, const Length &b, const Dim &result);
Length operator+(const Length &a, const Length &b);
Length operator-(const Length &a, const Length &b);
Length operator*(const Length &a, const Length &b);
Length productOf(ArrayRef<Length> lengths);

/// A value, or else an operand that is left out. Negative axes count from the end.
class Term {
public:
  Term() = default;
  Term(Rewriter &rewriter, Value *value) : editor(&rewriter), held(value) {}

  explicit operator bool() const { return held != nullptr; }
  Value *value() const { return held; }
  Rewriter &rewriter() const;

  Type type() const { return rewriter().typeOf(held); }
  ElementType element() const;
  int64_t rank() const;
  /// Counted from the front.
  int64_t axis(int64_t written) const;
  Length length(int64_t axis) const;
  Lengths lengths() const;
  int64_t staticLength(int64_t axis) const;
  Integers staticShape() const;
  /// Null unless it is a constant.
  Tensor tensor() const { return constantOf(held); }
  /// The elements of a constant. `what` is such as "its axes".
  Integers integers(const Twine &what) const;

  /// Constants of this term's element type.
  Term number(double value) const;
  Term numbers(ArrayRef<int64_t> dims, ArrayRef<double> values) const;

  Term cast(ElementType to) const;
  /// In float32 if it is a narrower float.
  Term widened() const;
  Term transpose(ArrayRef<int64_t> perm) const;
  /// Moves one axis, and keeps the order of the others.
  Term moveAxis(int64_t from, int64_t to) const;
  Term unsqueeze(ArrayRef<int64_t> axes) const;
  Term squeeze(ArrayRef<int64_t> axes) const;
  /// With axes of length 1 at the end, up to `rank`.
  Term withTrailingAxes(int64_t rank) const;
  Term reshape(ArrayRef<Length> lengths) const;
  /// As a vector.
  Term flat() const;
  /// As a matrix, whose columns start at `axis`.
  Term flattenedAt(int64_t axis) const;
  Term expand(ArrayRef<Length> lengths) const;
  Term slice(int64_t axis, int64_t start, int64_t end = INT32_MAX, int64_t step = 1) const;
  /// One of `count` equal parts of an axis.
  Term part(int64_t axis, int64_t index, int64_t count) const;
  Term reversed(int64_t axis) const;
  Term gather(int64_t axis, const Term &indices) const;
  Term gather(int64_t axis, ArrayRef<int64_t> indices) const;
  /// Takes one position, and drops the axis.
  Term pick(int64_t axis, int64_t index) const;
  /// The amounts before each axis, then those after each.
  Term pad(ArrayRef<int64_t> amounts, double fill = 0) const;
  Term reduce(StringRef opType, ArrayRef<int64_t> axes, bool keepDims = true) const;
  Term clip(std::optional<double> low, std::optional<double> high) const;

private:
  Rewriter *editor = nullptr;
  Value *held = nullptr;
};

using Terms = SmallVector<Term>;

/// The single result of an operator, such as "Relu" or "com.microsoft.Gelu".
Term op(StringRef opType, ArrayRef<Term> operands, ArrayRef<Attribute> attributes = {});
Term concat(ArrayRef<Term> parts, int64_t axis);
/// Joins along a new axis, which is counted from the front.
Term stack(ArrayRef<Term> parts, int64_t axis);
Term where(const Term &condition, const Term &yes, const Term &no);
/// The shape that a Gather gives. `axis` is counted from the front.
Lengths gatheredLengths(const Term &data, int64_t axis, const Term &indices);
Term vectorOf(Rewriter &rewriter, ArrayRef<Length> lengths);
/// 0, 1, ... up to `count`, in int64.
Term positions(Rewriter &rewriter, const Length &count);
SmallVector<Value *> valuesOf(ArrayRef<Term> terms);

inline Term operator-(const Term &x) { return op("Neg", x); }
inline Term operator+(const Term &a, const Term &b) { return op("Add", {a, b}); }
inline Term operator-(const Term &a, const Term &b) { return op("Sub", {a, b}); }
inline Term operator*(const Term &a, const Term &b) { return op("Mul", {a, b}); }
inline Term operator/(const Term &a, const Term &b) { return op("Div", {a, b}); }
inline Term operator>(const Term &a, const Term &b) { return op("Greater", {a, b}); }
inline Term operator<(const Term &a, const Term &b) { return op("Greater", {b, a}); }
inline Term operator&(const Term &a, const Term &b) { return op("And", {a, b}); }
inline Term operator|(const Term &a, const Term &b) { return op("Or", {a, b}); }
inline Term operator~(const Term &x) { return op("Not", x); }

inline Term operator+(const Term &x, double number) { return number == 0 ? x : x + x.number(number); }
inline Term operator-(const Term &x, double number) { return number == 0 ? x : x - x.number(number); }
inline Term operator*(const Term &x, double number) { return number == 1 ? x : x * x.number(number); }
inline Term operator/(const Term &x, double number) { return number == 1 ? x : x / x.number(number); }
inline Term operator-(double number, const Term &x) { return x.number(number) - x; }
inline Term operator/(double number, const Term &x) { return x.number(number) / x; }
inline Term operator>(const Term &x, double number) { return x > x.number(number); }
inline Term operator<(const Term &x, double number) { return x < x.number(number); }

/// `x`, plus `term` unless that is left out.
inline Term plusOptional(const Term &x, const Term &term) { return term ? x + term : x; }

// Constants, and nodes that a pattern builds only if they cost no more than one.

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

/// `tensor`, of a float type, with each element multiplied by `factors[factorAt(index)]`; computed when it is read.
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
