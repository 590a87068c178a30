#pragma once

#include "onnxopt/IR/Model.h"

#include <set>

namespace onnxopt {

/// What the syntax could not hold.
struct TextLosses {
  std::set<std::string> ofMeaning, ofDocumentation;
};

/// Prints ONNX's text syntax, eliding tensors of more than `maxElements`.
TextLosses printModel(const Model &model, llvm::raw_ostream &out, int64_t maxElements);

// Parts of a model in that syntax. The names in a body must be settled.
std::string spellAttribute(const Attribute &attribute);
/// The elements in braces.
std::string spellElements(const Tensor &tensor);
std::string spellFunction(const Function &function);

} // namespace onnxopt
