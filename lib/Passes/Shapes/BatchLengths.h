// Follows the batch size itself, from a Shape node through the arithmetic on shapes.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// While a batch is traced, what is computed from shapes goes on seeing the old batch size. That is right wherever
/// it meets the samples again, but not if it becomes an output by itself, as the result of `ones_like` can.
class BatchLengths {
public:
  /// `shape` has `count` elements, and the batch size at `position`.
  void start(const Value *shape, int64_t count, int64_t position);
  /// For a node that reads no samples.
  void visit(Node &node, Shapes &shapes);

  bool dependsOnBatchSize(const Value *value) const { return dependent.contains(value); }
  /// For a value that is the same for all samples: the axis that is as long as the batch, if that is all it depends
  /// on.
  std::optional<int64_t> filledAxisOf(const Value *value) const;

private:
  /// For each element of a short vector, whether it is the batch size. Empty for any other dependence.
  using Elements = SmallVector<bool>;

  std::optional<Elements> elementsOf(const Value *value, Shapes &shapes) const;
  std::optional<Elements> elementsOfResult(Node &node, Shapes &shapes) const;
  std::optional<int64_t> filledAxisOfResult(const Node &node, Shapes &shapes) const;

  llvm::DenseMap<const Value *, Elements> dependent;
  llvm::DenseMap<const Value *, int64_t> filledAxes;
};

} // namespace onnxopt
