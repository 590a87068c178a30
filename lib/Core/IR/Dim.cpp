// What goes beyond sums and products of dims: order, floor division, minimum, maximum and broadcasting.
#include "IR/Polynomial.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

namespace onnxopt {

using namespace detail;

namespace {

Dim combine(Atom::Kind kind, const Dim &left, const Dim &right, int64_t low, int64_t high) {
  Atom atom;
  atom.kind = kind;
  atom.left = left;
  atom.right = right;
  atom.low = low;
  atom.high = high;
  return low == high && low != INT64_MAX && low != INT64_MIN ? Dim(low) : dimOf(std::move(atom));
}

/// Looks into one atom at a time, at most `depth` times.
bool isNonNegative(const Dim &dim, unsigned depth) {
  if (dim.lowerBound() >= 0)
    return true;
  if (depth == 0 || !dim.isKnown() || dim.upperBound() < 0)
    return false;
  for (const Term &term : termsOf(dim)) {
    const Atom &atom = *term.factors[0];
    if (term.factors.size() != 1 || atom.kind == Atom::Symbol)
      continue;
    const Dim rest = dim - dimOf(term);
    if (atom.kind == Atom::FloorDiv) {
      if (!atom.right.isConstant())
        continue;
      // (x - k + 1) / k <= floordiv(x, k) <= x / k, and an integer above -1 is not negative.
      const Dim numerator = term.coefficient > 0 ? atom.left - atom.right + 1 : atom.left;
      return isNonNegative((rest + 1) * atom.right - 1 + numerator * term.coefficient, depth - 1);
    }
    // The atom equals one of its operands. Where it is also bounded by both, one of them is proof enough.
    const bool eitherSuffices = atom.kind != Atom::Broadcast && (atom.kind == Atom::Max) == (term.coefficient > 0);
    const bool byLeft = isNonNegative(rest + atom.left * term.coefficient, depth - 1);
    return byLeft == eitherSuffices ? byLeft : isNonNegative(rest + atom.right * term.coefficient, depth - 1);
  }
  return false;
}

int64_t divideBound(int64_t bound, int64_t divisor) {
  return bound == INT64_MAX || bound == INT64_MIN ? bound : llvm::divideFloorSigned(bound, divisor);
}

Dim divideByConstant(const Dim &dividend, int64_t divisor) {
  SmallVector<Term, 4> whole, rest;
  int64_t common = divisor;
  for (Term term : termsOf(dividend)) {
    if (term.coefficient % divisor == 0) {
      term.coefficient /= divisor;
      whole.push_back(std::move(term));
    } else {
      common = std::gcd(common, term.coefficient % divisor);
      rest.push_back(std::move(term));
    }
  }
  Dim quotient = sumOf(std::move(whole), llvm::divideFloorSigned(offsetOf(dividend), divisor));
  if (rest.empty())
    return quotient;
  for (Term &term : rest)
    term.coefficient /= common;
  const int64_t offset = llvm::mod(offsetOf(dividend), divisor) / common;
  divisor /= common;
  const Dim remainder = sumOf(std::move(rest), 0);
  const Atom *inner = soleAtom(remainder);
  if (inner && inner->kind == Atom::FloorDiv && inner->right.isConstant())
    return quotient + floorDiv(inner->left + inner->right * offset, inner->right * divisor);
  const Dim numerator = remainder + offset;
  if (!numerator.isKnown())
    return {};
  return quotient + combine(Atom::FloorDiv, numerator, divisor, divideBound(numerator.lowerBound(), divisor),
                            divideBound(numerator.upperBound(), divisor));
}

Dim rebuild(Atom::Kind kind, const Dim &left, const Dim &right) {
  switch (kind) {
  case Atom::FloorDiv:
    return floorDiv(left, right);
  case Atom::Min:
    return minOf(left, right);
  case Atom::Max:
    return maxOf(left, right);
  default:
    return broadcast(left, right);
  }
}

bool identical(const Dim &a, const Dim &b) {
  return DimAccess::polynomial(a) == DimAccess::polynomial(b) && offsetOf(a) == offsetOf(b);
}

/// What `map` makes of `atom`, or unknown if that is the atom itself.
Dim substituteAtom(const Atom &atom, function_ref<Dim(const Atom &)> map) {
  if (Dim mapped = map(atom); mapped.isKnown() || atom.kind == Atom::Symbol)
    return mapped;
  const Dim left = substitute(atom.left, map), right = substitute(atom.right, map);
  if (identical(left, atom.left) && identical(right, atom.right))
    return {};
  return rebuild(atom.kind, left, right);
}

} // namespace

Dim detail::substitute(const Dim &dim, function_ref<Dim(const Atom &)> map) {
  if (const Atom *atom = soleAtom(dim)) {
    Dim replacement = substituteAtom(*atom, map);
    return replacement.isKnown() ? replacement : dim;
  }
  SmallVector<Dim, 4> mapped;
  for (const Term &term : termsOf(dim))
    for (const AtomRef &atom : term.factors)
      mapped.push_back(substituteAtom(*atom, map));
  if (llvm::none_of(mapped, [](const Dim &each) { return each.isKnown(); }))
    return dim;
  Dim sum = offsetOf(dim);
  const Dim *next = mapped.begin();
  for (const Term &term : termsOf(dim)) {
    Dim part = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      part = part * (next->isKnown() ? *next : dimOf(atom));
      ++next;
    }
    sum = sum + part;
  }
  return sum.isKnown() ? sum : dim;
}

bool provablyAtMost(const Dim &a, const Dim &b) {
  if (!a.isKnown() || !b.isKnown())
    return false;
  if (a.upperBound() <= b.lowerBound() || provablyEqual(a, b))
    return true;
  return a.lowerBound() <= b.upperBound() && isNonNegative(b - a, 5);
}

bool provablyDifferent(const Dim &a, const Dim &b) {
  if (a.isConstant() && b.isConstant())
    return !provablyEqual(a, b);
  if (provablyEqual(a, b))
    return false;
  return provablyAtMost(a + 1, b) || provablyAtMost(b + 1, a);
}

Dim floorDiv(const Dim &a, const Dim &b) {
  if (!a.isKnown() || b.lowerBound() < 0 || b.is(0))
    return {};
  if (auto divisor = b.constant())
    return divideByConstant(a, *divisor);
  if (Dim exact = exactDiv(a, b); exact.isKnown())
    return exact;
  // Cancel the symbols of a product, so that floordiv(n*x, 4*n) is floordiv(x, 4).
  if (isOneTerm(b)) {
    Term symbols = termsOf(b)[0];
    const int64_t coefficient = std::exchange(symbols.coefficient, 1);
    if (Dim reduced = exactDiv(a, dimOf(symbols)); reduced.isKnown() && coefficient > 0)
      return divideByConstant(reduced, coefficient);
  }
  return combine(Atom::FloorDiv, a, b, std::min<int64_t>(a.lowerBound(), 0), std::max<int64_t>(a.upperBound(), 0));
}

Dim minOf(const Dim &a, const Dim &b) {
  if (!a.isKnown() || !b.isKnown())
    return {};
  if (provablyAtMost(a, b))
    return a;
  if (provablyAtMost(b, a))
    return b;
  return combine(Atom::Min, a, b, std::min(a.lowerBound(), b.lowerBound()),
                 std::min(a.upperBound(), b.upperBound()));
}

Dim maxOf(const Dim &a, const Dim &b) {
  if (!a.isKnown() || !b.isKnown())
    return {};
  if (provablyAtMost(b, a))
    return a;
  if (provablyAtMost(a, b))
    return b;
  return combine(Atom::Max, a, b, std::max(a.lowerBound(), b.lowerBound()),
                 std::max(a.upperBound(), b.upperBound()));
}

bool broadcastsInto(const Dim &a, const Dim &b) {
  if (a.is(1) || provablyEqual(a, b))
    return true;
  const Atom *atom = soleAtom(b);
  return atom && atom->kind == Atom::Broadcast && (broadcastsInto(a, atom->left) || broadcastsInto(a, atom->right));
}

bool broadcastsInto(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  return a.size() <= b.size() &&
         llvm::equal(a, b.take_back(a.size()), [](const Dim &x, const Dim &y) { return broadcastsInto(x, y); });
}

bool meansAnyLength(StringRef name) {
  return llvm::is_contained({"", "?", "*", "-1", "none", "null", "unk", "unknown", "dynamic"}, name.lower());
}

Dim byNames(const Dim &dim) {
  return substitute(dim, [](const Atom &atom) {
    if (atom.kind != Atom::Symbol || atom.name.empty() || atom.id == 0)
      return Dim();
    Atom first = atom;
    first.id = 0;
    return dimOf(std::move(first));
  });
}

Dim broadcast(const Dim &a, const Dim &b) {
  if (broadcastsInto(a, b))
    return b;
  if (broadcastsInto(b, a))
    return a;
  // A length that cannot be 1 is the result, whatever the other is.
  if (a.isConstant() || b.isConstant())
    return a.isConstant() ? a : b;
  if (a.lowerBound() > 1 || b.lowerBound() > 1)
    return a.lowerBound() > 1 ? a : b;
  if (!a.isKnown() || !b.isKnown())
    return {};
  if (provablyAtMost(a, b) && zeroImplies(a, b))
    return b;
  if (provablyAtMost(b, a) && zeroImplies(b, a))
    return a;
  return combine(Atom::Broadcast, a, b, std::max<int64_t>(std::min(a.lowerBound(), b.lowerBound()), 0),
                 std::max(a.upperBound(), b.upperBound()));
}

bool zeroImplies(const Dim &a, const Dim &b) {
  if (a.lowerBound() > 0 || b.is(0) || exactDiv(b, a).isKnown())
    return true;
  if (!isOneTerm(a))
    return false;
  return llvm::all_of(termsOf(a)[0].factors, [&](const AtomRef &atom) {
    // A minimum, a maximum or a broadcast is one of its operands.
    const bool picks = atom->kind != Atom::Symbol && atom->kind != Atom::FloorDiv;
    return atom->low > 0 || exactDiv(b, dimOf(atom)).isKnown() ||
           (picks && zeroImplies(atom->left, b) && zeroImplies(atom->right, b));
  });
}

} // namespace onnxopt
