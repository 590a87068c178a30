#include "SideFiles.h"

#include "Report/Dot.h"

#include <llvm/Support/FormatVariadic.h>

#include <filesystem>

namespace onnxopt::tool {

Error SideFiles::open() {
  auto openOne = [&](const std::string &path, std::unique_ptr<OutputFile> &file) -> Error {
    std::error_code ignored;
    auto full = [&](const std::string &name) {
      return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
    };
    for (const Flags::Text *model : {&flags.input, &flags.output, &flags.compare})
      if (path != "-" && !model->empty() && full(*model) == full(path))
        return failAt(path, "that is the name of a model too");
    return OutputFile::create(path).moveInto(file);
  };
  if (flags.dot.empty() && !flags.dotAround.empty())
    return failAt("--dot-around", "it needs --dot=FILE");
  if (Error error = flags.dot.empty() ? Error::success() : openOne(flags.dot, dot))
    return error;
  for (const std::string &path : flags.reports) {
    if (!StringRef(path).ends_with_insensitive(".json") && !StringRef(path).ends_with_insensitive(".html"))
      return failAt(path, "the name of a report ends in .json or .html");
    if (Error error = openOne(path, reports.emplace_back())) {
      reports.clear();
      return error;
    }
  }
  return Error::success();
}

Error SideFiles::writeDot(const Model &model, const Registry &registry) {
  if (!dot)
    return Error::success();
  Error error = printDot(model, registry, flags.dotAround, flags.dotRadius, dot->stream());
  return error ? std::move(error) : dot->commit();
}

Error SideFiles::writeReports(const Report &report) {
  for (auto [file, path] : llvm::zip(reports, flags.reports)) {
    if (StringRef(path).ends_with_insensitive(".json"))
      file->stream() << llvm::formatv("{0:2}\n", toJson(report));
    else
      printHtml(report, file->stream());
    if (Error error = file->commit())
      return error;
  }
  return Error::success();
}

} // namespace onnxopt::tool
