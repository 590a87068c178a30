#include "Request.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

#include <map>

namespace onnxopt::tool {
namespace {

constexpr uint64_t gibibyte = uint64_t(1) << 30;

/// Reads a size such as 4096, 64K or 2GiB, if the flag is given.
Error readSize(const Flags::Text &flag, uint64_t limit, uint64_t &size) {
  if (flag.getNumOccurrences() == 0)
    return Error::success();
  const std::string lower = StringRef(flag).lower();
  StringRef unit = lower;
  const bool hasNumber = !unit.consumeInteger(10, size);
  if (!unit.consume_back("ib"))
    unit.consume_back("b");
  constexpr StringRef prefixes[] = {"", "k", "m", "g", "t"};
  const size_t power = llvm::find(prefixes, unit) - prefixes;
  if (!hasNumber || power == std::size(prefixes) || size > limit >> (10 * power))
    return failAt(("--" + flag.ArgStr).str(), "expected a size such as 4096, 64K or 2G, of at most " +
                                                  Twine(limit / gibibyte) + "G, but found " + quote(flag));
  size <<= 10 * power;
  return Error::success();
}

Error readSaving(const Flags &flags, SaveOptions &options) {
  constexpr uint64_t maxSize = gibibyte << 20, maxAlignment = gibibyte;
  options.format = flags.outputFormat;
  options.externalData = flags.externalData;
  for (auto [flag, limit, size] : {std::tuple(&flags.externalThreshold, maxSize, &options.externalThreshold),
                                   std::tuple(&flags.externalAlignment, maxAlignment, &options.alignment),
                                   std::tuple(&flags.externalMaxSize, maxSize, &options.maxDataFileSize)}) {
    if (Error error = readSize(*flag, limit, *size))
      return error;
    if (!flag->empty() && flags.externalData.getNumOccurrences() == 0)
      options.externalData = ExternalData::Always;
  }
  return Error::success();
}

/// The dims in "D0,D1,...".
std::vector<std::string> dimsIn(StringRef list) {
  std::vector<std::string> dims;
  if (!list.empty())
    for (StringRef dim : llvm::split(list, ','))
      dims.push_back(dim.trim().str());
  return dims;
}

Error readPipeline(const Flags &flags, driver::PipelineRequest &pipeline) {
  for (StringRef text : flags.inputShapes) {
    const auto [name, dims] = text.rsplit(':');
    if (!text.contains(':') || name.empty())
      return failAt("--input-shape", "expected NAME:D0,D1,..., but found " + quote(text));
    pipeline.inputShapes.emplace_back(name, dimsIn(dims));
  }
  std::map<unsigned, driver::Step> byPosition;
  for (size_t i = 0; i < flags.pipelines.size(); ++i)
    byPosition.emplace(flags.pipelines.getPosition(i), driver::Step::pipeline(flags.pipelines[i]));
  for (size_t i = 0; i < flags.inlinePasses.size(); ++i)
    byPosition.emplace(flags.inlinePasses.getPosition(i), driver::Step::passes(flags.inlinePasses[i]));
  llvm::append_range(pipeline.steps, llvm::make_second_range(byPosition));
  llvm::append_range(pipeline.plugins, flags.plugins);
  llvm::append_range(pipeline.assignments, flags.assignments);
  llvm::append_range(pipeline.skip, flags.skip);
  pipeline.samples = flags.samples;
  pipeline.target = flags.target;
  if (flags.target.getNumOccurrences() != 0 && flags.target.empty())
    return failAt("--target", "expected the name of a target, or a file");
  return Error::success();
}

std::optional<double> ifGiven(const cl::opt<double> &flag) {
  return flag.getNumOccurrences() == 0 ? std::nullopt : std::optional(flag.getValue());
}

Error readComparison(const Flags &flags, driver::Comparison &comparison) {
  comparison.relativeTolerance = ifGiven(flags.rtol);
  comparison.absoluteTolerance = ifGiven(flags.atol);
  comparison.minSnr = ifGiven(flags.minSnr);
  comparison.minTop1 = ifGiven(flags.minTop1);
  comparison.maxKl = ifGiven(flags.maxKl);
  comparison.minCosine = ifGiven(flags.minCosine);
  llvm::append_range(comparison.pictureMean, flags.imageMean);
  llvm::append_range(comparison.pictureDeviation, flags.imageStd);
  comparison.runtimeLibrary = flags.runtimeLibrary;
  llvm::append_range(comparison.customOpLibraries, flags.customOpLibraries);
  for (StringRef text : flags.testShapes) {
    const auto [name, dims] = text.rsplit(':');
    std::vector<int64_t> &shape = comparison.shapes[name.str()];
    bool isValid = text.contains(':');
    for (const std::string &dim : dimsIn(dims))
      isValid &= !StringRef(dim).getAsInteger(10, shape.emplace_back()) && shape.back() >= 0;
    if (!isValid)
      return failAt("--test-shape", "expected NAME:D0,D1,... with sizes, but found " + quote(text));
  }
  for (StringRef text : flags.testInputs) {
    const bool isNamed = text.contains('=') && !llvm::sys::fs::exists(text);
    const auto [name, path] = isNamed ? text.split('=') : std::pair(StringRef(), text);
    comparison.valueFiles.emplace_back(name, path);
  }
  return Error::success();
}

driver::Detail detailOf(const Flags &flags) {
  if (flags.info)
    return driver::Detail::Info;
  return flags.quiet ? driver::Detail::None : driver::Detail::Summary;
}

} // namespace

Expected<driver::Request> requestOf(const Flags &flags) {
  driver::Request request;
  if (Error error = readPipeline(flags, request.pipeline))
    return error;
  if (Error error = readComparison(flags, request.comparison))
    return error;
  if (Error error = readSaving(flags, request.saving))
    return error;
  if (flags.runner.getNumOccurrences() != 0 && StringRef(flags.runner).trim().empty())
    return failAt("--runner", "expected a command");
  request.deployment = {flags.runtimePython, "", flags.provider, flags.runner, flags.runtimeTimeout,
                        flags.saveTarget};
  request.input = flags.input;
  request.output = flags.output;
  if (flags.output.empty() && flags.outputFormat != Format::Auto && flags.compare.empty())
    request.output = "-";
  request.check = flags.check;
  request.noCheck = flags.noCheck;
  request.bench = flags.bench;
  request.benchContext = flags.context;
  request.benchThreads = flags.threads;
  request.compareWith = flags.compare;
  const bool onlyDescribes = flags.info && request.output.empty() && flags.savePieces.empty() && !flags.check &&
                             !flags.bench && flags.compare.empty();
  request.onlyAssessesTarget = onlyDescribes;
  request.loading = {flags.inputFormat, onlyDescribes && request.pipeline.steps.empty() && flags.target.empty()};
  llvm::append_range(request.running.keep, flags.keep);
  llvm::append_range(request.running.debugOnly, flags.debugOnly);
  request.running.remarks = flags.remarks;
  request.running.verifyEach = flags.verifyEach;
  request.running.rewriteLimit = flags.rewriteLimit;
  llvm::append_range(request.reports, flags.reports);
  request.savedPipeline = flags.savePipeline;
  request.savedPieces = flags.savePieces;
  request.dot = flags.dot;
  request.dotAround = flags.dotAround;
  request.dotRadius = flags.dotRadius;
  request.detail = detailOf(flags);
  return request;
}

} // namespace onnxopt::tool
