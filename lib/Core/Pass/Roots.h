// A pattern whose root is misspelt never applies, so its author is told.
#pragma once

#include "onnxopt/Pass/Pattern.h"

namespace onnxopt {

void warnOfUnknownRoots(const Pattern &pattern, PassContext &context);

} // namespace onnxopt
