// Completion in Bash and Zsh, whose scripts are in completion/.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::tool {

/// The names that a flag takes, beside those of files.
using ValuesOfFlag = function_ref<std::vector<std::string>(StringRef flag)>;

/// Answers `--completion=SHELL` with that shell's script, and the script's `--complete PREVIOUS WORD` with what the
/// word may become. Returns the exit status, or nothing if the command line is another.
std::optional<int> answerShell(StringRef program, ArrayRef<std::string> words, ValuesOfFlag valuesOf = nullptr);

} // namespace onnxopt::tool
