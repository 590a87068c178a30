// What a Dim holds: a constant plus a sum of products of atoms, in one canonical order.
#pragma once

#include "onnxopt/IR/Dim.h"

namespace onnxopt::detail {

/// A factor that arithmetic cannot take apart.
struct Atom {
  enum Kind { Symbol, FloorDiv, Min, Max, Broadcast };

  Kind kind = Symbol;
  std::string name; ///< Of a named symbol.
  uint64_t id = 0;  ///< Of a nameless symbol, and of the second and later axes that have one name.
  Dim left, right;  ///< The operands of the other kinds.
  int64_t low = 0, high = Dim::maxLength;
  uint64_t hash = 0;
  unsigned weight = 1; ///< How many atoms this one holds, itself included.
};

using AtomRef = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient;
  SmallVector<AtomRef, 2> factors; ///< Sorted by hash.
};

struct Polynomial {
  SmallVector<Term, 1> terms; ///< Leading term first.
  int64_t low = 0, high = 0;  ///< Bounds on the sum of the terms.
  uint64_t hash = 0;
  unsigned weight = 0;
};

struct DimAccess {
  static const Polynomial *polynomial(const Dim &dim) { return dim.terms.get(); }
  static int64_t offset(const Dim &dim) { return dim.number; }
  static Dim make(std::shared_ptr<const Polynomial> terms, int64_t offset) {
    Dim dim(offset);
    dim.terms = std::move(terms);
    return dim;
  }
  static Dim withOffset(const Dim &dim, int64_t offset) { return make(dim.terms, offset); }
};

inline ArrayRef<Term> termsOf(const Dim &dim) {
  const Polynomial *polynomial = DimAccess::polynomial(dim);
  return polynomial ? ArrayRef<Term>(polynomial->terms) : ArrayRef<Term>();
}
inline int64_t offsetOf(const Dim &dim) { return DimAccess::offset(dim); }
inline bool isOneTerm(const Dim &dim) { return termsOf(dim).size() == 1 && offsetOf(dim) == 0; }

/// Brings a sum into canonical form.
Dim sumOf(SmallVector<Term, 4> terms, int64_t offset);
/// Fills in the hash and weight of `atom`.
Dim dimOf(Atom atom);
Dim dimOf(Term term);
inline Dim dimOf(const AtomRef &atom) { return dimOf(Term{1, {atom}}); }
/// The atom that `dim` consists of, if it is just one.
const Atom *soleAtom(const Dim &dim);
bool sameAtom(const Atom &a, const Atom &b);
/// Whether both are unknown, or the same expression over atoms with the same bounds.
bool areIndistinguishable(const Dim &a, const Dim &b);
/// Equal for such dims. Unlike `Dim::hash`, it depends on the bounds.
uint64_t hashWithBounds(const Dim &dim);

/// A length without a name. Equal ids stand for equal lengths.
Dim namelessDim(uint64_t id);
/// Rebuilds `dim` with each atom, innermost first, replaced by what `map` says of it; unknown means "keep".
Dim substitute(const Dim &dim, function_ref<Dim(const Atom &)> map);

/// Sums and products of bounds, in which the limits of `int64_t` are infinite.
int64_t addBounds(int64_t a, int64_t b);
int64_t multiplyBounds(int64_t a, int64_t b);

} // namespace onnxopt::detail
