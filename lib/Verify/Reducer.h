// Makes a counterexample small and plain.
#pragma once

#include "Verify/Judging/Judge.h"

namespace onnxopt::verify {

/// Chooses the most telling one, and takes away nodes, outputs, attributes, axes and digits for as long as the
/// rewrite stays wrong in that way.
Counterexample reduce(ArrayRef<Counterexample> counterexamples, const Judge &judge);

} // namespace onnxopt::verify
