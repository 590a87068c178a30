// Work on several threads. The threads end with each call, so a host may fork between calls.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::parallel {

/// As many as the innermost `Limit` on this thread says; without one, as `llvm::parallel::strategy` says.
unsigned threadCount();

/// Sets the number of threads for the work that this thread starts while the object lives. 0 changes nothing.
class Limit {
public:
  explicit Limit(unsigned threads);
  Limit(const Limit &) = delete;
  Limit &operator=(const Limit &) = delete;
  ~Limit();

private:
  unsigned before;
};

/// Calls `work` with each number below `count`, in any order. What it throws is thrown here.
void forEachIndex(size_t count, function_ref<void(size_t)> work);

} // namespace onnxopt::parallel
