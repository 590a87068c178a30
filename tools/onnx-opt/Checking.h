// --check and --compare.
#pragma once

#include "Check/Checker.h"
#include "Flags.h"

namespace onnxopt::tool {

/// Reads the files that the flags name.
Expected<CheckOptions> checkOptionsOf(const Flags &flags);
/// The flags, other than inputs and passes, that a reproducer needs too.
std::vector<std::string> flagsToRepeat(const Flags &flags);
/// Returns the exit status.
int present(const Verdict &verdict, const Flags &flags, const DiagnosticHandler &diagnose);
/// Returns the exit status.
Expected<int> compareFiles(const Flags &flags, const Registry &registry, const DiagnosticHandler &diagnose);

} // namespace onnxopt::tool
