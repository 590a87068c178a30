// Decides which values and operands change when one element type becomes another throughout a model.
#pragma once

#include "onnxopt/Plugin.h"

#include <llvm/ADT/DenseSet.h>

#include <set>

namespace onnxopt {

/// A node takes the new type wherever its schema and the target allow that. So Reshape keeps its int64 target, and
/// what is computed only for such operands stays as it is too. Describes the model as it was when this was made.
class Retyping {
public:
  Retyping(ElementType from, ElementType to, PassContext &context);

  /// Whether the value is a tensor of the old type, or a sequence or an optional of those.
  bool hasOldType(const Value *value) const { return ofOldType.contains(value); }
  bool isContainer(const Value *value) const { return containers.contains(value); }
  /// For an input or a result that has the old type.
  bool becomesNew(const Value *value) const { return converted.contains(value); }
  /// For a use of a value that has the old type.
  bool wantsNew(const Use &use) const;
  /// `type` with the new element type in the place of the old.
  Type convert(const Type &type) const;

  const ElementType from, to;
  /// The operators that keep the old type because the target, or we, know no other form of them.
  std::set<std::string> leftAlone;
  bool keepsSizesExact = false;

private:
  bool holdsOldType(const Type &type) const { return !convert(type).saysSameAs(type); }
  void planNode(Node &node);
  void planControlFlow(Node &node);
  bool operandCanChange(const Node &node, size_t index) const;
  bool resultChanges(const Node &node, size_t index, ArrayRef<size_t> operands) const;
  bool targetRuns(const Node &node, ArrayRef<size_t> operands, ArrayRef<size_t> results) const;

  PassContext &context;
  llvm::DenseSet<const Value *> ofOldType, containers, converted;
  llvm::DenseSet<const Value *> fromShapes; ///< Computed from nothing but shapes and constants.
  llvm::DenseSet<std::pair<const Node *, unsigned>> convertedOperands;
};

/// Whether the attribute of a standard node names the element type of a result, or one to compute in.
bool namesElementType(const Attribute &attribute);

} // namespace onnxopt
