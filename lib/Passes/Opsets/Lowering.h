// Spells operators out in others.
#pragma once

#include "Lowerings/Lowerer.h"

namespace onnxopt {

bool hasStableForm(const Node &node);
/// The results of a node, spelt out in a way that neither overflows, nor cancels, nor fails on an empty tensor,
/// where ONNX's definition does. Nothing for any other operator, and empty for a node that has no such form.
std::optional<SmallVector<Value *>> buildStableForm(Node &node, Rewriter &rewriter);
/// Outer graphs come first.
SmallVector<Node *> nodesWhere(const Model &model, function_ref<bool(Node &)> isWanted);
/// Lowers each node that `isWanted`, and those that this brings in: by its definition, or else by one of `routes`.
/// The error names a node that has no other spelling.
Error lowerAll(PassContext &context, StringRef rewriteName, ArrayRef<Pattern> routes,
               function_ref<bool(Node &)> isWanted);

} // namespace onnxopt
