// Finds the nodes that a rule describes.
#pragma once

#include "onnxopt/Rules/Rule.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

struct Match {
  /// From the values in the rule to the model's.
  llvm::DenseMap<const Value *, Value *> values;
  /// By the name after '@'. Nothing for an attribute that is absent and has no default.
  std::map<StringRef, std::optional<Attribute>> attributes;
  SmallVector<Node *> nodes;
};

/// Where the nodes are there but a condition fails, `refusal` says which.
std::optional<Match> findMatch(const Rule &rule, Node &root, Shapes &shapes, Refusal &refusal);
/// Names the first condition that does not hold.
Refusal checkConditions(ArrayRef<Condition> conditions, const Match &match, Shapes &shapes);

/// Whether a constant is those numbers, as its type holds them. One number stands for one element, of any rank.
bool holdsNumbers(const Tensor &tensor, ArrayRef<double> numbers);
/// Nothing for a word.
std::optional<double> numberIn(const Name &name);

} // namespace onnxopt
