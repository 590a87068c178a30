// The summary says that --remarks tells why attention is not fused. The pattern does so for each block that it has
// declined. These are the remarks on the others.
#pragma once

#include "Report/Report.h"
#include "onnxopt/Pipeline/Pipeline.h"

namespace onnxopt::driver {

/// `report` has the census of `result`, which `run` has made.
void remarkOnUnfusedAttention(const Model &result, const RunResult &run, const Report &report,
                              const DiagnosticHandler &diagnose);

} // namespace onnxopt::driver
