// What --check, --compare and --bench take from the flags.
#pragma once

#include "Check/Checker.h"
#include "Flags.h"

namespace onnxopt::tool {

/// Reads the files that the flags name.
Expected<CheckOptions> checkOptionsOf(const Flags &flags, bool isLossy);
/// The flags, other than inputs and passes, that a reproducer needs too.
std::vector<std::string> flagsToRepeat(const Flags &flags);
/// Why two models cannot be compared by the names of their inputs and outputs; empty if they can.
std::string interfaceMismatch(const Model &first, const Model &second);

} // namespace onnxopt::tool
