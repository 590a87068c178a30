// Converts to float16 with the processor's own instructions, where it has them.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

/// Rounds to float first. `bytes` may be unaligned.
void storeHalves(ArrayRef<double> values, char *bytes);

} // namespace onnxopt
