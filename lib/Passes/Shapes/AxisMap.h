// The axes along which an operator treats each position by itself.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

/// Labels axes as an einsum does: those of one label run in parallel. An axis that the operator works across has
/// none.
struct AxisMap {
  static constexpr int64_t none = -1;

  SmallVector<Integers> operands, results;
  /// Whether an operand's axis of length 1 is repeated to fit the others.
  bool broadcasts = false;
  /// Whether it computes across the unlabelled axes of its first operand, rather than just picking from them.
  bool mixes = false;
};

/// Nothing for an operator that we cannot describe. The first operand and the first result have a rank.
std::optional<AxisMap> axisMapOf(Node &node, function_ref<Type(const Value *)> typeOf);

} // namespace onnxopt
