// Brings the very low numbers of attention masks near the scores, so that both fit one scale:
//
//   Softmax(scores + Where(keep, 0, -3e38))  ->  Softmax(scores + Where(keep, 0, -60))
//
// The new number lies below the scores of the samples by more than their whole span, so a masked position still
// gets a weight that no code can tell from 0.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

Error raiseMasks(samples::Source &samples, PassContext &context);

} // namespace onnxopt::compression
