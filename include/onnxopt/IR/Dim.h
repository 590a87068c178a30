// The length of an axis, or an integer computed from such lengths.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <cstdint>
#include <memory>
#include <optional>

namespace onnxopt {

namespace detail {
struct Polynomial;
struct DimAccess;
} // namespace detail

/// A number, an expression over symbols, or unknown. Arithmetic simplifies as it goes, and yields unknown when an
/// operand is unknown, a number overflows or an expression grows too large.
///
/// There is no `==`: two unknown dims are not equal, and "not provably equal" does not mean "different".
class Dim {
public:
  /// The largest length that a dynamic axis is taken to have.
  static constexpr int64_t maxLength = INT32_MAX;

  Dim() = default;
  Dim(int64_t number) : number(number), known(true) {}
  /// A length that has a name in the model. It may be 0 or 1.
  static Dim named(StringRef name);

  bool isKnown() const { return known; }
  bool isConstant() const { return known && !terms; }
  bool is(int64_t value) const { return isConstant() && number == value; }
  std::optional<int64_t> constant() const { return isConstant() ? std::optional(number) : std::nullopt; }
  /// The name if this is one named symbol, else empty.
  StringRef name() const;
  /// Whether this is known and all its symbols have names, so that `str()` means something to a user.
  bool isNameable() const;

  /// Bounds on the value; the limits of `int64_t` stand for "none".
  int64_t lowerBound() const;
  int64_t upperBound() const;

  /// Such as "2*batch + 1", or "?".
  std::string str() const;
  /// Equal for provably equal dims, and the same in every run.
  uint64_t hash() const;

private:
  friend struct detail::DimAccess;
  std::shared_ptr<const detail::Polynomial> terms;
  int64_t number = 0;
  bool known = false;
};

using Shape = SmallVector<Dim, 4>;

Dim operator+(const Dim &a, const Dim &b);
Dim operator-(const Dim &a, const Dim &b);
Dim operator*(const Dim &a, const Dim &b);
/// Rounds down. Unknown unless `b` cannot be negative.
Dim floorDiv(const Dim &a, const Dim &b);
/// The `q` for which `a` is `q * b` whatever the symbols stand for, or unknown.
Dim exactDiv(const Dim &a, const Dim &b);
Dim minOf(const Dim &a, const Dim &b);
Dim maxOf(const Dim &a, const Dim &b);
/// The length that two lengths broadcast to, given that they do.
Dim broadcast(const Dim &a, const Dim &b);
Dim product(ArrayRef<Dim> dims, int64_t factor = 1);

bool provablyEqual(const Dim &a, const Dim &b);
bool provablyEqual(ArrayRef<Dim> a, ArrayRef<Dim> b);
bool provablyAtMost(const Dim &a, const Dim &b);
bool provablyDifferent(const Dim &a, const Dim &b);
/// Whether `b` is 0 whenever `a` is.
bool zeroImplies(const Dim &a, const Dim &b);
/// Whether broadcasting `a` against `b` yields `b`, whatever the symbols stand for.
bool broadcastsInto(const Dim &a, const Dim &b);
bool broadcastsInto(ArrayRef<Dim> a, ArrayRef<Dim> b);

/// Whether exporters write this name, such as "None", for any length.
bool meansAnyLength(StringRef name);
/// What `dim` would be if all axes of one name had one length. They need not: runtimes let them differ.
Dim byNames(const Dim &dim);

/// The numbers of `dims`, if all are constant.
std::optional<SmallVector<int64_t>> constants(ArrayRef<Dim> dims);

} // namespace onnxopt
