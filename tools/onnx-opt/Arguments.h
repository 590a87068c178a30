// Reads a tool's command line into its `cl::opt`s.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

/// Prints what is wrong and returns false, if anything is. A word @FILE stands for the words in FILE, unless it is
/// the value of a flag, or a file has that very name. -p stands for --passes.
bool parseCommandLine(const char *program, ArrayRef<std::string> arguments, StringRef overview);
/// The same, but what is wrong is returned.
Error parseWords(ArrayRef<std::string> words);

/// As `main` gets them.
SmallVector<const char *> pointersTo(const char *program, ArrayRef<std::string> arguments);

} // namespace onnxopt
