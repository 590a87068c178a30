// Spells operators out in others.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

/// The results of a node, spelt out in a way that neither overflows, nor cancels, nor fails on an empty tensor,
/// where ONNX's definition does. Nothing for any other operator, and empty for a node that has no such form.
std::optional<SmallVector<Value *>> buildStableForm(Node &node, Rewriter &rewriter);
/// Lowers each node that `isWanted`, and those that this brings in. The error names a node that has no other
/// spelling.
Error lowerAll(PassContext &context, StringRef rewriteName, function_ref<bool(Node &)> isWanted);

} // namespace onnxopt
