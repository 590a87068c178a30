#include "Driver/Checking.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <set>

namespace onnxopt::driver {
namespace {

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

Error readValueFile(const std::string &name, const std::string &path, CheckOptions &options) {
  if (isImagePath(path))
    return loadImage(path).moveInto(options.images[name]);
  auto tensors = loadTensors(path);
  if (!tensors)
    return tensors.takeError();
  if (!name.empty() && tensors->size() != 1)
    return failAt(path, "a file that is given a name must hold one tensor");
  for (const auto &[nameInFile, tensor] : *tensors)
    if (!options.hints.values.try_emplace(name.empty() ? nameInFile : name, tensor).second)
      return failAt(path, "that input has a value already", "name each: --test-input=NAME=FILE");
  return Error::success();
}

} // namespace

Expected<CheckOptions> checkOptionsOf(const Comparison &comparison, bool isLossy) {
  constexpr double defaultMinSnr = 10;
  if (!(comparison.relativeTolerance >= 0) || !(comparison.absoluteTolerance >= 0))
    return failAt("onnx-opt", "--rtol and --atol cannot be negative");
  const double minTop1 = comparison.minTop1.value_or(0);
  if (!(minTop1 >= 0 && minTop1 <= 1))
    return failAt("--min-top1", "expected a share from 0 to 1");
  CheckOptions options;
  options.tolerance = {comparison.relativeTolerance, comparison.absoluteTolerance};
  if (isLossy || comparison.minSnr || comparison.minTop1)
    options.quality = {comparison.minSnr.value_or(defaultMinSnr), minTop1};
  for (const std::string &library : comparison.customOpLibraries)
    options.customOpLibraries.push_back(absolute(library));
  for (const auto &[name, shape] : comparison.shapes) {
    if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
      return failAt("--test-shape", "a size of " + quote(name) + " is negative");
    options.hints.shapes[name].assign(shape.begin(), shape.end());
  }
  options.hints.values = comparison.values;
  for (const auto &[name, path] : comparison.valueFiles)
    if (Error error = readValueFile(name, path, options))
      return error;
  return options;
}

std::vector<std::string> flagsToRepeat(const Request &request) {
  const Comparison &comparison = request.comparison;
  std::vector<std::string> words = {llvm::formatv("--rtol={0}", llvm::format("%g", comparison.relativeTolerance)),
                                    llvm::formatv("--atol={0}", llvm::format("%g", comparison.absoluteTolerance))};
  for (const std::string &name : request.pipeline.skip)
    words.push_back("--skip=" + name);
  for (const std::string &name : request.running.keep)
    words.push_back("--keep=" + name);
  for (const std::string &library : comparison.customOpLibraries)
    words.push_back("--custom-op-library=" + absolute(library));
  return words;
}

std::string interfaceMismatch(const Model &first, const Model &second) {
  for (auto [kind, side] : {std::pair("inputs", &Graph::inputs), std::pair("outputs", &Graph::outputs)})
    if (const auto a = namesOf((first.graph().*side)()), b = namesOf((second.graph().*side)()); a != b)
      return "the " + std::string(kind) + " differ: " + llvm::join(a, ", ") + " against " + llvm::join(b, ", ");
  return "";
}

} // namespace onnxopt::driver
