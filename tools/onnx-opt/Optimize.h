// One run of the tool: load, run the pipeline, check, write, sum up.
#pragma once

#include "Flags.h"

namespace onnxopt::tool {

/// Returns the exit status.
Expected<int> optimize(const Flags &flags, const Registry &registry, const Pipeline &pipeline,
                       const DiagnosticHandler &diagnose);

} // namespace onnxopt::tool
