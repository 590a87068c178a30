// What a rule's `where` demands. docs/rules.md describes each condition.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Settings/Setting.h"

namespace onnxopt {

/// What the numbers or the words of an attribute, of a constant or of the opset must be.
struct ElementTest {
  bool holdsOf(double number) const;
  bool holdsOf(StringRef word) const;
  /// Whether it holds of all numbers between these.
  bool holdsBetween(double low, double high) const;
  /// Those that it names.
  std::vector<double> numbers() const;

  std::optional<std::vector<Name>> oneOf = {}, noneOf = {};
  std::optional<double> above = {}, below = {}, atLeast = {}, atMost = {};
};

/// The values are those of the rule's match.
struct Condition {
  /// As it is written: the name of a value, "@" and that of an attribute, or "opset".
  std::string subject;
  Value *value = nullptr;
  std::string attribute = {};

  std::vector<Name> types = {};
  std::optional<int64_t> rank = {};
  /// Sizes, names that stand for one length wherever they occur, and "?".
  std::optional<std::vector<Name>> shape = {};
  Value *sameShapeAs = nullptr, *sameTypeAs = nullptr;
  std::optional<bool> isBroadcast = {}, isConstant = {}, hasOneUse = {};

  /// All elements, in their order.
  std::optional<std::vector<Name>> elements = {};
  std::optional<ElementTest> ofEachElement = {};
  Value *lastAxisOf = nullptr;
};

/// Reads a `where` whose names are those of `match`.
Expected<std::vector<Condition>> readConditions(const Setting &where, const Graph &match);

} // namespace onnxopt
