// A small model together with values for its inputs, in a form that is easy to vary. It may well be invalid.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Ops/Views.h"

#include <set>

namespace onnxopt::verify {

/// An input or a constant.
struct Leaf {
  /// Of other lengths, its dynamic axes stay so as far as they line up from the last.
  void setTensor(Tensor other);
  bool isDynamic() const;

  std::string name;
  Tensor tensor;
  bool isConstant = false;
  /// One for each axis. The model states the name instead of the length, unless that is empty.
  std::vector<std::string> dimNames = std::vector<std::string>(tensor.rank());
  /// Whether the model states no shape at all, as for a value of which inference knows nothing.
  bool hidesRank = false;
};

/// A node. Omitted operands and results are empty.
struct Operation {
  /// Without the attributes that refer to parameters.
  static Operation of(const Node &node);
  const ops::Row *row() const;
  ops::Role roleOf(size_t operand) const { return row() ? row()->roleOf(operand) : ops::Role::Data; }
  const Attribute *attribute(StringRef name) const;
  int64_t intAttribute(StringRef name, int64_t fallback) const;
  /// Nothing removes it.
  void setAttribute(StringRef name, const std::optional<Attribute> &value);

  std::string domain, opType;
  std::vector<std::string> operands = {}, results = {};
  std::vector<Attribute> attributes = {};
  std::vector<std::string> readByBodies = {};
};

struct Instance {
  /// The inputs have their defaults, or else zeros with 2 for each dynamic length. Nothing if one is no tensor.
  static std::optional<Instance> of(std::shared_ptr<const Model> model);

  /// In ONNX's text syntax. `withDefaults` gives each input its values as a default. `outputTypes` may be empty.
  std::string text(bool withDefaults = false, ArrayRef<Type> outputTypes = {}) const;
  /// Null if the text does not parse.
  std::unique_ptr<Model> model() const;
  Feed feed() const;

  Leaf *findLeaf(StringRef name);
  int64_t opsetOf(StringRef domain) const;
  /// The same with static shapes, and with constants for the leaves that decide shapes.
  Instance frozen() const;
  /// The types of all values of the frozen instance. Nothing if inference finds fault with it.
  std::optional<std::map<std::string, Type>> inferTypes() const;
  /// The values that lead to shapes, axes, indices or trip counts. Large numbers there would only exhaust memory.
  std::set<std::string> structuralValues() const;
  /// Of its largest value, as far as inference tells.
  int64_t numElements() const;
  /// Whether some input has several elements, and no leaf has none.
  bool hasData() const;
  /// Drops what no output needs.
  void prune();

  int64_t opset = 0;
  std::vector<Opset> otherOpsets;
  std::vector<Leaf> leaves;
  std::vector<Operation> operations;
  std::vector<std::string> outputs;
  /// Holds the functions, and the graphs in the attributes.
  std::shared_ptr<const Model> source;
};

/// Each element is that of `tensor` at the same position, counted from `starts` and wrapped around.
Tensor resized(const Tensor &tensor, ArrayRef<int64_t> dims, ArrayRef<int64_t> starts = {});
/// Numbers are rounded and saturated to fit the type, and spelt out for a tensor of strings.
Tensor tensorOf(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> numbers);
/// Zeros for a tensor that holds no numbers.
std::vector<double> numbersOf(const Tensor &tensor);

} // namespace onnxopt::verify
