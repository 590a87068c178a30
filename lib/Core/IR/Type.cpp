#include "onnxopt/IR/Type.h"

#include "IR/Spelling.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

enum Family { Other, Signed, Unsigned, Real, SmallFloat, SmallInteger };

struct ElementFacts {
  const char *name;
  unsigned bits;
  Family family = Other;
  unsigned precision = 0; ///< Significant bits.
  int64_t irVersion = 3;
};

/// In the order of ElementType.
constexpr ElementFacts elementTable[] = {
    {"", 0},
    {"float", 32, Real, 24},
    {"uint8", 8, Unsigned, 8},
    {"int8", 8, Signed, 7},
    {"uint16", 16, Unsigned, 16},
    {"int16", 16, Signed, 15},
    {"int32", 32, Signed, 31},
    {"int64", 64, Signed, 63},
    {"string", 0},
    {"bool", 8},
    {"float16", 16, Real, 11},
    {"double", 64, Real, 53},
    {"uint32", 32, Unsigned, 32},
    {"uint64", 64, Unsigned, 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16, Real, 8, 4},
    {"float8e4m3fn", 8, SmallFloat, 4, 9},
    {"float8e4m3fnuz", 8, SmallFloat, 4, 9},
    {"float8e5m2", 8, SmallFloat, 3, 9},
    {"float8e5m2fnuz", 8, SmallFloat, 3, 9},
    {"uint4", 4, SmallInteger, 4, 10},
    {"int4", 4, SmallInteger, 3, 10},
    {"float4e2m1", 4, SmallFloat, 2, 11},
    {"float8e8m0", 8, SmallFloat, 1, 12},
    {"uint2", 2, SmallInteger, 2, 13},
    {"int2", 2, SmallInteger, 1, 13},
    {"float6e2m3", 6, SmallFloat, 4, 14},
    {"float6e3m2", 6, SmallFloat, 3, 14},
};

const ElementFacts &factsOf(ElementType type) {
  const auto index = static_cast<uint32_t>(type);
  return elementTable[index < std::size(elementTable) ? index : 0];
}

bool isPlainNumber(ElementType type) { return isReal(type) || isInteger(type); }

std::string spell(ElementType type) { return nameOf(type).empty() ? "undefined" : nameOf(type).str(); }

std::string spell(const Dim &dim) {
  if (!dim.isNameable())
    return "?";
  const std::string text = dim.str();
  return dim.isConstant() || isIdentifier(text) ? text : stringLiteral(text);
}

} // namespace

StringRef nameOf(ElementType type) { return factsOf(type).name; }
unsigned bitWidth(ElementType type) { return factsOf(type).bits; }
bool isReal(ElementType type) { return factsOf(type).family == Real; }
bool isSignedInteger(ElementType type) { return factsOf(type).family == Signed; }
bool isInteger(ElementType type) { return isSignedInteger(type) || factsOf(type).family == Unsigned; }

bool holdsExactly(ElementType to, ElementType from) {
  const ElementFacts &wide = factsOf(to), &narrow = factsOf(from);
  if (to == from)
    return to != ElementType::Unknown;
  if (from == ElementType::Bool)
    return isPlainNumber(to);
  if (!isPlainNumber(to) || !isPlainNumber(from) || wide.precision < narrow.precision)
    return false;
  if (narrow.family == Real)
    return wide.family == Real && wide.bits > narrow.bits;
  return narrow.family == Unsigned || wide.family != Unsigned;
}

ArrayRef<ElementType> types::all() {
  static const auto known = llvm::map_to_vector(llvm::seq<size_t>(1, std::size(elementTable)),
                                                [](size_t number) { return static_cast<ElementType>(number); });
  return known;
}

bool types::isSmallFloat(ElementType type) { return factsOf(type).family == SmallFloat; }
bool types::isSmallInteger(ElementType type) { return factsOf(type).family == SmallInteger; }
int64_t types::irVersionOf(ElementType type) { return factsOf(type).irVersion; }

Type Type::tensor(ElementType element) { return of(Kind::Tensor, element); }
Type Type::tensor(ElementType element, ArrayRef<Dim> shape) { return tensor(element).withShape(shape); }

Type Type::of(Kind kind, ElementType element, const Type &inner) {
  Type type;
  type.which = kind;
  type.element = element;
  if (inner.isKnown())
    type.held = std::make_shared<Type>(inner);
  return type;
}

const Type &Type::inner() const {
  static const Type unknown;
  return held ? *held : unknown;
}

Dim Type::dim(int64_t axis) const {
  if (axis < 0)
    axis += rank();
  return axis >= 0 && axis < rank() ? dims[axis] : Dim();
}

Type Type::withShape(ArrayRef<Dim> shape) const {
  Type type = of(isKnown() ? which : Kind::Tensor, element);
  type.dims.assign(shape.begin(), shape.end());
  type.ranked = true;
  return type;
}

Type Type::withoutShape() const { return of(which, element, held ? held->withoutShape() : Type()); }

Type Type::withElementType(ElementType type) const {
  Type result = *this;
  result.which = isKnown() ? which : Kind::Tensor;
  result.element = type;
  return result;
}

bool Type::saysSameAs(const Type &other) const {
  auto same = [](const Dim &a, const Dim &b) { return provablyEqual(a, b) || (!a.isKnown() && !b.isKnown()); };
  return which == other.which && element == other.element && ranked == other.ranked &&
         llvm::equal(dims, other.dims, same) && (held == other.held || inner().saysSameAs(other.inner()));
}

std::string Type::str() const {
  switch (which) {
  case Kind::Unknown:
    return "undefined";
  case Kind::Opaque:
    return "opaque";
  case Kind::Sequence:
    return "seq(" + inner().str() + ")";
  case Kind::Optional:
    return "optional(" + inner().str() + ")";
  case Kind::Map:
    return "map(" + spell(element) + ", " + inner().str() + ")";
  default:
    break;
  }
  std::string text = spell(element);
  if (rank() != 0)
    text += "[" + llvm::join(llvm::map_range(dims, [](const Dim &dim) { return spell(dim); }), ",") + "]";
  return isTensor() ? text : "sparse_tensor(" + text + ")";
}

bool sameShape(const Type &a, const Type &b) {
  return a.hasRank() && b.hasRank() && provablyEqual(a.shape(), b.shape());
}

} // namespace onnxopt
