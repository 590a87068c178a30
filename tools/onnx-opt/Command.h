#pragma once

namespace onnxopt::tool {

/// All that the command onnx-opt does. It takes over the signals of the process, and may end it.
int runCommand(int argc, char **argv);

} // namespace onnxopt::tool
