// Messages on standard error.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::tool {

/// `text` with control characters escaped, so that a name from a model cannot command the terminal.
std::string harmless(StringRef text);
/// Prints diagnostics as compilers do. `subject` stands in for a missing location.
DiagnosticHandler printerFor(StringRef subject);

} // namespace onnxopt::tool
