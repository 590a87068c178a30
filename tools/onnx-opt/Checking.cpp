#include "Checking.h"

#include "Check/TensorFiles.h"
#include "Console.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <set>

namespace onnxopt::tool {
namespace {

constexpr size_t maxRows = 8;

std::string absolute(StringRef path) {
  llvm::SmallString<128> full(path);
  return llvm::sys::fs::make_absolute(full) ? path.str() : full.str().str();
}

std::set<std::string> namesOf(ArrayRef<Value *> values) {
  std::set<std::string> names;
  for (const Value *value : values)
    if (!value->isInput() || !value->isInitializer())
      names.insert(quote(value->name()));
  return names;
}

} // namespace

Expected<CheckOptions> checkOptionsOf(const Flags &flags) {
  if (!(flags.rtol >= 0) || !(flags.atol >= 0))
    return failAt("onnx-opt", "--rtol and --atol cannot be negative");
  CheckOptions options{{flags.rtol, flags.atol}, {}, {}};
  for (const std::string &library : flags.customOpLibraries)
    options.customOpLibraries.push_back(absolute(library));
  for (StringRef request : flags.testShapes) {
    const auto [name, dims] = request.rsplit(':');
    SmallVector<int64_t> &shape = options.hints.shapes[name.str()];
    bool valid = request.contains(':');
    for (StringRef dim : llvm::split(dims, ','))
      valid &= dims.empty() || (!dim.trim().getAsInteger(10, shape.emplace_back()) && shape.back() >= 0);
    if (!valid)
      return failAt("--test-shape", "expected NAME:D0,D1,... with sizes, but found " + quote(request));
  }
  for (StringRef request : flags.testInputs) {
    const bool isNamed = request.contains('=') && !llvm::sys::fs::exists(request);
    const auto [name, path] = isNamed ? request.split('=') : std::pair(StringRef(), request);
    auto tensors = readTensorFile(path);
    if (!tensors)
      return tensors.takeError();
    if (isNamed && tensors->size() != 1)
      return failAt(path, "a file that is given a name must hold one tensor");
    for (const auto &[own, tensor] : *tensors)
      if (!options.hints.values.try_emplace(isNamed ? name.str() : own, tensor).second)
        return failAt(path, "that input has a value already", "name each: --test-input=NAME=FILE");
  }
  return options;
}

std::vector<std::string> flagsToRepeat(const Flags &flags) {
  std::vector<std::string> words = {llvm::formatv("--rtol={0}", llvm::format("%g", flags.rtol)),
                                    llvm::formatv("--atol={0}", llvm::format("%g", flags.atol))};
  for (const std::string &name : flags.skip)
    words.push_back("--skip=" + name);
  for (const std::string &name : flags.keep)
    words.push_back("--keep=" + name);
  for (const std::string &library : flags.customOpLibraries)
    words.push_back("--custom-op-library=" + absolute(library));
  return words;
}

int present(const Verdict &verdict, const Flags &flags, const DiagnosticHandler &diagnose) {
  for (const std::string &warning : verdict.warnings)
    diagnose({Severity::Warning, "", "check: " + warning});
  if (verdict.kind != Verdict::Same)
    diagnose({Severity::Error, "",
              (verdict.kind == Verdict::Different ? "check: " : "check: cannot decide: ") + verdict.reason});
  if (!verdict.note.empty())
    diagnose({Severity::Note, "", verdict.note});
  if (!flags.quiet && verdict.runs != 0) {
    llvm::errs() << "  check: " << (verdict.kind == Verdict::Same ? "same" : "different") << " results in "
                 << verdict.runs << (verdict.runs == 1 ? " run" : " runs") << "; largest errors:\n";
    auto rows = verdict.largestErrors;
    std::ranges::stable_sort(rows, std::greater(), [](const auto &row) { return row.second; });
    for (const auto &[name, error] : ArrayRef(rows).take_front(maxRows))
      llvm::errs() << "    " << llvm::left_justify(harmless(name), 37) << llvm::format(" %10.3g\n", error);
    if (rows.size() > maxRows)
      llvm::errs() << "    and " << rows.size() - maxRows << " more outputs, with none larger\n";
  }
  return verdict.kind == Verdict::Same ? 0 : verdict.kind == Verdict::Different ? 2 : 3;
}

Expected<int> compareFiles(const Flags &flags, const Registry &registry, const DiagnosticHandler &diagnose) {
  if (!flags.sources.empty() || !flags.output.empty() || !flags.inputShapes.empty())
    return failAt("--compare", "it runs no passes and writes nothing", "to check a pipeline's result, use --check");
  auto options = checkOptionsOf(flags);
  if (!options)
    return options.takeError();
  std::unique_ptr<Model> first, second;
  if (Error error = loadModel(flags.input, flags.inputFormat).moveInto(first))
    return error;
  if (Error error = loadModel(flags.compare).moveInto(second))
    return error;
  for (auto [kind, side] : {std::pair("inputs", &Graph::inputs), std::pair("outputs", &Graph::outputs)}) {
    const auto a = namesOf((first->graph().*side)()), b = namesOf((second->graph().*side)());
    if (a == b)
      continue;
    diagnose({Severity::Error, "",
              "check: the " + std::string(kind) + " differ: " + llvm::join(a, ", ") + " against " +
                  llvm::join(b, ", ")});
    return 2;
  }
  auto checker = Checker::create(*first, *second, registry, *options);
  if (!checker)
    return checker.takeError();
  return present((*checker)->check(*second), flags, diagnose);
}

} // namespace onnxopt::tool
