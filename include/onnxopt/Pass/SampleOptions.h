// The options by which a pass gets real inputs of the model. The command's flags set their defaults.
#pragma once

#include "onnxopt/Pass/Pass.h"

namespace onnxopt::passes {

/// Make it a member of the pass.
class SampleOptions {
public:
  explicit SampleOptions(Pass &pass);

  Error validate() const;
  /// Those of the folder, or else those that the program has given the run. Null if there are none.
  Expected<std::unique_ptr<samples::Source>> open(const Model &model, const PassContext &context) const;
  const Path &folder() const { return *path; }
  samples::FolderOptions folderOptions() const;

private:
  Option<Path> path;
  Option<std::vector<double>> imageMean, imageStd;
  Option<NameMap<std::vector<int64_t>>> imageShapes;
};

} // namespace onnxopt::passes
