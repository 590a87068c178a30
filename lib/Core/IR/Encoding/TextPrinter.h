#pragma once

#include "onnxopt/IR/Model.h"

#include <set>

namespace onnxopt {

/// Prints ONNX's text syntax, eliding tensors of more than `maxElements`. Returns what the syntax could not hold.
std::set<std::string> printModel(const Model &model, llvm::raw_ostream &out, int64_t maxElements);

} // namespace onnxopt
