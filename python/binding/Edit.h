#pragma once

#include "Handles.h"

namespace onnxopt::python {

/// Python's Rewriter: one call of a pattern, or one `with` block.
class Edit {
public:
  Edit(AccessRef access, Rewriter &rewriter, Node &root)
      : access(std::move(access)), active(&rewriter), root(&root) {}
  /// For a `with` block, which is yet to be entered.
  Edit(AccessRef access, nb::object before, StringRef name, bool isRequired)
      : access(std::move(access)), before(std::move(before)), name(name), isRequired(isRequired) {}

  void enter();
  /// Undoes the edits unless the block has ended normally.
  void leave(bool hasEndedNormally);
  /// Ends the call of a pattern that has returned this.
  Outcome endPattern(nb::handle returned);

  Node &createNode(StringRef qualifiedOpType, nb::handle operands, nb::handle attributes, size_t numResults);
  Node &recreate(const Node &node, nb::handle operands, nb::handle changes);
  void replaceRoot(nb::handle results, bool mustShrink);
  void replace(nb::handle from, nb::handle to);
  void setOperand(const NodeHandle &node, unsigned index, nb::handle operand);
  void decline(StringRef reason);

  /// These raise outside the block or the call. The second is for edits of what was there before.
  Rewriter &rewriter() const;
  Rewriter &changing();
  /// A Value as it is, None as null, and anything else as a new constant.
  Value *toValue(nb::handle operand, ElementType typeOfNumbers = ElementType::Unknown) const;

  const AccessRef access;
  bool isApplied = false;

private:
  SmallVector<Value *> toValues(nb::handle operands) const;
  SmallVector<Value *> toResults(nb::handle results, ArrayRef<Value *> replaced);
  bool areAlike(const Value &a, const Value &b) const;
  void fitNumbers(Node &node, nb::handle operands) const;
  Value *numbersLike(nb::handle numbers, Value &other) const;

  Rewriter *active = nullptr;
  Node *root = nullptr;
  std::optional<Outcome> outcome;
  bool hasChanged = false, changesShapes = false;
  nb::object before;
  std::string name;
  bool isRequired = false;
};

} // namespace onnxopt::python
