#include "Help.h"

#include <llvm/Support/Format.h>

namespace onnxopt::tool {
namespace {

constexpr const char *numerics[] = {"exact", "equal up to rounding", "lossy"};

std::string resultsOf(const Registry::PassEntry &entry) {
  const std::string usual = numerics[static_cast<int>(entry.info.numerics)];
  const bool isVariable = dynamic_cast<const passes::NumericsByOptions *>(entry.create().get()) != nullptr;
  return isVariable ? usual + ", unless an option says otherwise" : usual;
}

/// For a cell of a Markdown table.
std::string cell(StringRef text) {
  std::string result;
  for (char c : text)
    result += StringRef("|*<").contains(c) ? std::string{'\\', c} : std::string{c};
  return result;
}

void printRow(llvm::raw_ostream &out, StringRef name, StringRef summary) {
  out << "  " << llvm::left_justify(name, 27) << ' ' << summary << '\n';
}

void describePattern(const Registry &registry, StringRef name, llvm::raw_ostream &out) {
  const Pattern pattern = registry.findPatterns(name).front();
  out << name << ": " << pattern.summary() << "\n\nA pattern in the set " << quote(registry.setOf(name)) << '\n';
  if (!pattern.rootNames().empty())
    out << "Roots: " << pattern.rootNames() << '\n';
  if (const auto applying = registry.passThatApplies(name))
    out << "As a step, it stands for " << applying->first << ": {" << applying->second << ": " << name << "}\n";
}

} // namespace

void listPasses(const Registry &registry, llvm::raw_ostream &out) {
  out << "Passes:\n";
  for (const Registry::PassEntry *entry : registry.passes())
    printRow(out, entry->info.name, entry->info.summary);
  for (const std::string &set : registry.patternSets()) {
    out << "\nPatterns in the set " << quote(set) << ":\n";
    for (const Pattern &pattern : registry.findPatterns(set))
      printRow(out, pattern.name(), pattern.summary());
  }
  out << "\nAnalyses:\n";
  for (const Registry::AnalysisEntry &entry : registry.analyses())
    printRow(out, entry.info.name, entry.info.summary);
  out << "\nPresets:\n";
  for (const std::string &preset : registry.presets())
    out << "  " << preset << '\n';
  out << "\nTargets:\n";
  for (const std::string &target : registry.targetNames())
    out << "  " << target << '\n';
}

Error checkName(StringRef name, const Registry &registry, ArrayRef<std::string> rules) {
  std::vector<std::string> names = registry.patternNames();
  llvm::append_range(names, rules);
  for (const Registry::PassEntry *entry : registry.passes())
    names.emplace_back(entry->info.name);
  return llvm::is_contained(names, name) ? Error::success()
                                         : fail("unknown pass " + quote(name) + didYouMean(name, names));
}

Error describePass(const Registry &registry, StringRef name, llvm::raw_ostream &out) {
  if (Error error = checkName(name, registry))
    return error;
  const Registry::PassEntry *entry = registry.findPass(name);
  if (!entry) {
    describePattern(registry, name, out);
    return Error::success();
  }
  out << name << ": " << entry->info.summary << "\n\nResults: " << resultsOf(*entry)
      << "\nInterface: " << (entry->info.changesInterface ? "may change" : "stays") << '\n';
  const std::unique_ptr<Pass> pass = entry->create();
  out << (pass->options().empty() ? "Options: none\n" : "Options:\n");
  for (const OptionBase *option : pass->options()) {
    out << "  " << option->name() << ": " << option->describeType();
    if (const std::string value = option->printValue(); !value.empty())
      out << " (default " << value << ")";
    out << "\n      " << option->help() << '\n';
  }
  return Error::success();
}

void printPassReference(const Registry &registry, llvm::raw_ostream &out) {
  out << "# Pass reference\n\nWritten by `onnx-opt --pass-reference` from the declarations of the passes.\n";
  for (const Registry::PassEntry *entry : registry.passes()) {
    const PassInfo &info = entry->info;
    out << "\n## " << info.name << "\n\n"
        << info.summary << ". Results: " << resultsOf(*entry) << '.'
        << (info.changesInterface ? " May change the interface." : "");
    if (info.mainOption)
      out << " What is given without the name of an option sets `" << info.mainOption << "`.";
    const std::unique_ptr<Pass> pass = entry->create();
    out << (pass->options().empty() ? "\n" : "\n\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n");
    for (const OptionBase *option : pass->options())
      out << "| `" << option->name() << "` | " << cell(option->describeType()) << " | "
          << cell(option->printValue()) << " | " << cell(option->help()) << " |\n";
  }
  for (const std::string &set : registry.patternSets()) {
    out << "\n## Patterns in the set `" << set << "`\n\n| Pattern | Does |\n|---|---|\n";
    for (const Pattern &pattern : registry.findPatterns(set))
      out << "| `" << pattern.name() << "` | " << cell(pattern.summary()) << " |\n";
  }
}

} // namespace onnxopt::tool
