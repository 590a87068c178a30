// Writes and changes the types that a model states: those of its ports, and the value info of inner values.
#pragma once

#include "onnxopt/Toolkit/Build.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt {

/// What of a stated type survives inference, besides what inference does not know.
struct KeptDims {
  bool names = false;    ///< A dim that has a name keeps it.
  bool nameless = false; ///< A dynamic dim that has none gets none.
};

/// The type to state for a value.
Type bestType(const Type &stated, const Type &inferred, KeptDims keep);
/// Whether a file can state `type`: it has an element type.
bool isComplete(const Type &type);
/// States the types of the results and outputs in `graph`. Only outputs can keep their names for dims.
void annotate(Graph &graph, Rewriter &rewriter, KeptDims keep);

/// Sizes or other names, by the names of dims.
using DimBindings = llvm::StringMap<Dim>;

/// Also within sequences and optionals.
Type mapDims(const Type &type, function_ref<Dim(const Dim &)> map);
Type bindDims(const Type &type, const DimBindings &bindings);

/// Visits each value that can have value info, other than the model's inputs.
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
