#include "Flags.h"

#include "Help.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <map>

namespace onnxopt::tool {

namespace {

Setting setting(Setting::Kind kind, StringRef text = "") { return {kind, text.str(), {}, {}, "--input-shape"}; }

/// Reads a size such as 4096, 64K or 2GiB, if the flag is given.
Error readSize(const Flags::Text &flag, uint64_t limit, uint64_t &size) {
  if (flag.getNumOccurrences() == 0)
    return Error::success();
  const std::string lower = StringRef(flag).lower();
  StringRef unit = lower;
  const bool hasNumber = !unit.consumeInteger(10, size);
  unit.consume_back("ib") || unit.consume_back("b");
  const size_t power = unit.empty() ? 0 : unit.size() == 1 ? StringRef(" kmgt").find(unit) : StringRef::npos;
  if (!hasNumber || power == StringRef::npos || size > limit >> (10 * power))
    return failAt(("--" + flag.ArgStr).str(), "expected a size such as 4096, 64K or 2G, of at most " +
                                                  Twine(limit >> 30) + "G, but found " + quote(flag));
  size <<= 10 * power;
  return Error::success();
}

/// The options of the fix-dims that --input-shape stands for.
Expected<Setting> shapeOptions(ArrayRef<std::string> requests) {
  Setting shapes = setting(Setting::Kind::Map), options = shapes;
  for (StringRef request : requests) {
    const auto [name, dims] = request.rsplit(':');
    if (!request.contains(':') || name.empty())
      return shapes.error("expected NAME:D0,D1,..., but found " + quote(request));
    shapes.keys.push_back(setting(Setting::Kind::Scalar, name));
    Setting &shape = shapes.items.emplace_back(setting(Setting::Kind::List));
    if (!dims.empty())
      for (StringRef dim : llvm::split(dims, ','))
        shape.items.push_back(setting(Setting::Kind::Scalar, dim.trim()));
  }
  options.keys.push_back(setting(Setting::Kind::Scalar, "shapes"));
  options.items.push_back(std::move(shapes));
  return options;
}

} // namespace

const Flags *Flags::parse(int argc, char **argv) {
  // LLVM Support brings flags of its own, such as --stats, that mean nothing here.
  const auto inherited = cl::getRegisteredOptions();
  for (const auto &[name, option] : inherited)
    if (!llvm::is_contained({"help", "h", "version"}, name))
      option->removeArgument();

  static Flags flags;
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "onnx-opt " ONNXOPT_VERSION " (plugin API " << pluginApiVersion << ", LLVM " LLVM_VERSION_STRING ")\n";
  });
  // LLVM lets one-letter flags be grouped, and would read a misspelt --pipeline as a group that starts with -p.
  SmallVector<const char *> words(argv, argv + argc);
  llvm::BumpPtrAllocator arena;
  for (const char *&word : words)
    if (StringRef(word) == "-p" || StringRef(word).starts_with("-p="))
      word = llvm::StringSaver(arena).save(Twine("--passes") + (word + 2)).data();
  if (!cl::ParseCommandLineOptions(
          argc, words.data(), "optimizes ONNX models\n\n  onnx-opt --pipeline=shrink model.onnx -o small.onnx\n",
          &llvm::errs()))
    return nullptr;

  return &flags;
}

Expected<SaveOptions> Flags::saveOptions() const {
  constexpr uint64_t huge = uint64_t(1) << 50;
  SaveOptions options{outputFormat, externalData};
  for (auto [flag, limit, size] : {std::tuple(&externalThreshold, huge, &options.externalThreshold),
                                   std::tuple(&externalAlignment, huge >> 20, &options.alignment),
                                   std::tuple(&externalMaxSize, huge, &options.maxDataFileSize)})
    if (Error error = readSize(*flag, limit, *size))
      return error;
  if (externalData.getNumOccurrences() == 0 && !(externalThreshold + externalAlignment + externalMaxSize).empty())
    options.externalData = ExternalData::Always;
  return options;
}

Expected<Pipeline> Flags::buildPipeline(Registry &registry) const {
  for (const std::string &plugin : plugins)
    if (Error error = registry.loadPlugin(plugin))
      return error;
  PipelineBuilder builder(registry);
  if (!inputShapes.empty()) {
    auto options = shapeOptions(inputShapes);
    if (Error error =
            options ? builder.addPass(setting(Setting::Kind::Scalar, "fix-dims"), *options) : options.takeError())
      return error;
  }
  std::map<unsigned, std::pair<const List *, size_t>> inOrder;
  for (const List *list : {std::addressof(pipelines), std::addressof(inlinePasses)})
    for (size_t i = 0; i < list->size(); ++i)
      inOrder[list->getPosition(i)] = {list, i};
  for (auto [list, i] : llvm::make_second_range(inOrder))
    if (Error error =
            list == std::addressof(pipelines) ? builder.addPipeline((*list)[i]) : builder.addPasses((*list)[i]))
      return error;
  for (const std::string &assignment : assignments)
    if (Error error = builder.set(assignment))
      return error;
  for (const std::string &name : skip)
    builder.skip(name);
  for (const std::string &name : llvm::concat<const std::string>(printBefore, printAfter))
    if (!registry.findPass(name))
      return unknownPass(registry, name);
  return builder.build();
}

} // namespace onnxopt::tool
