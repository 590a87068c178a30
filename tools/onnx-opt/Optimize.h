// One run of the tool: load, run the pipeline, check, write, report.
#pragma once

#include "Flags.h"

namespace onnxopt::tool {

/// Reports its own errors, and returns the exit status.
int optimize(const Flags &flags, const Registry &registry, const Pipeline &pipeline);

} // namespace onnxopt::tool
