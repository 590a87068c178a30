#include "Completion.h"

#include "Report/Console.h"

#include <llvm/Support/CommandLine.h>

namespace onnxopt::tool {
namespace {

constexpr const char *bashScript =
#include "Bash.inc"
    ;
constexpr const char *zshScript =
#include "Zsh.inc"
    ;

bool takesValue(const llvm::cl::Option &option) { return option.getValueExpectedFlag() == llvm::cl::ValueRequired; }

std::vector<std::string> spelledFlags() {
  std::vector<std::string> flags = {"--completion="};
  for (const auto &entry : llvm::cl::getRegisteredOptions()) {
    const llvm::cl::Option &option = *entry.second;
    if (option.getOptionHiddenFlag() != llvm::cl::NotHidden)
      continue;
    if (option.ArgStr.size() == 1)
      flags.push_back("-" + option.ArgStr.str());
    else
      flags.push_back("--" + option.ArgStr.str() + (takesValue(option) ? "=" : ""));
  }
  return flags;
}

/// For a value, without its flag.
std::vector<std::string> candidatesFor(StringRef previous, StringRef word, ValuesOfFlag valuesOf) {
  std::vector<std::string> candidates;
  if (word.starts_with("-") && word.contains('='))
    std::tie(previous, word) = word.split('=');
  if (word.starts_with("-"))
    candidates = spelledFlags();
  else if (previous == "--completion")
    candidates = {"bash", "zsh"};
  else if (valuesOf && previous.starts_with("-"))
    candidates = valuesOf(previous.ltrim('-'));
  std::erase_if(candidates, [&](StringRef candidate) { return !candidate.starts_with(word); });
  llvm::sort(candidates);
  return candidates;
}

} // namespace

std::optional<int> answerShell(StringRef program, ArrayRef<std::string> words, ValuesOfFlag valuesOf) {
  if (words.size() == 3 && words[0] == "--complete") {
    for (const std::string &candidate : candidatesFor(words[1], words[2], valuesOf))
      llvm::outs() << candidate << '\n';
    return 0;
  }
  const auto [flag, value] = (words.empty() ? StringRef() : StringRef(words[0])).split('=');
  if (flag != "--completion")
    return std::nullopt;
  const StringRef shell = words.size() == 1 ? value : StringRef(words[1]);
  if (shell != "bash" && shell != "zsh") {
    report(fail("--completion takes bash or zsh"), printerFor(program));
    return 1;
  }
  llvm::outs() << (shell == "bash" ? bashScript : zshScript);
  return 0;
}

} // namespace onnxopt::tool
