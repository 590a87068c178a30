// Decides which nodes compute in a 16-bit type.
#pragma once

#include "Precision/Peaks.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt {

class Narrowing {
public:
  /// `isKeptWide` tells the nodes that the user wants in float32.
  Narrowing(ElementType type, const Peaks &peaks, PassContext &context,
            function_ref<bool(const Node &)> isKeptWide);

  bool isNarrow(const Node &node) const { return narrow.contains(&node); }
  /// Whether the value was a float32 tensor before any change.
  bool isFloat(const Value *value) const { return floats.contains(value); }
  /// Whether the node is to get a float32 operand in the narrow type. Nothing if it takes either.
  std::optional<bool> wantsNarrow(const Node &node, size_t operand) const;
  /// Whether a float32 result becomes narrow.
  bool yieldsNarrow(const Node &node, size_t result) const;
  /// Computed when it is read. What stands for "infinitely low" is brought into range, and stays finite.
  Tensor narrowed(const Tensor &tensor) const;

private:
  bool canBeNarrow(const Node &node) const;
  bool keepsKernel(const Node &node) const;
  bool takesNarrow(const Node &node, size_t operand) const;
  llvm::DenseSet<const Node *> nodesThatNeedAllDigits() const;
  void warnOfUnknownTypes() const;
  void keepMovesWide(Graph &graph);
  bool isHalfQuantizer(const Node &node) const;
  void keepQuantizersWithReaders(Graph &graph);

  ElementType type;
  PassContext &context;
  llvm::DenseSet<const Value *> floats;
  llvm::DenseSet<const Node *> narrow;
};

} // namespace onnxopt
