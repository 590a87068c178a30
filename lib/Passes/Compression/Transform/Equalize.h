// Evens out the channels between two convolutions, which share one scale once they are quantized:
//
//   Conv(Relu(Conv(x, w)), v)  ->  Conv(Relu(Conv(x, w / s)), v * s)
//
// The results stay the same, since only nodes that let a positive factor of each channel through may lie between.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

Error equalizeChannels(samples::Source &source, const selectors::NodeSelection &excluded, PassContext &context);

} // namespace onnxopt::compression
