// Reads a tool's command line into its `cl::opt`s.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

/// Prints what is wrong and returns false, if anything is. A word @FILE stands for the words in FILE, unless it is
/// the value of a flag, or a file has that very name. -p stands for --passes.
bool parseCommandLine(int argc, char **argv, StringRef overview);
/// The same for words without the name of a program. What is wrong is returned.
Error parseWords(ArrayRef<std::string> words);

} // namespace onnxopt
