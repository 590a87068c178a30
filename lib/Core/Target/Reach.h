// A short search along the readers of a value.
#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {

/// Whether a use of `start` is the goal, or a use of a value that comes from it. Where a node's use `passesOn`, the
/// search goes on at its first result. It gives up after a few dozen values.
inline bool reaches(const Value &start, function_ref<bool(const Use &)> isGoal,
                    function_ref<bool(const Use &)> passesOn) {
  constexpr size_t maxValues = 64;
  llvm::SmallSetVector<const Value *, 16> values;
  values.insert(&start);
  for (size_t next = 0; next < std::min(values.size(), maxValues); ++next)
    for (const Use &use : values[next]->uses()) {
      if (isGoal(use))
        return true;
      if (use.user() && use.user()->result() && passesOn(use))
        values.insert(use.user()->result());
    }
  return false;
}

} // namespace onnxopt
