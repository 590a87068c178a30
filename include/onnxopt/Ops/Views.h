// One view for each operator whose form depends on the opset, or whose attributes need checking.
// `match` yields nothing for another operator, or for parameters that are not constant or not valid.
// `build` makes the form that the opset needs.
#pragma once

#include "onnxopt/IR/Editor.h"
#include "onnxopt/Ops/Operators.h"

namespace onnxopt {

using Integers = SmallVector<int64_t>;

/// 0, 1, ... up to `count`, which is the identity permutation.
Integers allAxes(int64_t count);
/// The permutation that undoes `perm`.
Integers inversePermutation(ArrayRef<int64_t> perm);
/// An axis counted from the front; nothing if it is out of range or the rank is unknown (negative).
std::optional<int64_t> normalizeAxis(int64_t axis, int64_t rank);
/// The same for a list, which must not name an axis twice. Keeps the order.
std::optional<Integers> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);

namespace ops {

struct View {
  Value *data() const { return node->operand(0); }
  Value *result() const { return node->result(); }
  Node *node;
};

struct Transpose : View {
  static std::optional<Transpose> match(Node &node);
  static Value *build(Editor &editor, Value *data, ArrayRef<int64_t> perm);
  /// A valid permutation. The rank, or -1, is needed only where the node leaves `perm` out.
  std::optional<Integers> perm(int64_t rank) const;
};

struct Squeeze : View {
  /// Does not match without axes: which it drops then depends on the input.
  static std::optional<Squeeze> match(Node &node);
  static Value *build(Editor &editor, Value *data, ArrayRef<int64_t> axes);
  Integers axes; ///< As written.
};

struct Unsqueeze : View {
  static std::optional<Unsqueeze> match(Node &node);
  static Value *build(Editor &editor, Value *data, ArrayRef<int64_t> axes);
  Integers axes; ///< As written.
};

struct Slice : View {
  struct Range {
    int64_t axis, start, end, step;
  };
  static std::optional<Slice> match(Node &node);
  /// Steps other than 1 need opset 10.
  static Value *build(Editor &editor, Value *data, ArrayRef<Range> ranges);
  SmallVector<Range, 2> ranges; ///< As written.
};

struct Split : View {
  static Node &build(Editor &editor, Value *data, int64_t axis, ArrayRef<int64_t> sizes);
};

struct Reduce : View {
  /// Matches each of the Reduce operators, unless it does nothing for lack of axes.
  static std::optional<Reduce> match(Node &node);
  static Value *build(Editor &editor, StringRef opType, Value *data, ArrayRef<int64_t> axes, bool keepDims);
  /// Sorted, with the default of all axes filled in.
  std::optional<Integers> axes(int64_t rank) const;
  Integers writtenAxes;
  bool keepDims;
};

struct Pad : View {
  static std::optional<Pad> match(Node &node);
  /// The amounts before each axis, then those after each. The rank, or -1, is needed where the node has `axes`.
  std::optional<Integers> pads(int64_t rank) const;
  Integers writtenPads;
  std::optional<double> fill; ///< Nothing for modes other than "constant".
};

struct Clip : View {
  /// Relu matches too.
  static std::optional<Clip> match(Node &node);
  static Value *build(Editor &editor, Value *data, ElementType type, std::optional<double> low,
                      std::optional<double> high);
  std::optional<double> low, high;
};

/// Resize and Upsample.
struct Resize : View {
  static std::optional<Resize> match(Node &node);
  /// The axes to which the scales or sizes belong.
  std::optional<Integers> axes(int64_t rank) const;
  /// Where the scales stand, unless they are an attribute.
  size_t scalesOperand;
  std::vector<double> scales; ///< Empty unless they are constant.
  bool keepsAspectRatio, crops;
};

struct Cast : View {
  static std::optional<Cast> match(Node &node);
  static Value *build(Editor &editor, Value *data, ElementType to);
  ElementType to;
};

/// Softmax, LogSoftmax and Hardmax. Before opset 13 they work across all axes from the given one on.
struct Softmax : View {
  static std::optional<Softmax> match(Node &node);
  /// Null if the opset cannot express it: before 13, `axis` must be the last of `rank`.
  static Value *build(Editor &editor, StringRef opType, Value *data, int64_t axis, int64_t rank);
  /// The axes across which it works, sorted.
  std::optional<Integers> axes(int64_t rank) const;
  /// Whether that is the last axis alone. The rank, or -1, is not always needed.
  bool isAlongLast(int64_t rank) const;
  int64_t writtenAxis; ///< With the opset's default filled in.
  bool spansFollowingAxes;
};

/// Any operator whose row has the rule AlongAxes, such as Concat, ReduceSum, Softmax, CumSum and TopK.
struct AlongAxes : View {
  /// `rank` is that of the data.
  static std::optional<AlongAxes> match(Node &node, int64_t rank);
  /// The same operator on other operands, along as many other axes. Null if the opset cannot express that.
  Node *rebuild(Editor &editor, ArrayRef<Value *> operands, ArrayRef<int64_t> newAxes) const;
  Integers axes; ///< Counted from the front, and sorted.
  bool keepsAxes;
  int64_t rank;
};

/// The equation without spaces, with "." for an ellipsis, and with the result written out.
struct Einsum : View {
  static std::optional<Einsum> match(Node &node);
  /// The same equation with a label of its own for each axis of an ellipsis. Nothing if the ranks do not fit.
  std::optional<Einsum> forRanks(ArrayRef<int64_t> ranks) const;
  SmallVector<std::string, 2> operandLabels;
  std::string resultLabels;
};

/// The sliding window of a convolution or a pool.
struct Window {
  /// `spatialRank` is the number of axes after batch and channel.
  static std::optional<Window> of(const Node &node, int64_t spatialRank);
  Integers strides, dilations;
  Integers pads; ///< All zero where `same` is set.
  bool same;     ///< Whether auto_pad is SAME_UPPER or SAME_LOWER.
};

} // namespace ops

/// The view of the producer of `value`, if that is not kept.
template <typename View> std::optional<View> producerOf(const Value *value) {
  Node *node = producerOf(value);
  return node ? View::match(*node) : std::nullopt;
}

} // namespace onnxopt
