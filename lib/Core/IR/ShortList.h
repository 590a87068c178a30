// The lists of a node or a value, which mostly have one or two entries.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/MemAlloc.h>

#include <cstdint>
#include <memory>
#include <type_traits>

namespace onnxopt {

/// Like a SmallVector, but a word smaller: the first `N` entries lie where the pointer to more would.
template <typename T, unsigned N> class ShortList {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  ShortList() : onHeap(nullptr) {}
  ShortList(const ShortList &) = delete;
  ShortList &operator=(const ShortList &) = delete;
  ~ShortList() {
    if (capacity > N)
      std::free(static_cast<void *>(onHeap));
  }

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  operator llvm::ArrayRef<T>() const { return {begin(), count}; }
  const T *begin() const { return capacity > N ? onHeap : inPlace; }
  const T *end() const { return begin() + count; }
  T *begin() { return capacity > N ? onHeap : inPlace; }
  T *end() { return begin() + count; }
  const T &operator[](size_t index) const { return begin()[index]; }
  T &operator[](size_t index) { return begin()[index]; }

  void append(T entry) {
    if (count == capacity)
      grow();
    std::construct_at(end(), entry);
    ++count;
  }
  T takeLast() { return begin()[--count]; }
  void clear() { count = 0; }

private:
  void grow() {
    auto *larger = static_cast<T *>(llvm::safe_malloc(sizeof(T) * capacity * 2));
    std::uninitialized_copy(begin(), end(), larger);
    if (capacity > N)
      std::free(static_cast<void *>(onHeap));
    onHeap = larger;
    capacity *= 2;
  }

  union {
    T inPlace[N];
    T *onHeap;
  };
  uint32_t count = 0, capacity = N;
};

} // namespace onnxopt
