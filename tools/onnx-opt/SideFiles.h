// The files that a run writes besides the model: reports and the graph for Graphviz.
#pragma once

#include "Flags.h"
#include "Report/Report.h"
#include "Support/OutputFile.h"

namespace onnxopt::tool {

class SideFiles {
public:
  explicit SideFiles(const Flags &flags) : flags(flags) {}

  /// Opens them all, so that one that cannot be written is an error before the work starts.
  Error open();
  Error writeDot(const Model &model, const Registry &registry);
  Error writeReports(const Report &report);

private:
  const Flags &flags;
  std::unique_ptr<OutputFile> dot;
  std::vector<std::unique_ptr<OutputFile>> reports;
};

} // namespace onnxopt::tool
