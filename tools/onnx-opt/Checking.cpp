#include "Checking.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <set>

namespace onnxopt::tool {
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

} // namespace

Expected<CheckOptions> checkOptionsOf(const Flags &flags, bool isLossy) {
  if (!(flags.rtol >= 0) || !(flags.atol >= 0))
    return failAt("onnx-opt", "--rtol and --atol cannot be negative");
  CheckOptions options;
  options.tolerance = {flags.rtol, flags.atol};
  if (isLossy || flags.minSnr.getNumOccurrences() != 0 || flags.minTop1.getNumOccurrences() != 0)
    options.quality = {flags.minSnr, flags.minTop1};
  if (!(flags.minTop1 >= 0 && flags.minTop1 <= 1))
    return failAt("--min-top1", "expected a share from 0 to 1");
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
    if (isImagePath(path)) {
      if (Error error = loadImage(path).moveInto(options.images[name.str()]))
        return error;
      continue;
    }
    auto tensors = loadTensors(path);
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
  std::vector<std::string> words = {llvm::formatv("--rtol={0}", llvm::format("%g", flags.rtol.getValue())),
                                    llvm::formatv("--atol={0}", llvm::format("%g", flags.atol.getValue()))};
  for (const std::string &name : flags.skip)
    words.push_back("--skip=" + name);
  for (const std::string &name : flags.keep)
    words.push_back("--keep=" + name);
  for (const std::string &library : flags.customOpLibraries)
    words.push_back("--custom-op-library=" + absolute(library));
  return words;
}

std::string interfaceMismatch(const Model &first, const Model &second) {
  for (auto [kind, side] : {std::pair("inputs", &Graph::inputs), std::pair("outputs", &Graph::outputs)})
    if (const auto a = namesOf((first.graph().*side)()), b = namesOf((second.graph().*side)()); a != b)
      return "the " + std::string(kind) + " differ: " + llvm::join(a, ", ") + " against " + llvm::join(b, ", ");
  return "";
}

} // namespace onnxopt::tool
