// The operands of attention, seen through the Transposes and factors around them.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// `Transpose<perm>(base)`, whose axes are batch, head, position and feature; or without the head, for rank 3.
struct Heads {
  /// Looks through Transposes, and with `scale` through factors, which it multiplies into that.
  static Heads of(Value *value, ArrayRef<int64_t> perm, Rewriter &rewriter, double *scale = nullptr);

  Dim dim(int64_t axis) const { return type.dim(perm[axis < 0 ? axis + std::ssize(perm) : axis]); }
  /// Whether the heads of a position lie side by side, as a projection leaves them.
  bool isPacked() const { return perm == Integers{0, 2, 1, 3} && dim(1).isConstant() && dim(3).isConstant(); }

  /// For rank 3, with the batch and the heads of `like` in one axis: the same with the two apart.
  Heads withAxisOfHeads(const Heads &like, Rewriter &rewriter, double *scale = nullptr) const;

  Value *build(Rewriter &rewriter) const;
  /// As [batch, position, heads * features].
  Value *buildPacked(Rewriter &rewriter) const;
  /// A vector of the one length.
  Value *buildLength(int64_t axis, Rewriter &rewriter) const;

  Value *base;
  Integers perm;
  Type type; ///< Of `base`.
};

/// From [batch, position, heads * features] to [batch, position, heads, features].
Value *unpack(Value *packed, int64_t heads, int64_t features, Rewriter &rewriter);
/// Whether the opset has the fused operator, and the target runs it. In double, its float32 attributes would lose
/// digits.
bool canFuseInto(StringRef opType, ElementType type, Rewriter &rewriter);

Outcome fuseAttention(Node &softmax, Rewriter &rewriter);
Outcome fuseRotaryEmbedding(Node &root, Rewriter &rewriter);

} // namespace onnxopt
