// What checking, comparing and timing take from a request.
#pragma once

#include "Check/Checker.h"
#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

/// Reads the files that it names.
Expected<CheckOptions> checkOptionsOf(const Comparison &comparison, bool isLossy);
/// The flags, other than inputs and passes, that a reproducer needs too.
std::vector<std::string> flagsToRepeat(const Request &request);
/// Why two models cannot be compared by the names of their inputs and outputs; empty if they can.
std::string interfaceMismatch(const Model &first, const Model &second);

} // namespace onnxopt::driver
