// The files that a run writes besides the model: reports and the graph for Graphviz.
#pragma once

#include "Support/OutputFile.h"
#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

class SideFiles {
public:
  explicit SideFiles(const Request &request) : request(request) {}

  /// Opens them all, so that one that cannot be written is an error before the work starts.
  Error open();
  Error writeDot(const Model &model);
  Error writeReports(const Result &result);

private:
  const Request &request;
  std::unique_ptr<OutputFile> dot;
  std::vector<std::unique_ptr<OutputFile>> reports;
};

} // namespace onnxopt::driver
