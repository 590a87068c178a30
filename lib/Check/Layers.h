// Compares the inner values of two versions of a model.
#pragma once

#include "Check/Checker.h"

namespace onnxopt {

/// Describes the first value of the main graph that differs; empty if there is none.
std::string firstDifference(const Checker &checker, const Model &before, const Model &after, size_t run);
/// The few nodes of `before` that add the most noise, the worst first.
std::vector<Verdict::Loss> largestLosses(const Checker &checker, const Model &before, const Model &after);

} // namespace onnxopt
