// Finds the parts in which two versions of a model differ.
//
// A value is shared if both models compute one of its origin, and do so at most once in a run. A rewritten region
// ends in a shared value that the two compute in different ways, and reaches back to the nearest shared values.
#pragma once

#include "onnxopt/Analysis/Shapes.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt {

class Regions {
public:
  struct End {
    const Value *before, *after;
  };
  /// The ends, and the outputs of the main graph, that a value leads to without passing another end.
  struct Followers {
    SmallVector<size_t> ends, outputs;
  };
  struct Version {
    const Model &model;
    Shapes &shapes;
  };

  /// `isExcluded` is asked about values of `before`.
  Regions(Version before, Version after, function_ref<bool(const Value &)> isExcluded = nullptr);

  /// In the order of `after`.
  ArrayRef<End> ends() const { return found; }
  Followers followersOf(size_t end) const;
  /// Whether `before` shares one of its values.
  bool isShared(const Value &value) const { return sharedBefore.contains(&value); }
  /// The nodes of `before` that compute one of its values from shared ones, the nearest first.
  llvm::SmallSetVector<const Node *, 8> nodesBehind(const Value &value) const;

private:
  bool isSameOperand(const Value *before, const Value *after) const;
  bool isComputedAlike(const Value &before, const Value &after) const;

  llvm::DenseMap<const Value *, const Value *> sharedBefore; ///< With the value of `after`.
  llvm::DenseMap<const Value *, size_t> endsAfter;
  std::vector<End> found;
};

} // namespace onnxopt
