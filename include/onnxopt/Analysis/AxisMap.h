// The axes along which a node treats each position by itself, by the rule in its row of the operator table.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt::ops {

/// Labels axes as an einsum does: those of one label run in parallel. An axis that the operator works across has
/// none. For ReduceSum over axis 1 of three, the operand has {0, none, 1} and the result {0, 1}.
struct AxisMap {
  static constexpr int64_t none = -1;

  /// How the length of an operand's labelled axis relates to the result's.
  enum class Fit : uint8_t {
    Equal,
    /// It may also be 1, and is then repeated.
    Broadcasts,
    /// It may also be another, in which case the positions do not line up.
    Loose,
  };

  SmallVector<Integers> operands, results;
  SmallVector<Fit> fits; ///< One for each operand.
  /// Whether it computes across the unlabelled axes of its first operand, rather than just picking from them.
  bool mixes = false;
};

/// Nothing for a node that the table does not describe, or if the rank of an operand or a result is unknown.
/// `typeOf` takes the place of the types that `shapes` knows, for a caller that is changing them.
std::optional<AxisMap> axisMapOf(Node &node, Shapes &shapes, function_ref<Type(const Value *)> typeOf = nullptr);

} // namespace onnxopt::ops
