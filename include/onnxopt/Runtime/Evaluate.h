// Computes with constants, through ONNX Runtime.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// Runs one standard node without bodies on `operands`, which are null where the node omits one, and returns its
/// results in the same way. Fails, with the reason, where the runtime cannot do that or must not be trusted with
/// it. The caller makes sure that the results are of a bearable size.
Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands);

} // namespace onnxopt
