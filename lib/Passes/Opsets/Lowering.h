// Spells operators out in others.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

SmallVector<Type> operandTypesOf(const Node &node, Shapes &shapes);
/// Lowers each node that `isWanted`, and those that this brings in. The error names a node that has no other
/// spelling.
Error lowerAll(PassContext &context, StringRef rewriteName, function_ref<bool(const Node &)> isWanted);

} // namespace onnxopt
