// The steps of the pass convert-opset, which `legalize` takes too.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

Error convertOpset(PassContext &context, int64_t opset);
/// Refuses a node that no adapter can bring to another opset, as far as is known beforehand.
Refusal checkConvertible(Node &node, int64_t opset, PassContext &context);
Error setIrVersion(PassContext &context, int64_t version);

} // namespace onnxopt
