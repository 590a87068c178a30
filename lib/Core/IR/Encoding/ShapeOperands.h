// Tells which constants must stay in the model's own file.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// Whether ONNX's shape inference may ask for the numbers of `value`, which holds `tensor`. It cannot read external
/// data, and a runtime then refuses the model. The target of a Reshape is an example.
bool isReadByShapeInference(const Value &value, const Tensor &tensor);

} // namespace onnxopt
