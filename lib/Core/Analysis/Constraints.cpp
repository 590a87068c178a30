#include "Analysis/Constraints.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

namespace onnxopt {

using namespace detail;

namespace {

bool mentions(const Dim &dim, const Atom &wanted) {
  return llvm::any_of(termsOf(dim), [&](const Term &term) {
    return llvm::any_of(term.factors, [&](const AtomRef &atom) {
      return sameAtom(*atom, wanted) || mentions(atom->left, wanted) || mentions(atom->right, wanted);
    });
  });
}

/// The greater, the sooner an atom is given up for an expression: what has a name means most to a user.
std::tuple<int, uint64_t, StringRef> dispensability(const Atom &atom) {
  if (atom.kind != Atom::Symbol)
    return {1, atom.weight, ""};
  return {atom.name.empty() ? 2 : 0, atom.id, atom.name};
}

} // namespace

void Constraints::record(const AtomRef &atom, const Dim &replacement) {
  byHash[atom->hash] = {atom, replacement};
  ++learnt;
}

void Constraints::learnEqual(const Dim &a, const Dim &b) {
  Dim difference = simplify(a) - simplify(b);
  int64_t common = offsetOf(difference);
  for (const Term &term : termsOf(difference))
    common = std::gcd(common % std::max<int64_t>(term.coefficient, -INT64_MAX), term.coefficient);
  if (!difference.isKnown() || difference.isConstant() || common <= 0)
    return;
  difference = exactDiv(difference, common);
  AtomRef best;
  Dim bestReplacement;
  for (const Term &term : termsOf(difference)) {
    const AtomRef &atom = term.factors[0];
    if (term.factors.size() != 1 || (term.coefficient != 1 && term.coefficient != -1))
      continue;
    const Dim rest = dimOf(atom) - difference * term.coefficient;
    // An expression that may look negative would hide that a length is not.
    if (rest.lowerBound() < std::min<int64_t>(atom->low, 0) || !rest.isKnown() || mentions(rest, *atom))
      continue;
    if (!best || dispensability(*atom) > dispensability(*best)) {
      best = atom;
      bestReplacement = rest;
    }
  }
  if (!best)
    return;
  record(best, bestReplacement);
  learnAtLeast(bestReplacement, best->low);
  // A minimum that equals one operand says nothing more; one that is bounded passes the bound on.
  if (best->kind == Atom::Min)
    for (const Dim &operand : {best->left, best->right})
      learnAtLeast(operand, bestReplacement.lowerBound());
}

void Constraints::learnAtLeast(const Dim &given, int64_t least) {
  const Dim dim = simplify(given);
  if (dim.lowerBound() >= least || dim.upperBound() < least || termsOf(dim).size() != 1)
    return;
  const Term &term = termsOf(dim)[0];
  int64_t needed = 0;
  if (term.coefficient <= 0 || llvm::SubOverflow(least, offsetOf(dim), needed))
    return;
  needed = llvm::divideCeilSigned(needed, term.coefficient);
  if (term.factors.size() > 1) {
    if (needed >= 1 && llvm::all_of(term.factors, [](const AtomRef &atom) { return atom->low >= 0; }))
      for (const AtomRef &atom : term.factors)
        learnAtLeast(dimOf(atom), 1);
    return;
  }
  const AtomRef &atom = term.factors[0];
  if (atom->kind == Atom::Symbol) {
    Atom bounded = *atom;
    bounded.low = needed;
    record(atom, dimOf(std::move(bounded)));
  } else if (atom->kind == Atom::FloorDiv && atom->right.isConstant()) {
    if (auto scaled = (atom->right * needed).constant())
      learnAtLeast(atom->left, *scaled);
  } else if (atom->kind != Atom::FloorDiv) {
    for (auto [operand, other] : {std::tie(atom->left, atom->right), std::tie(atom->right, atom->left)})
      if (atom->kind == Atom::Min || other.upperBound() < needed)
        learnAtLeast(operand, needed);
      else if (atom->kind == Atom::Broadcast && needed >= 1)
        learnAtLeast(operand, 1);
  }
}

Dim Constraints::simplify(const Dim &dim) const {
  Dim result = dim;
  // A replacement may mention atoms that were given up later.
  bool changed = !byHash.empty() && !termsOf(dim).empty();
  for (int round = 0; changed && round < 8; ++round) {
    changed = false;
    result = substitute(result, [&](const Atom &atom) {
      auto found = byHash.find(atom.hash);
      if (found == byHash.end() || !sameAtom(*found->second.atom, atom))
        return Dim();
      const Atom *same = soleAtom(found->second.replacement);
      if (same && sameAtom(*same, atom) && same->low <= atom.low)
        return Dim();
      changed = true;
      return found->second.replacement;
    });
  }
  return result;
}

} // namespace onnxopt
