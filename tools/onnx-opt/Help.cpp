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

void printEverydayHelp(llvm::raw_ostream &out) {
  out << R"(Usage: onnx-opt MODEL --pipeline=PRESET -o OUTPUT [--target=RUNTIME] [--check]
MODEL is a file, or a folder of an export.

  --pipeline=shrink         Fewer nodes and bytes, with the same results
  --pipeline=speed          The fastest equal forms of the layers in your target
  --pipeline=compress       Fewer bits, within a limit such as --max-kl=0.01;
                            or one format: w8, w4, dynamic-int8, int8, fp16
  --pipeline=chat           A language model for --target=genai
  --pipeline=FILE.yaml      Your own passes; or name them with -p 'A, B'
  -o OUTPUT                 Where the result goes; without it, text is printed

  --target=RUNTIME          Fit a runtime, and try the result there:
                            onnxruntime, openvino, opencv, webgpu, qnn, ...
  --input-shape NAME:D0,D1  Give an input other sizes; a name stays dynamic
  --samples=DIR             Real inputs, for checks and for calibration
  --check                   Run both models, and write nothing if they differ
  --bench                   Time both models
  --info                    Describe the model
  --report=FILE.html        Write a page about the run; or FILE.json
  --set PASS.OPTION=VALUE   Change an option; --skip=NAME leaves a rewrite out

  --help-all, --list-passes, --help-pass NAME, --completion=bash|zsh, --version
)";
}

std::vector<std::string> namesForFlag(StringRef flag, const Registry &registry) {
  if (flag == "pipeline")
    return registry.presets();
  if (flag == "target")
    return registry.targetNames();
  if (flag == "input-format" || flag == "output-format")
    return {"json", "onnx", "onnxtxt", "textproto"};
  if (flag == "external-data")
    return {"always", "auto", "never"};
  if (!llvm::is_contained({"p", "passes", "skip", "help-pass", "print-before", "print-after", "debug-only"}, flag))
    return {};
  std::vector<std::string> names = registry.patternNames();
  for (const Registry::PassEntry *entry : registry.passes())
    names.emplace_back(entry->info.name);
  return names;
}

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
