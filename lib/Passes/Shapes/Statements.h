// Changes the dims in the types that a model states.
#pragma once

#include <onnxopt/Plugin.h>

#include <llvm/ADT/StringMap.h>

namespace onnxopt {

/// Sizes or other names, by the names of dims.
using DimBindings = llvm::StringMap<Dim>;

/// Also within sequences and optionals.
Type mapDims(const Type &type, function_ref<Dim(const Dim &)> map);
Type bindDims(const Type &type, const DimBindings &bindings);

/// Visits each value that can have a statement, other than the model's inputs.
void forEachInnerValue(Graph &root, function_ref<void(Value &)> visit);
/// Changes what is stated of the inner values and the outputs of the main graph and its bodies.
void restateInner(Rewriter &rewriter, function_ref<Type(const Type &)> change);
/// The same, and of the model's inputs.
void restateAll(Rewriter &rewriter, function_ref<Type(const Type &)> change);

/// Whether shapes may change if `value` holds `tensor` from now on, as they do with the target of a Reshape.
bool mayDecideShapes(const Value &value, const Tensor &tensor);
/// Forgets the stated sizes of inner values and outputs, and states those that can be inferred now.
Error inferAgain(PassContext &context, StringRef rewriteName);

} // namespace onnxopt
