// Describes what the registry holds.
#pragma once

#include "onnxopt/Pass/Registry.h"

namespace onnxopt::tool {

/// What --help shows. It fits on one screen.
void printEverydayHelp(llvm::raw_ostream &out);
/// The names that a flag takes, such as the presets for "pipeline".
std::vector<std::string> namesForFlag(StringRef flag, const Registry &registry);

void listPasses(const Registry &registry, llvm::raw_ostream &out);
Error describePass(const Registry &registry, StringRef name, llvm::raw_ostream &out);
/// In Markdown.
void printPassReference(const Registry &registry, llvm::raw_ostream &out);
Error printPipelineSchema(const Registry &registry, llvm::raw_ostream &out);
/// Fails unless it names a pass, a pattern or one of `rules`.
Error checkName(StringRef name, const Registry &registry, ArrayRef<std::string> rules = {});

} // namespace onnxopt::tool
