// What the operators of a model require of its dynamic dims.
#pragma once

#include "IR/Polynomial.h"

#include <unordered_map>

namespace onnxopt {

class Constraints {
public:
  /// These learn what can be put as "this atom is that expression" or "this symbol is at least n", and drop the
  /// rest.
  void learnEqual(const Dim &a, const Dim &b);
  void learnAtLeast(const Dim &dim, int64_t least);
  /// `dim` with all that has been learnt applied.
  Dim simplify(const Dim &dim) const;
  /// Grows with each thing learnt.
  unsigned version() const { return learnt; }

private:
  struct Entry {
    detail::AtomRef atom;
    Dim replacement;
  };

  void record(const detail::AtomRef &atom, const Dim &replacement);

  std::unordered_map<uint64_t, Entry> byHash;
  unsigned learnt = 0;
};

} // namespace onnxopt
