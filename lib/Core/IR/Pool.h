// The memory of one model's nodes or values.
#pragma once

#include <llvm/Support/RecyclingAllocator.h>

namespace onnxopt {

/// Lays objects side by side in the order in which they are made, which is the order in which passes walk them.
template <typename T> class Pool {
public:
  T *make() { return usesHeap ? new T : new (blocks.Allocate()) T; }

  void discard(T *object) {
    if (usesHeap)
      return delete object;
    object->~T();
    blocks.Deallocate(object);
  }

private:
  /// The address sanitizer sees a use of what was discarded only in memory of its own.
  static constexpr bool usesHeap = LLVM_ADDRESS_SANITIZER_BUILD;
  static constexpr size_t firstSlabBytes = 4096, slabsUntilDoubling = 8;
  using Arena =
      llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, firstSlabBytes, firstSlabBytes, slabsUntilDoubling>;

  llvm::RecyclingAllocator<Arena, T> blocks;
};

} // namespace onnxopt
