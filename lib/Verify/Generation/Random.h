// Seeded choices, which are the same with every standard library.
#pragma once

#include "onnxopt/Ops/Views.h"

#include <random>

namespace onnxopt::verify {

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return high <= low ? low : low + static_cast<int64_t>(engine() % static_cast<uint64_t>(high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(engine() >> 11) * 0x1p-53;
  }
  double sign() { return oneIn(2) ? -1 : 1; }

  /// `items` must not be empty.
  template <typename Range> decltype(auto) among(Range &&items) { return items[between(0, std::ssize(items) - 1)]; }
  template <typename T> T among(std::initializer_list<T> items) { return among(ArrayRef<T>(items)); }

  Integers permutation(int64_t count) {
    Integers order = allAxes(count);
    for (int64_t index = count - 1; index > 0; --index)
      std::swap(order[index], order[between(0, index)]);
    return order;
  }
  /// So many numbers, each from `draw`.
  template <typename Draw> auto several(int64_t count, Draw draw) {
    SmallVector<decltype(draw())> items;
    while (std::ssize(items) < count)
      items.push_back(draw());
    return items;
  }

private:
  std::mt19937_64 engine;
};

} // namespace onnxopt::verify
