// Finds the layers that cost a lossy result the most.
//
// A layer's own noise says little: later layers may drown it or magnify it. So the error that each layer makes on
// exact inputs is added to an exact run, and what counts is how far the outputs then move.
#pragma once

#include "Check/Checker.h"

namespace onnxopt {

/// The few worst layers, the worst first. `before` is the model as the first lossy pass got it, so that the names
/// are those that its options take. Empty if the two do not run side by side.
std::vector<Verdict::Loss> largestLosses(Checker &checker, const Model &before, const Model &after,
                                         size_t worstRun);

} // namespace onnxopt
