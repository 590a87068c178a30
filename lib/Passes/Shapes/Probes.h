// Shows what the shapes in a model would be with a longer input, for one frozen axis at a time.
#pragma once

#include "onnxopt/Plugin.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {

/// For each input, its frozen axes that get another length, such as those of a height and a width.
using ResizedAxes = llvm::MapVector<Value *, Integers>;

/// The length of an axis as it is, and in each probe.
struct ProbedLength {
  /// After a node that cannot run in a probe, nothing is known there, and nothing follows it.
  bool followsProbe(size_t probe) const { return probed[probe].isKnown() && !provablyEqual(old, probed[probe]); }
  /// The probes in which it changes.
  SmallVector<size_t> followed() const;
  bool follows() const { return !followed().empty(); }
  bool isSameAs(const ProbedLength &other) const {
    return provablyEqual(old, other.old) && provablyEqual(probed, other.probed);
  }

  Dim old;
  Shape probed;
};

/// Probe k doubles the k-th resized axis of each input. It is a copy of the nodes that depend on those inputs.
/// Nothing reads the copies, so they vanish at the end of the rewrite.
class Probes {
public:
  static constexpr int64_t factor = 2;

  Probes(const ResizedAxes &axes, Rewriter &rewriter);

  bool reach(const Node &node) const;
  /// Copies a node into each probe that reaches it, once it has been repaired.
  void extendOver(Node &node);

  ProbedLength lengthOf(const Value *value, int64_t axis) const;
  /// An element of a small vector of integers, if it is a number that no probe changes.
  std::optional<int64_t> fixedEntryOf(const Value *vector, int64_t index) const;

private:
  Rewriter &rewriter;
  SmallVector<llvm::DenseMap<const Value *, Value *>, 2> copies;
};

size_t numProbesFor(const ResizedAxes &axes);

} // namespace onnxopt
