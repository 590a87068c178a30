#include "Patterns/Layout.h"

namespace onnxopt {
namespace {

/// Whether `b` follows `a` in the source, with nothing between.
bool areAdjacent(const Layout::Factor &a, const Layout::Factor &b) {
  return a.sourceAxis == b.sourceAxis && (a.sourceAxis < 0 || a.position + 1 == b.position);
}

} // namespace

Layout::Layout(ArrayRef<Dim> source) {
  int64_t position = 0;
  for (auto [axis, dim] : llvm::enumerate(source)) {
    current.emplace_back();
    if (!dim.is(1))
      current.back().push_back({dim, static_cast<int64_t>(axis), position++, 1});
  }
}

SmallVector<Layout::Factor> Layout::factors() const {
  SmallVector<Factor> all;
  for (const Axis &axis : current)
    llvm::append_range(all, axis);
  return all;
}

bool Layout::reshape(ArrayRef<Dim> shape) {
  SmallVector<Factor> all = factors();
  auto shiftPositions = [&](int64_t after, int64_t by) {
    for (Factor &factor : all)
      factor.position += factor.sourceAxis >= 0 && factor.position > after ? by : 0;
  };
  // Joining what an earlier step split lets this one split it elsewhere.
  for (size_t i = all.size(); i-- > 1;)
    if (areAdjacent(all[i - 1], all[i])) {
      const Factor second = all[i];
      all.erase(all.begin() + i);
      all[i - 1].length = all[i - 1].length * second.length;
      all[i - 1].stride = second.stride;
      if (second.sourceAxis >= 0)
        shiftPositions(second.position, -1);
    }
  SmallVector<size_t> ends;
  size_t next = 0;
  for (Dim missing : shape) {
    for (; !missing.is(1); ++next) {
      if (next == all.size() || missing.is(0))
        return false;
      if (Dim quotient = exactDiv(missing, all[next].length); quotient.isKnown()) {
        missing = quotient;
        continue;
      }
      Factor minor = all[next];
      minor.length = exactDiv(minor.length, missing);
      if (!minor.length.isKnown())
        return false;
      if (minor.sourceAxis >= 0)
        shiftPositions(minor.position++, 1);
      all[next].length = std::exchange(missing, 1);
      all[next].stride = minor.stride * minor.length;
      all.insert(all.begin() + next + 1, minor);
    }
    ends.push_back(next);
  }
  current.clear();
  for (auto [axis, end] : llvm::enumerate(ends))
    current.emplace_back(all.begin() + (axis == 0 ? 0 : ends[axis - 1]), all.begin() + end);
  return next == all.size();
}

bool Layout::expand(ArrayRef<Dim> shape) {
  if (shape.size() < current.size())
    return false;
  current.insert(current.begin(), shape.size() - current.size(), Axis());
  for (auto [axis, dim] : llvm::zip(current, shape)) {
    if (axis.empty() && !dim.is(1))
      axis.push_back({dim, -1, -1, 0});
    if (!provablyEqual(product(llvm::map_to_vector(axis, [](const Factor &factor) { return factor.length; })), dim))
      return false;
  }
  return true;
}

void Layout::transpose(ArrayRef<int64_t> perm) {
  current = llvm::to_vector_of<Axis>(llvm::map_range(perm, [&](int64_t axis) { return current[axis]; }));
}

} // namespace onnxopt
