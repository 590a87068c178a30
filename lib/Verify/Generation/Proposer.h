// Proposes attributes and operands that are likely to suit a node. Whether they do shows when the model is inferred
// or run, so a proposal need only be right often enough.
#pragma once

#include "Ops/SchemaTable.h"
#include "Verify/Generation/Numbers.h"

namespace onnxopt::verify {

/// What all choices in one instance lean towards, so that its parts fit together.
struct Theme {
  ElementType type = ElementType::Float;
  Integers shape = {};
  /// The numbers that the rule or the model names.
  std::vector<double> named = {};
};

class Proposer {
public:
  /// `types` has the values that exist so far.
  Proposer(const Operation &operation, int64_t opset, const std::map<std::string, Type> &types, const Theme &theme,
           Random &random);

  /// By the schema; none for an operator without one.
  ArrayRef<std::pair<StringRef, Attribute::Kind>> attributeNames() const;
  bool isRequired(StringRef attribute) const;
  bool isOptional(size_t operand) const { return definition && operand >= definition->numRequiredOperands; }
  /// From the whole range that the attribute has. Nothing leaves it out.
  std::optional<Attribute> attribute(StringRef name, Attribute::Kind kind = Attribute::Kind::Unknown);

  /// `allowed` may be empty.
  ElementType elementType(size_t operand, ArrayRef<ElementType> allowed = {});
  Integers shape(size_t operand);
  /// Also its elements. Axes, indices and sizes get those that suit the other operands.
  Tensor tensor(size_t operand, ElementType type);

  int64_t length();
  /// Mostly one that broadcasts with it.
  Integers variantOf(Integers dims);

private:
  /// Of an operand that exists.
  std::optional<Integers> dimsOf(size_t operand) const;
  /// Of the first operand that exists and is data, or else the theme's.
  Integers dataDims() const;
  int64_t rank() const { return std::ssize(dataDims()); }
  /// Counted from the front, and within the rank unless that is 0.
  int64_t axis() const;
  int64_t lengthOfAxis() const { return rank() == 0 ? 1 : dataDims()[axis()]; }
  Integers someAxes(int64_t rank, int64_t count);
  Integers partsOf(int64_t whole, int64_t count);

  // In Attributes.cpp.
  int64_t integerAttribute(StringRef name);
  Integers integersAttribute(StringRef name);
  double realAttribute(StringRef name);
  std::optional<std::string> wordAttribute(StringRef name);

  // In Operands.cpp.
  Integers shapeOfFirst();
  Integers shapeInConvolution(ops::Role role);
  Integers shapeInMatMul(size_t operand);
  Integers shapeInGemm(size_t operand);
  Integers shapeInCell(size_t operand);
  Integers axesOperand();
  std::optional<Integers> sizesOperand(size_t operand);
  Integers reshapeTarget();
  Integers sliceBounds(bool areEnds, int64_t count);

  const Operation &operation;
  const ops::Row *row;
  const Definition *definition;
  const std::map<std::string, Type> &types;
  const Theme &theme;
  Random &random;
  bool hasLongAxis; ///< A second one would make the instance slow.
};

} // namespace onnxopt::verify
