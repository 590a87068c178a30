// Conversions between opsets that ONNX's converter lacks, gets wrong, or could only make if it saw the weights.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

/// Makes the nodes that stand in for one, once the new opset holds, and returns their results.
using Conversion = std::function<SmallVector<Value *>(Editor &)>;

/// Null for a node that is left to ONNX's converter. Asked while the old opset holds.
Expected<Conversion> adapterFor(Node &node, int64_t opset, PassContext &context);

} // namespace onnxopt
