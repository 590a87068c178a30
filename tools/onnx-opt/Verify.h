#pragma once

#include "Flags.h"

namespace onnxopt::tool {

/// Does what --verify-rules asks for. Returns the exit status.
int verifyRewrites(const Flags &flags, const driver::Request &request, Registry &registry);

} // namespace onnxopt::tool
