// What a block of attention computes, and the fused operators in which that can be written.
#pragma once

#include "Transformers/Heads.h"

namespace onnxopt {

struct AttentionBlock {
  /// The keys and values may have fewer heads than the queries. With a cache, they are only the new positions.
  Heads query, key, value;
  double scale;
  /// Is added to the scores, and has four axes. Null if there is none, or if the block `isCausal`.
  Value *mask = nullptr;
  /// Whether the queries and keys are the same positions, of which each sees no later one.
  bool isCausal = false;
  /// Whether a row that the mask wholly hides gives zeros, rather than NaN.
  bool zeroesEmptyRows = false;
  Value *pastKey = nullptr, *pastValue = nullptr;
};

struct FusedAttention {
  /// With the axes of the queries.
  Value *result;
  /// Only of a block with a cache.
  Value *presentKey, *presentValue;
};

using AttentionForm = function_ref<FusedAttention(const AttentionBlock &, Rewriter &)>;

/// Replaces the block around a Softmax. Without a form, it gets the one that the target prefers. A form that
/// `seesToAll` checks the shape of the mask itself, and sees to all other readers of the cache.
Outcome fuseAttentionAs(AttentionForm form, Node &softmax, Rewriter &rewriter, bool seesToAll = false);

/// As [batch, position, heads * features].
Value *packed(const Heads &heads, Rewriter &rewriter);
/// From that to the axes of the block's queries.
Value *unpacked(Value *result, const AttentionBlock &block, Rewriter &rewriter);
int64_t numHeadsOf(const Heads &heads);

/// ONNX's own Attention.
FusedAttention buildStandardAttention(const AttentionBlock &block, Rewriter &rewriter);
/// Whether the target has one of ONNX Runtime's operators for that type.
bool runsVendorAttention(ElementType type, Rewriter &rewriter);
/// GroupQueryAttention or MultiHeadAttention. It declines if neither fits the block and the target.
FusedAttention buildVendorAttention(const AttentionBlock &block, Rewriter &rewriter);

/// Replaces ONNX's Attention by one of those two.
builders::Terms toVendorAttention(const builders::Site &site);

} // namespace onnxopt
