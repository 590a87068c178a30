#include "Shapes/Factors.h"

namespace onnxopt {
namespace {

bool divides(const Dim &part, const Dim &whole) { return exactDiv(whole, part).isKnown(); }

/// Lays the factors of a reshape's operand over the axes of its result. Each covers the range from the product of
/// those before it to that product times itself.
class Matcher {
public:
  Matcher(ArrayRef<Dim> shape, function_ref<bool(int64_t)> isOpen, function_ref<bool()> growsOutside)
      : followed(shape.size()), contained(shape.size()), shape(shape), isOpen(isOpen), growsOutside(growsOutside) {}

  bool place(ArrayRef<Factor> factors) {
    Dim start = 1;
    for (const Factor &factor : factors) {
      const Dim end = start * factor.length.old;
      if (const auto axis = axisAround(start, end)) {
        if (factor.length.old.is(1) && factor.length.follows() && !isOpen(*axis))
          return false;
        if (contained[*axis].empty())
          contained[*axis].push_back(fixedFactor(exactDiv(start, startOf(*axis)), factor));
        contained[*axis].push_back(factor);
        if (factor.length.follows())
          followed[*axis].push_back(factor);
      } else if (factor.length.follows() && !split(factor, start, end)) {
        return false;
      }
      start = end;
    }
    return true;
  }

  std::vector<Factors> followed, contained;

private:
  Dim startOf(int64_t axis) const { return product(shape.take_front(axis)); }

  /// A factor of 1 lies on a border, and could belong to either side. Only an open length tells which.
  std::optional<int64_t> axisAround(const Dim &start, const Dim &end) const {
    std::optional<int64_t> found;
    for (const int64_t axis : allAxes(std::ssize(shape)))
      if (divides(startOf(axis), start) && divides(end, startOf(axis + 1)) && (!found || isOpen(axis)))
        found = axis;
    return found;
  }

  /// What an axis has of a fixed length that was split, as a group has of the channels.
  static Factor fixedFactor(const Dim &length, const Factor &like) {
    return {{length, Shape(like.length.probed.size(), length)}, nullptr, 0};
  }

  /// A height of 14 that is split as [7, 2] may be pairs of rows, or a grid of 7 windows.
  bool split(const Factor &factor, const Dim &start, const Dim &end) {
    const Integers pieces = filterToVector(allAxes(std::ssize(shape)), [&](int64_t axis) {
      return !shape[axis].is(1) && divides(start, startOf(axis)) && divides(startOf(axis + 1), end);
    });
    const Shape lengths = llvm::map_to_vector<4>(pieces, [&](int64_t axis) { return shape[axis]; });
    if (const auto *open = llvm::find_if(pieces, isOpen); open != pieces.end()) {
      followed[*open].push_back(factor);
      return factor.length.followed().size() == 1 || llvm::count_if(pieces, isOpen) > 1;
    }
    if (pieces.empty() || !provablyEqual(product(lengths), factor.length.old) ||
        factor.length.followed().size() > 1)
      return false;
    followed[pieces.size() == 1 || growsOutside() ? pieces.front() : pieces.back()].push_back(factor);
    return true;
  }

  ArrayRef<Dim> shape;
  function_ref<bool(int64_t)> isOpen;
  function_ref<bool()> growsOutside;
};

} // namespace

std::optional<std::vector<Factors>> FactorTracker::throughReshape(const Node &reshape,
                                                                  function_ref<bool(int64_t)> isOpen,
                                                                  function_ref<bool()> growsOutside) {
  Value *data = reshape.operand(0);
  const Type from = shapes.typeOf(data), to = shapes.typeOf(reshape.result());
  if (!from.hasRank() || !to.hasRank() || !provablyEqual(from.numElements(), to.numElements()) ||
      from.numElements().is(0))
    return std::nullopt;
  // A compound axis may also be split at other places than it was joined.
  for (const bool opensCompounds : {true, false}) {
    Factors factors;
    for (const int64_t axis : allAxes(from.rank()))
      if (opensCompounds && compounds.contains({data, axis}))
        llvm::append_range(factors, compounds.at({data, axis}));
      else
        factors.push_back({probes.lengthOf(data, axis), data, axis});
    Matcher matcher(to.shape(), isOpen, growsOutside);
    if (!matcher.place(factors))
      continue;
    for (auto [axis, own] : llvm::enumerate(matcher.contained)) {
      std::erase_if(own, [](const Factor &factor) { return factor.length.old.is(1) && !factor.length.follows(); });
      const Shape lengths = llvm::map_to_vector<4>(own, [](const Factor &factor) { return factor.length.old; });
      if (own.size() > 1 && !matcher.followed[axis].empty() && provablyEqual(product(lengths), to.shape()[axis]))
        compounds[{reshape.result(), axis}] = own;
    }
    return matcher.followed;
  }
  return std::nullopt;
}

void FactorTracker::handOn(const Node &node) {
  if (compounds.empty())
    return;
  for (const Value *result : node.results())
    for (const int64_t axis : allAxes(std::max<int64_t>(shapes.rankOf(result), 0))) {
      const ProbedLength length = probes.lengthOf(result, axis);
      if (!length.follows())
        continue;
      for (const Value *operand : node.operands())
        for (const int64_t own : allAxes(std::max<int64_t>(shapes.rankOf(operand), 0)))
          if (compounds.contains({operand, own}) && probes.lengthOf(operand, own).isSameAs(length))
            compounds.try_emplace({result, axis}, Factors(compounds.at({operand, own})));
      // The tokens are back to their old number once a class token has been cut off again.
      const auto known = llvm::find_if(byLength, [&](const auto &entry) { return entry.first.isSameAs(length); });
      if (known != byLength.end())
        known->second = compounds.try_emplace({result, axis}, known->second).first->second;
      else if (compounds.contains({result, axis}))
        byLength.emplace_back(length, compounds.at({result, axis}));
    }
}

} // namespace onnxopt
