// Converts to float16 with the processor's own instructions, where it has them.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

/// Rounds to float first. `bytes` may be unaligned.
void storeHalves(ArrayRef<double> values, char *bytes);

} // namespace onnxopt
