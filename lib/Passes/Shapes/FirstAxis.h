// Tells whether a model that the batch tracer cannot follow takes another batch size as it is.
#pragma once

#include "Shapes/BatchTracer.h"

namespace onnxopt {

/// Whether the samples lie along the first axis throughout, in the bodies of If and Loop too, and no node holds
/// their number. A custom operator without a row is taken on trust.
bool needsNoRepair(const BatchChange &change, PassContext &context);

} // namespace onnxopt
