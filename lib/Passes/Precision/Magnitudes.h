// Estimates how large and how small each float32 value can be, to tell which ones a 16-bit type can hold.
//
// What nothing is known of, such as an input or the result of a layer, is assumed to be ordinary: at most 1,024 in
// magnitude. From there, each node's column `range` in the operator table says how the bounds change. For example,
// the square of an ordinary value may reach a million, which is too much for float16, but its root fits again.
//
// What samples have shown takes the place of those bounds, with a margin. Only squares and exponentials keep
// theirs, as they leave the range at both ends.
#pragma once

#include "Precision/Peaks.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt {

constexpr double largestHalf = 65504, smallestNormalHalf = 0x1p-14;

struct Magnitude {
  static constexpr double ordinary = 1024;

  bool fits(ElementType type) const {
    return !isCount && (type != ElementType::Float16 || (largest <= largestHalf && smallest >= smallestNormalHalf));
  }

  double largest = ordinary;
  /// The least magnitude that must not turn into 0, such as an epsilon that has been added.
  double smallest = 1;
  /// A position, a size or a running total, all of whose digits count.
  bool isCount = false;
  /// One over something. Multiplying by it is dividing, which is taken to normalize.
  bool isReciprocal = false;
  /// Whether it has passed a layer since it stopped fitting.
  bool hasPassedLayer = false;
  /// A count that comes from a shape, and so is no mask of zeros and ones.
  bool isSize = false;
  /// Whether it may span more than any samples show: a power or an exponential, until a root, a logarithm or a
  /// division undoes that; or a mask that may hide whole rows.
  bool isWideRanging = false;
};

class Magnitudes {
public:
  /// Warns of weights that do not fit `type`.
  Magnitudes(ElementType type, const Peaks &peaks, PassContext &context);

  /// Whether all that the node reads, holds while it computes, and gives fits the type.
  bool fits(const Node &node) const { return !misfits.contains(&node); }

private:
  void visit(Graph &graph);
  void visit(Node &node);
  void visitBranches(Node &node);
  void visitIterations(Node &node, Graph &body);
  Magnitude ofOperand(const Node &node, size_t index);
  Magnitude ofConstant(const Tensor &tensor, StringRef name, const Node &reader, size_t index);
  Magnitude ofResult(Node &node, ArrayRef<Magnitude> operands);
  Magnitude ofCast(const ops::Cast &cast, const Magnitude &operand) const;
  Magnitude ofLayer(Node &node, ArrayRef<Magnitude> operands) const;
  Magnitude asMeasured(const Value *value, Magnitude estimate) const;
  double termsPerResult(const Node &node) const;
  bool isFloat(const Value *value) const;

  ElementType type;
  const Peaks &peaks;
  PassContext &context;
  llvm::DenseMap<const Value *, Magnitude> known;
  llvm::DenseSet<const Node *> misfits;
  /// The values that follow from a branch which no sample has taken. Measuring can only raise their bounds.
  llvm::DenseSet<const Value *> partlyMeasured;
};

} // namespace onnxopt
