// Values that hold a whole batch where the old graph held its frozen one, and the nodes that rearrange them.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// A batched value has the rank that it had. The samples lie one after the other along one of its axes, whose
/// length is thus the old one divided by the old batch size and multiplied by the new.
class Batched {
public:
  /// A number, or else a vector of one element.
  struct Length {
    int64_t number = 0;
    Value *computed = nullptr;
  };
  using Lengths = SmallVector<Length>;

  Batched(Rewriter &rewriter, int64_t oldSize, Length newSize)
      : oldSize(oldSize), rewriter(rewriter), size(newSize) {}

  /// As in the old graph.
  Type typeOf(const Value *value) const;
  /// Nothing for a value that all samples share.
  std::optional<int64_t> axisOf(const Value *value) const;
  Value *note(Value *value, const Type &oldType, std::optional<int64_t> axis);

  /// The lengths that the value had in the old graph.
  Lengths oldLengths(Value *value);
  Length scaled(Length old);
  Value *vectorOf(ArrayRef<Length> lengths);
  /// A vector of `count` old lengths, with that at `index` scaled.
  Value *scaledAt(Value *vector, int64_t count, int64_t index);
  Value *reshape(Value *value, Lengths lengths);

  /// The same value with its samples along `axis`. The old batch size is 1.
  Value *moved(Value *value, int64_t axis);
  /// A shared value, once for each sample. Null if its old samples are not known to be alike.
  Value *repeated(Value *value, int64_t axis);

  const int64_t oldSize;

private:
  Value *vectorOf(Length length) { return length.computed ? length.computed : rewriter.int64s(length.number); }
  Length combined(StringRef op, Length a, Length b);
  Value *onesWith(int64_t count, int64_t index, Length length);
  bool hasAlikeSamples(const Value *value, int64_t axis) const;

  Rewriter &rewriter;
  Length size;
  llvm::DenseMap<const Value *, std::pair<Type, std::optional<int64_t>>> known;
};

} // namespace onnxopt
