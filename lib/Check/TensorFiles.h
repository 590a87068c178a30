// Tensors that the user supplies.
#pragma once

#include "Runtime/RunModel.h"

namespace onnxopt {

/// Reads a .npy, .npz or ONNX .pb file. A tensor is named as the file says, or else "".
Expected<Feed> readTensorFile(StringRef path);

} // namespace onnxopt
