// Edits of private copies of a model.
#pragma once

#include "onnxopt/Pass/Registry.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt {

/// Makes one rewrite outside any pipeline, whatever is kept. False if it did not stand.
bool editCopy(Model &model, const Registry &registry, function_ref<Outcome(Rewriter &)> body);
/// The values of the main graph by their origins; of several, the last.
llvm::StringMap<Value *> valuesByOrigin(const Model &model);
/// Makes those of `values` outputs that are not, after the model's own.
void expose(Model &model, const Registry &registry, ArrayRef<Value *> values);

} // namespace onnxopt
