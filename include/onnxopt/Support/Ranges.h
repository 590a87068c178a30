// Functions on ranges and maps that the older releases of LLVM lack.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <numeric>
#include <utility>

namespace onnxopt {

template <typename Range>
using ElementOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range &>()))>;

template <typename Range>
concept RangeOfNumbers = std::is_arithmetic_v<ElementOf<Range>>;

template <RangeOfNumbers Range> auto sumOf(const Range &numbers) {
  return std::accumulate(std::begin(numbers), std::end(numbers), ElementOf<Range>(0));
}

template <RangeOfNumbers Range> auto productOf(const Range &numbers) {
  return std::accumulate(std::begin(numbers), std::end(numbers), ElementOf<Range>(1), std::multiplies());
}

template <typename Range, typename Predicate> auto filterToVector(Range &&range, Predicate keeps) {
  return llvm::to_vector(llvm::make_filter_range(range, std::move(keeps)));
}

template <typename T> const T &consumeFront(llvm::ArrayRef<T> &list) {
  return std::exchange(list, list.drop_front()).front();
}

template <typename Set, typename Range> void insertAll(Set &set, Range &&range) {
  for (auto &&element : range)
    set.insert(element);
}

/// A set of the elements of `range`.
template <typename Set, typename Range> Set collect(Range &&range) {
  Set set;
  insertAll(set, range);
  return set;
}

template <typename Map, typename Key>
auto lookupOr(const Map &map, const Key &key, const decltype(map.lookup(key)) &otherwise) {
  const auto found = map.find(key);
  return found == map.end() ? otherwise : found->second;
}

} // namespace onnxopt
