// Scales down a residual stream that float16 cannot hold, where only normalizations read it:
//
//   Norm<epsilon>(a + MatMul(h, w))  ->  Norm<epsilon / s^2>(a / s + MatMul(h, w / s))
//
// s is a power of two, so the results stay exactly the same.
#pragma once

#include "Precision/Peaks.h"

namespace onnxopt {

/// The peaks follow.
void scaleStreams(Peaks &peaks, PassContext &context);

} // namespace onnxopt
