// The command on a folder of models.
#pragma once

#include "Flags.h"

namespace onnxopt::tool {

/// Prints each model's diagnostics as it ends, and then the table. Returns the exit status.
int optimizeFolder(const Flags &flags, const driver::Request &request);

} // namespace onnxopt::tool
