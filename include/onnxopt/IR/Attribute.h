// A node's named constants and nested graphs.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

class Graph;
namespace detail {
struct AttributeData;
} // namespace detail

/// Immutable and cheap to copy. A single value reads as a list of one; the lists of other kinds are empty.
class Attribute {
public:
  /// The numbers are ONNX's own.
  enum class Kind {
    Unknown,
    Float,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    SparseTensor,
    SparseTensors,
    Type,
    Types,
  };

  explicit Attribute(std::shared_ptr<const detail::AttributeData> data) : shared(std::move(data)) {}
  static Attribute ofInt(StringRef name, int64_t value);
  static Attribute ofInts(StringRef name, ArrayRef<int64_t> values);
  static Attribute ofFloat(StringRef name, float value);
  static Attribute ofFloats(StringRef name, ArrayRef<float> values);
  static Attribute ofString(StringRef name, StringRef value);
  static Attribute ofStrings(StringRef name, ArrayRef<std::string> values);
  static Attribute ofTensor(StringRef name, const Tensor &value);

  StringRef name() const;
  Kind kind() const;
  /// In a function, the parameter that this attribute stands for. It then has no value of its own.
  StringRef reference() const;

  ArrayRef<int64_t> ints() const;
  ArrayRef<float> floats() const;
  ArrayRef<std::string> strings() const;
  ArrayRef<Tensor> tensors() const;
  ArrayRef<SparseTensor> sparseTensors() const;
  /// Owned by the node; a node that is created with this attribute gets copies.
  ArrayRef<Graph *> graphs() const;

  Attribute renamed(StringRef name) const;
  /// Whether name and value are equal, bit for bit. Attributes that hold graphs never are.
  bool equals(const Attribute &other) const;

  const detail::AttributeData &data() const { return *shared; }

private:
  std::shared_ptr<const detail::AttributeData> shared;
};

} // namespace onnxopt
