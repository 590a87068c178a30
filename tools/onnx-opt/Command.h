#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::tool {

/// All that the command onnx-opt does. It takes over the signals of the process, and may end it.
int runCommand(ArrayRef<std::string> arguments);

} // namespace onnxopt::tool
