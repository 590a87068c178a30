// A script's edit may change shapes and types, and runtimes trust what a model states of those.
#pragma once

#include "onnxopt/Pass/Pass.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::python {

/// Whether no value can have both types.
bool contradict(const Type &a, const Type &b);

/// For the values of these ids and all that are computed from them: drops the stated types that inference does not
/// confirm, and corrects those of outputs where it contradicts them.
void restateTypes(PassContext &context, StringRef rewriteName, llvm::DenseSet<unsigned> changed);

} // namespace onnxopt::python
