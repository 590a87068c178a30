// Element types and the types of values.
#pragma once

#include "onnxopt/IR/Dim.h"

namespace onnxopt {

/// The numbers are ONNX's own. A model may hold newer ones; such tensors pass through unread.
enum class ElementType : int32_t {
  Unknown,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
  Float6E2M3,
  Float6E3M2,
};

/// The name in ONNX's text syntax; empty for a type that we do not know.
StringRef nameOf(ElementType type);
/// 0 for strings and for types that we do not know.
unsigned bitWidth(ElementType type);
/// Float, Double, Float16 or BFloat16.
bool isReal(ElementType type);
/// A signed or unsigned integer of 8 to 64 bits.
bool isInteger(ElementType type);
bool isSignedInteger(ElementType type);
/// Whether every value of `from` is also a value of `to`.
bool holdsExactly(ElementType to, ElementType from);

namespace types {

/// All that we know, in the order of their numbers.
ArrayRef<ElementType> all();
/// A floating-point type of 8 bits or fewer.
bool isSmallFloat(ElementType type);
/// An integer type of 4 or 2 bits.
bool isSmallInteger(ElementType type);
/// The first IR version that has the type.
int64_t irVersionOf(ElementType type);

} // namespace types

/// The type of a value. Any part of it may be unknown.
class Type {
public:
  enum class Kind : uint8_t { Unknown, Tensor, SparseTensor, Sequence, Optional, Map, Opaque };

  Type() = default;
  /// A tensor of unknown rank.
  static Type tensor(ElementType element);
  static Type tensor(ElementType element, ArrayRef<Dim> shape);
  /// A type of any kind. `element` is that of a tensor or the key of a map; `inner` is what a container holds.
  static Type of(Kind kind, ElementType element, const Type &inner);
  static Type of(Kind kind, ElementType element) { return of(kind, element, Type()); }

  Kind kind() const { return which; }
  bool isKnown() const { return which != Kind::Unknown; }
  bool isTensor() const { return which == Kind::Tensor; }
  ElementType elementType() const { return element; }
  /// What a sequence, optional or map holds.
  const Type &inner() const;

  bool hasRank() const { return ranked; }
  /// -1 if unknown.
  int64_t rank() const { return ranked ? static_cast<int64_t>(dims.size()) : -1; }
  /// Empty if the rank is unknown.
  ArrayRef<Dim> shape() const { return dims; }
  /// A negative axis counts from the end. Unknown if there is no such axis.
  Dim dim(int64_t axis) const;
  Dim numElements() const { return ranked ? product(dims) : Dim(); }
  /// The shape, if all of it is constant.
  std::optional<SmallVector<int64_t>> staticShape() const { return ranked ? constants(dims) : std::nullopt; }

  Type withShape(ArrayRef<Dim> shape) const;
  Type withoutShape() const;
  Type withElementType(ElementType type) const;

  /// Whether both say the same, unknowns included. That does not make two values' shapes equal.
  bool saysSameAs(const Type &other) const;
  /// As in ONNX's text syntax, such as "float[batch,3]".
  std::string str() const;

private:
  SmallVector<Dim, 0> dims;
  std::shared_ptr<const Type> held;
  ElementType element = ElementType::Unknown;
  Kind which = Kind::Unknown;
  bool ranked = false;
};

/// Whether both have a rank and provably equal dims.
bool sameShape(const Type &a, const Type &b);

} // namespace onnxopt
