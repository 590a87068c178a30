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

} // namespace onnxopt
