// What happens to attention scores between their product and the Softmax, as a factor and an additive mask.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Before opset 13 a Softmax works across all axes from the second on, unless it says otherwise.
inline bool isAlongLastAxis(const Node &softmax, Rewriter &rewriter) {
  const auto view = ops::Softmax::match(const_cast<Node &>(softmax));
  return view && view->isAlongLast(rewriter.rankOf(softmax.result()));
}

struct AttentionScores {
  /// Nothing unless `value` comes from a MatMul by way of factors, masks, reshapes and Casts. With
  /// `masksFit`, the caller makes sure that no mask is larger than the scores.
  static std::optional<AttentionScores> of(Value *value, bool masksFit, Rewriter &rewriter);

  /// Does to zeros what the steps do to the product; null if that leaves them zero. `shape` makes the product's
  /// shape.
  Value *buildMask(function_ref<Value *()> shape, Rewriter &rewriter) const;

  struct Step {
    Node *node;
    unsigned operand;      ///< Where the scores come in.
    double laterScale = 1; ///< The product of the factors that follow.
  };
  Node *product = nullptr;
  SmallVector<Step> steps; ///< In the order of the graph.
  double scale = 1;
  Refusal refusal; ///< Why no mask can stand for the steps, if so.
};

/// A mask that every version of ONNX Runtime reads alike. They differ on a row in which nothing exceeds the lowest
/// finite number.
struct PortableMask {
  /// With `zeroesEmptyRows`, a row of -inf is to give zeros rather than NaN.
  static PortableMask of(Value *mask, bool zeroesEmptyRows, Rewriter &rewriter);

  Value *mask;
  Value *rowFactors = nullptr; ///< If set, 0 or NaN for such rows and else 1, with a last axis of 1.
};

/// Whether `mask` is a constant square that hides just what lies after each position.
bool isCausal(const Value *mask);

} // namespace onnxopt
