#include "Driver/SideFiles.h"

#include "Report/Dot.h"

#include <filesystem>

namespace onnxopt::driver {

Error SideFiles::open() {
  auto openOne = [&](const std::string &path, std::unique_ptr<OutputFile> &file) -> Error {
    std::error_code ignored;
    auto full = [&](const std::string &name) {
      return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
    };
    for (const std::string *model : {&request.input, &request.output, &request.compareWith})
      if (path != "-" && !model->empty() && full(*model) == full(path))
        return failAt(path, "that is the name of a model too");
    return OutputFile::create(path).moveInto(file);
  };
  if (request.dot.empty() && !request.dotAround.empty())
    return failAt("--dot-around", "it needs --dot=FILE");
  if (Error error = request.dot.empty() ? Error::success() : openOne(request.dot, dot))
    return error;
  for (const std::string &path : request.reports) {
    if (!StringRef(path).ends_with_insensitive(".json") && !StringRef(path).ends_with_insensitive(".html"))
      return failAt(path, "the name of a report ends in .json or .html");
    if (Error error = openOne(path, reports.emplace_back())) {
      reports.clear();
      return error;
    }
  }
  return Error::success();
}

Error SideFiles::writeDot(const Model &model) {
  if (!dot)
    return Error::success();
  Error error = printDot(model, request.dotAround, request.dotRadius, dot->stream());
  return error ? std::move(error) : dot->commit();
}

Error SideFiles::writeReports(const Result &result) {
  for (auto [file, path] : llvm::zip(reports, request.reports)) {
    file->stream() << (StringRef(path).ends_with_insensitive(".json") ? result.json() : result.html());
    if (Error error = file->commit())
      return error;
  }
  return Error::success();
}

} // namespace onnxopt::driver
