// The ring of dims: canonical form, sums, products, exact division and printing.
#include "IR/Polynomial.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>

namespace onnxopt {

using namespace detail;

namespace {

/// Larger expressions become unknown, which bounds the cost of every operation.
constexpr unsigned maxWeight = 96;

uint64_t mix(uint64_t seed, uint64_t value) {
  seed = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return (seed ^ (seed >> 29)) + 0x632be59bd9b4e019ULL;
}

bool isInfinite(int64_t bound) { return bound == INT64_MAX || bound == INT64_MIN; }
bool byHash(const AtomRef &a, const AtomRef &b) { return a->hash < b->hash; }

bool sameFactors(const Term &a, const Term &b) {
  return llvm::equal(a.factors, b.factors, [](const AtomRef &x, const AtomRef &y) { return sameAtom(*x, *y); });
}

/// A monomial order, as long division needs: by degree, then lexicographic.
bool leads(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, byHash);
}

std::pair<int64_t, int64_t> boundsOf(const Term &term) {
  int64_t low = term.coefficient, high = term.coefficient;
  for (const AtomRef &atom : term.factors)
    std::tie(low, high) = std::minmax({multiplyBounds(low, atom->low), multiplyBounds(low, atom->high),
                                       multiplyBounds(high, atom->low), multiplyBounds(high, atom->high)});
  return {low, high};
}

SmallVector<Term, 4> allTerms(const Dim &dim) {
  SmallVector<Term, 4> terms(termsOf(dim));
  if (offsetOf(dim) != 0)
    terms.push_back({offsetOf(dim), {}});
  return terms;
}

/// `sum` has only its terms, which are in canonical order.
Dim withBoundsAndHash(std::shared_ptr<Polynomial> sum, int64_t offset) {
  if (sum->terms.empty())
    return offset;
  bool unboundedBelow = false, unboundedAbove = false;
  for (const Term &term : sum->terms) {
    auto [low, high] = boundsOf(term);
    unboundedBelow |= low == INT64_MIN;
    unboundedAbove |= high == INT64_MAX;
    sum->low = addBounds(sum->low, low);
    sum->high = addBounds(sum->high, high);
    sum->hash = mix(sum->hash, term.coefficient);
    for (const AtomRef &atom : term.factors) {
      sum->hash = mix(sum->hash, atom->hash);
      sum->weight += atom->weight;
    }
  }
  sum->low = unboundedBelow ? INT64_MIN : sum->low;
  sum->high = unboundedAbove ? INT64_MAX : sum->high;
  return sum->weight > maxWeight ? Dim() : DimAccess::make(std::move(sum), offset);
}

/// The terms keep their order, so this is cheaper than a product of two sums.
Dim scaled(const Dim &dim, int64_t factor) {
  int64_t offset = 0;
  if (llvm::MulOverflow(offsetOf(dim), factor, offset))
    return {};
  if (dim.isConstant() || factor == 0)
    return offset;
  if (factor == 1)
    return dim;
  auto sum = std::make_shared<Polynomial>();
  llvm::append_range(sum->terms, termsOf(dim));
  for (Term &term : sum->terms)
    if (llvm::MulOverflow(term.coefficient, factor, term.coefficient))
      return {};
  return withBoundsAndHash(std::move(sum), offset);
}

/// Multiplies `term` by `other`. False if that overflows.
bool multiply(Term &term, const Term &other) {
  for (const AtomRef &atom : other.factors)
    term.factors.insert(llvm::upper_bound(term.factors, atom, byHash), atom);
  return !llvm::MulOverflow(term.coefficient, other.coefficient, term.coefficient);
}

Dim divideTerm(Term dividend, const Term &divisor) {
  if (dividend.coefficient == INT64_MIN || dividend.coefficient % divisor.coefficient != 0)
    return {};
  dividend.coefficient /= divisor.coefficient;
  for (const AtomRef &factor : divisor.factors) {
    auto *found = llvm::find_if(dividend.factors, [&](const AtomRef &atom) { return sameAtom(*atom, *factor); });
    if (found == dividend.factors.end())
      return {};
    dividend.factors.erase(found);
  }
  return dimOf(std::move(dividend));
}

std::string spellAtom(const Atom &atom) {
  static constexpr const char *functions[] = {"", "floordiv", "min", "max", "broadcast"};
  if (atom.kind == Atom::Symbol)
    return atom.name.empty() ? "?" : atom.name;
  std::string left = atom.left.str(), right = atom.right.str();
  if (atom.kind != Atom::FloorDiv && right < left)
    std::swap(left, right);
  return std::string(functions[atom.kind]) + "(" + left + ", " + right + ")";
}

} // namespace

int64_t detail::addBounds(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (isInfinite(a) || isInfinite(b))
    return isInfinite(a) ? a : b;
  if (llvm::AddOverflow(a, b, sum))
    return a < 0 ? INT64_MIN : INT64_MAX;
  return sum;
}

int64_t detail::multiplyBounds(int64_t a, int64_t b) {
  int64_t result = 0;
  if (a != 0 && b != 0 && (isInfinite(a) || isInfinite(b) || llvm::MulOverflow(a, b, result)))
    return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
  return result;
}

Dim detail::sumOf(SmallVector<Term, 4> terms, int64_t offset) {
  llvm::sort(terms, leads);
  auto sum = std::make_shared<Polynomial>();
  for (Term &term : terms) {
    const bool merges = !sum->terms.empty() && sameFactors(sum->terms.back(), term);
    if (!term.factors.empty() && !merges) {
      sum->terms.push_back(std::move(term));
      continue;
    }
    int64_t &total = merges ? sum->terms.back().coefficient : offset;
    if (llvm::AddOverflow(total, term.coefficient, total))
      return {};
  }
  llvm::erase_if(sum->terms, [](const Term &term) { return term.coefficient == 0; });
  return withBoundsAndHash(std::move(sum), offset);
}

Dim detail::dimOf(Term term) {
  if (term.factors.empty() || term.coefficient == 0)
    return term.coefficient;
  auto sum = std::make_shared<Polynomial>();
  sum->terms.push_back(std::move(term));
  return withBoundsAndHash(std::move(sum), 0);
}

Dim detail::dimOf(Atom atom) {
  if (atom.kind == Atom::Symbol) {
    atom.hash = mix(llvm::xxh3_64bits(atom.name), atom.id);
  } else {
    if (atom.kind != Atom::FloorDiv && atom.right.hash() < atom.left.hash())
      std::swap(atom.left, atom.right);
    atom.hash = mix(mix(atom.kind, atom.left.hash()), atom.right.hash());
    for (const Dim *operand : {&atom.left, &atom.right})
      if (const Polynomial *polynomial = DimAccess::polynomial(*operand))
        atom.weight += polynomial->weight;
  }
  return dimOf(std::make_shared<const Atom>(std::move(atom)));
}

const Atom *detail::soleAtom(const Dim &dim) {
  ArrayRef<Term> terms = termsOf(dim);
  const bool sole = isOneTerm(dim) && terms[0].coefficient == 1;
  return sole && terms[0].factors.size() == 1 ? terms[0].factors[0].get() : nullptr;
}

bool detail::sameAtom(const Atom &a, const Atom &b) {
  if (&a == &b)
    return true;
  if (a.hash != b.hash || a.kind != b.kind)
    return false;
  if (a.kind == Atom::Symbol)
    return a.id == b.id && a.name == b.name;
  return provablyEqual(a.left, b.left) && provablyEqual(a.right, b.right);
}

bool detail::areIndistinguishable(const Dim &a, const Dim &b) {
  auto atomsAre = [](const AtomRef &x, const AtomRef &y) {
    return x == y ||
           (x->kind == y->kind && x->id == y->id && x->name == y->name && x->low == y->low && x->high == y->high &&
            areIndistinguishable(x->left, y->left) && areIndistinguishable(x->right, y->right));
  };
  auto termsAre = [&](const Term &s, const Term &t) {
    return s.coefficient == t.coefficient && llvm::equal(s.factors, t.factors, atomsAre);
  };
  return a.isKnown() == b.isKnown() && offsetOf(a) == offsetOf(b) &&
         (DimAccess::polynomial(a) == DimAccess::polynomial(b) || llvm::equal(termsOf(a), termsOf(b), termsAre));
}

uint64_t detail::hashWithBounds(const Dim &dim) {
  uint64_t hash = dim.hash();
  for (const Term &term : termsOf(dim))
    for (const AtomRef &atom : term.factors) {
      hash = mix(mix(hash, atom->low), atom->high);
      if (atom->kind != Atom::Symbol)
        hash = mix(mix(hash, hashWithBounds(atom->left)), hashWithBounds(atom->right));
    }
  return hash;
}

Dim detail::namelessDim(uint64_t id) {
  Atom atom;
  atom.id = id;
  return dimOf(std::move(atom));
}

Dim Dim::named(StringRef name) {
  Atom atom;
  atom.name = name.str();
  return name.empty() ? Dim() : dimOf(std::move(atom));
}

StringRef Dim::name() const {
  const Atom *atom = soleAtom(*this);
  return atom ? StringRef(atom->name) : StringRef();
}

bool Dim::isNameable() const {
  return known && llvm::all_of(termsOf(*this), [](const Term &term) {
           return llvm::all_of(term.factors, [](const AtomRef &atom) {
             return atom->kind == Atom::Symbol ? !atom->name.empty()
                                               : atom->left.isNameable() && atom->right.isNameable();
           });
         });
}

int64_t Dim::lowerBound() const {
  if (!known)
    return INT64_MIN;
  return terms ? addBounds(terms->low, number) : number;
}

int64_t Dim::upperBound() const {
  if (!known)
    return INT64_MAX;
  return terms ? addBounds(terms->high, number) : number;
}

uint64_t Dim::hash() const { return mix(terms ? terms->hash : 0, number); }

std::string Dim::str() const {
  if (!terms)
    return known ? std::to_string(number) : "?";
  SmallVector<std::tuple<bool, std::string, int64_t>> parts;
  for (const Term &term : terms->terms) {
    auto names =
        llvm::to_vector(llvm::map_range(term.factors, [](const AtomRef &atom) { return spellAtom(*atom); }));
    llvm::sort(names);
    parts.emplace_back(term.coefficient < 0, llvm::join(names, "*"), term.coefficient);
  }
  llvm::sort(parts);
  if (number != 0)
    parts.emplace_back(number < 0, "", number);
  std::string text;
  for (const auto &[negative, factors, coefficient] : parts) {
    const std::string digits = std::to_string(coefficient).substr(negative ? 1 : 0);
    if (!text.empty())
      text += negative ? " - " : " + ";
    else if (negative)
      text += "-";
    if (factors.empty() || digits != "1")
      text += factors.empty() ? digits : digits + "*";
    text += factors;
  }
  return text;
}

Dim operator+(const Dim &a, const Dim &b) {
  int64_t offset = 0;
  if (!a.isKnown() || !b.isKnown() || llvm::AddOverflow(offsetOf(a), offsetOf(b), offset))
    return {};
  if (a.isConstant() || b.isConstant())
    return DimAccess::withOffset(a.isConstant() ? b : a, offset);
  SmallVector<Term, 4> terms(termsOf(a));
  llvm::append_range(terms, termsOf(b));
  return sumOf(std::move(terms), offset);
}

Dim operator-(const Dim &a, const Dim &b) {
  if (DimAccess::polynomial(a) && DimAccess::polynomial(a) == DimAccess::polynomial(b))
    return Dim(offsetOf(a)) - offsetOf(b);
  return a + b * -1;
}

Dim operator*(const Dim &a, const Dim &b) {
  if (!a.isKnown() || !b.isKnown())
    return {};
  if (a.isConstant() || b.isConstant())
    return a.isConstant() ? scaled(b, offsetOf(a)) : scaled(a, offsetOf(b));
  SmallVector<Term, 4> terms;
  for (const Term &x : allTerms(a))
    for (const Term &y : allTerms(b))
      if (!multiply(terms.emplace_back(x), y))
        return {};
  return sumOf(std::move(terms), 0);
}

Dim product(ArrayRef<Dim> dims, int64_t factor) {
  // Most lengths are numbers or symbols. Together they make one term, which needs no sum on the way.
  Term simple = {factor, {}};
  Dim rest = 1;
  for (const Dim &dim : dims) {
    bool fits = true;
    if (dim.isConstant())
      fits = !llvm::MulOverflow(simple.coefficient, offsetOf(dim), simple.coefficient);
    else if (isOneTerm(dim))
      fits = multiply(simple, termsOf(dim)[0]);
    else
      rest = rest * dim;
    if (!fits)
      return {};
  }
  return dimOf(std::move(simple)) * rest;
}

Dim exactDiv(const Dim &a, const Dim &b) {
  if (!b.isKnown() || b.is(0))
    return {};
  if (provablyEqual(a, b))
    return 1;
  const Term divisor = allTerms(b).front();
  if (isOneTerm(a) && (b.isConstant() || isOneTerm(b)))
    return divideTerm(termsOf(a)[0], divisor);
  Dim quotient = 0, rest = a;
  for (unsigned step = 0; step < maxWeight && rest.isKnown() && !rest.is(0); ++step) {
    const Dim part = divideTerm(allTerms(rest).front(), divisor);
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return rest.is(0) ? quotient : Dim();
}

bool provablyEqual(const Dim &a, const Dim &b) {
  if (!a.isKnown() || !b.isKnown() || offsetOf(a) != offsetOf(b))
    return false;
  const Polynomial *x = DimAccess::polynomial(a), *y = DimAccess::polynomial(b);
  if (x == y || !x || !y)
    return x == y;
  return x->hash == y->hash && llvm::equal(x->terms, y->terms, [](const Term &s, const Term &t) {
           return s.coefficient == t.coefficient && sameFactors(s, t);
         });
}

bool provablyEqual(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  return llvm::equal(a, b, [](const Dim &x, const Dim &y) { return provablyEqual(x, y); });
}

std::optional<SmallVector<int64_t>> constants(ArrayRef<Dim> dims) {
  SmallVector<int64_t> numbers;
  for (const Dim &dim : dims) {
    if (!dim.isConstant())
      return std::nullopt;
    numbers.push_back(offsetOf(dim));
  }
  return numbers;
}

} // namespace onnxopt
