#include "Driver/Files.h"

#include "Driver/SavedPieces.h"
#include "Driver/SavedTarget.h"
#include "IR/Bookkeeping.h"
#include "Report/Dot.h"
#include "Support/OutputFile.h"
#include "onnxopt/Samples/Samples.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

namespace onnxopt::driver {
namespace {

constexpr StringRef madeByPass = "a file that a pass makes";

bool isJson(StringRef path) { return path.ends_with_insensitive(".json"); }

/// Whether the weights of `output` may go to `path`, which is OUTPUT.data or OUTPUT.data.N.
bool mayHoldWeightsOf(StringRef output, StringRef path) {
  const std::string resolved = resolvedPath(path);
  StringRef rest = resolved;
  if (output.empty() || path.empty() || !rest.consume_front(resolvedPath(output) + ".data"))
    return false;
  return rest.empty() || (rest.consume_front(".") && llvm::all_of(rest, llvm::isDigit));
}

/// Whether a runtime would take a file of that name for a format of its own.
bool namesOtherFormat(StringRef path) {
  return llvm::is_contained(
      {".engine", ".mlmodel", ".mlpackage", ".mnn", ".ort", ".param", ".plan", ".rknn", ".tflite", ".xml"},
      llvm::sys::path::extension(path).lower());
}

bool isEarlierReport(StringRef path) {
  const auto start = llvm::MemoryBuffer::getFileSlice(path, 2, 0);
  return start && llvm::is_contained({"{\n", "<!"}, (*start)->getBuffer());
}

} // namespace

void planReads(const Request &request, const Pipeline &pipeline, FilePlan &files) {
  files.read(request.compareWith, "the model to compare with");
  const StringRef savedTarget = request.deployment.savedTarget;
  const bool updatesProfile = pipeline.target() && mayReplaceProfile(savedTarget, pipeline.target()->profile());
  for (const std::string &path : pipeline.filesToRead())
    if (!updatesProfile || !llvm::sys::fs::equivalent(path, savedTarget))
      files.read(path, "a part of the pipeline");
  for (const auto &[name, path] : request.comparison.valueFiles)
    files.read(path, "a test input");
  for (const std::string &path : request.comparison.customOpLibraries)
    files.read(path, "a library of kernels");

  files.read(request.comparison.runtimeLibrary, "the runtime");

  const std::vector<std::string> folders = {request.pipeline.samples, request.comparison.samples};
  for (const std::string &path : llvm::concat<const std::string>(folders, pipeline.filesToRead()))
    files.readSamples(path, samples::mayBeSample);
}

Error Files::check() {
  Error error = files.check();
  isSound = !error;
  return error;
}

Error Files::plan(const Pipeline &pipeline) {
  if (request.dot.empty() && !request.dotAround.empty())
    return failAt("--dot-around", "it needs --dot=FILE");
  if (request.saving.format == Format::Auto && namesOtherFormat(request.output))
    return failAt(request.output, "onnx-opt writes ONNX, and this name is of another format",
                  "write a .onnx file, and convert that with the runtime's own tool");
  if (llvm::sys::fs::exists(request.savedPieces) && !llvm::sys::fs::is_directory(request.savedPieces))
    return failAt("--save-pieces", quote(request.savedPieces) + " is no folder");
  if (!request.model && !request.serialized)
    files.readModel(request.input);
  planReads(request, pipeline, files);
  files.writeModel(request.output);
  if (request.saving.externalData == ExternalData::Always && !request.output.empty()) {
    Expected<std::string> path = dataPathFor(request.output);
    if (!path)
      return path.takeError();
    files.writeData(*path);
  }
  files.write(request.dot, "the graph for Graphviz");
  files.write(request.savedPipeline, "the saved pipeline");
  files.write(request.deployment.savedTarget, "the saved profile");
  for (const std::string &path : pipeline.filesToWrite())
    files.write(path, madeByPass);
  const std::vector<std::string> sideFiles = {request.dot, request.savedPipeline, request.deployment.savedTarget};
  for (const std::string &path : llvm::concat<const std::string>(sideFiles, pipeline.filesToWrite()))
    if (mayHoldWeightsOf(request.output, path))
      files.writeData(path);
  for (const std::string &path : request.reports) {
    if (!isJson(path) && !StringRef(path).ends_with_insensitive(".html"))
      return failAt(path, "the name of a report ends in .json or .html");
    files.write(path, "a report");
  }
  if (Error error = files.check())
    return error;
  for (const std::string &path : request.reports)
    if (Error error = OutputFile::check(path))
      return error;
  // From here on a report can tell of a failure.
  isSound = true;
  std::vector<std::string> others = {request.output, request.dot, request.savedPipeline,
                                     request.deployment.savedTarget};
  llvm::append_range(others, pipeline.filesToWrite());
  for (const std::string &path : others)
    if (Error error = path.empty() ? Error::success() : OutputFile::check(path))
      return error;
  return Error::success();
}

Error Files::planAround(const Model &loaded) {
  ++numModelsPlanned;
  if (request.compareWith.empty())
    files.readModel(loaded);
  else
    for (const std::string &path : sourceFilesOf(loaded).data)
      files.read(path, "where a model keeps its weights");
  return check();
}

Error Files::planFor(const RunResult &made, const Model &result) {
  const bool hasImported = !sourceFilesOf(result).importedData.empty();
  if (hasImported)
    files.readModel(result);
  for (const auto &[path, contents] : made.files)
    files.write(path, madeByPass);
  return made.files.empty() && !hasImported ? Error::success() : check();
}

Error Files::writePieces(const Model &model, StringRef target) {
  if (request.savedPieces.empty())
    return Error::success();
  if (target.empty() && !pieces::isPartitioned(model))
    return failAt("--save-pieces", "the model has no pieces", "make them with --target=NAME -p partition");
  if (const std::error_code code = llvm::sys::fs::create_directories(request.savedPieces))
    return failAt(request.savedPieces, "cannot make this folder: " + code.message());
  const SavedPieces saved(model, request.savedPieces);
  for (const std::string &path : saved.paths())
    files.write(path, "a file of the pieces");
  if (Error error = check())
    return error;
  return saved.write(request.saving);
}

Error Files::writeDot(const Model &model) const {
  if (request.dot.empty())
    return Error::success();
  auto file = OutputFile::create(request.dot);
  if (!file)
    return file.takeError();
  if (Error error = printDot(model, request.dotAround, request.dotRadius, (*file)->stream()))
    return error;
  return (*file)->commit();
}

Error Files::writeReports(const Result &result) const {
  if (!isSound)
    return Error::success();
  RunResult reports;
  // A model that was not loaded could have its weights in any file.
  const bool knowsAllWeights = numModelsPlanned >= (request.compareWith.empty() ? 1 : 2);
  for (const std::string &path : request.reports)
    if (knowsAllWeights || !llvm::sys::fs::is_regular_file(path) || isEarlierReport(path))
      reports.files.emplace_back(path, isJson(path) ? result.json() : result.html());
  return reports.writeFiles();
}

} // namespace onnxopt::driver
