// A pattern whose root is misspelt never applies, so its author is told.
#pragma once

#include "onnxopt/Pass/Pattern.h"

namespace onnxopt {

void warnOfUnknownRoots(const Pattern &pattern, PassContext &context);
/// "; did you mean ...?" with the known operator that `name` most likely stands for; empty if there is none.
std::string suggestOperator(StringRef name, const PassContext &context);

} // namespace onnxopt
