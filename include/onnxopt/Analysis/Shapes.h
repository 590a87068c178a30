// Symbolic shapes: the type of every value, and the contents of small integer tensors, as expressions over the
// lengths of the inputs' dynamic axes.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// What a Slice takes of one axis.
struct SliceRange {
  Dim start, length;
  int64_t step = 1; ///< 0 if unknown.
};

/// Facts that hold for every input that the model accepts. They follow the edits of the running pass.
///
/// Where a rank is known, every dim is: one that cannot be computed is a symbol of its own. Stated shapes are
/// believed only for the model's inputs and for the results of custom operators. Two inputs' axes of one name are
/// equal only where a node requires that.
class Shapes {
public:
  /// Integer and bool tensors of more elements have no contents.
  static constexpr int64_t maxContents = 64;

  /// A node that cannot run on the operands that it is known to get.
  struct Contradiction {
    Node *node;
    std::string reason;
  };

  /// Unknown for null. The reference is good until the next rewrite.
  virtual const Type &typeOf(const Value *value) = 0;
  /// The elements in row-major order, of which some may be unknown; or null.
  virtual const Shape *contentsOf(const Value *value) = 0;
  /// Unknown for what is no tensor of numbers.
  virtual Dim bytesOf(const Value &value);
  /// Infers a node again if what is known of its operands has improved. Returns whether that told anything new.
  virtual bool refresh(Node &node) = 0;
  /// The first one in the main graph, when the analysis was made.
  virtual std::optional<Contradiction> contradiction() const = 0;
  /// Whether, once this If takes that branch, some node is sure to get a tensor of a rank that it refuses.
  /// Costs as much as analysing the model, so it answers only a few dozen times for one pass.
  virtual bool leadsToFailure(const Node &branching, bool condition) = 0;
  /// Whether some node in this body of an If or a Loop is sure to get shapes that it refuses.
  virtual bool cannotRun(const Graph & /*body*/) { return false; }

  int64_t rankOf(const Value *value) { return typeOf(value).rank(); }
  ElementType elementTypeOf(const Value *value) { return typeOf(value).elementType(); }
  /// One range for each axis of a Slice's operand.
  std::optional<SmallVector<SliceRange, 4>> rangesOf(const Node &slice);

protected:
  ~Shapes() = default;
};

/// What a shape rule sees of one node, and how it answers.
class Inference {
public:
  virtual const Node &node() const = 0;
  /// Of an operand; unknown or null for one that is omitted.
  virtual const Type &type(size_t operand) const = 0;
  virtual const Shape *contents(size_t operand) const = 0;

  /// Dims may be left unknown. A result that the node lacks is ignored.
  virtual void setType(size_t result, const Type &type) = 0;
  virtual void setContents(size_t result, ArrayRef<Dim> elements) = 0;

  /// The node only runs if these are equal. Returns the more specific one.
  virtual Dim requireEqual(const Dim &a, const Dim &b) = 0;
  virtual void requireAtLeast(const Dim &dim, int64_t least) = 0;
  /// The node cannot run.
  virtual void contradict(const Twine &reason) = 0;
  /// The same, if the rank of the operand is known and is another. Returns whether the node can run.
  virtual bool requireRank(size_t operand, int64_t rank) = 0;

protected:
  ~Inference() = default;
};

} // namespace onnxopt
