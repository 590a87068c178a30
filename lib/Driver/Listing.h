// What lies under a folder: models, the data files that belong to them, and everything else.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::driver {

/// All paths are relative to the folder, and sorted.
struct Listing {
  struct ModelFile {
    std::string dataPath() const;

    std::string path;
    uint64_t bytes = 0; ///< With its data.
    bool hasData = false;
    /// For the data of its result. It is the old name if there was just one file, beside it, that no other model
    /// uses.
    std::string dataName = {};
  };

  /// Follows links. Leaves out `excluded`, and folders whose names start with a dot, such as .git.
  static Expected<Listing> of(StringRef folder, StringRef excluded);

  std::vector<ModelFile> models;
  std::vector<std::string> folders, dataFiles, otherFiles;
};

std::string joinedPath(StringRef folder, StringRef relative);

} // namespace onnxopt::driver
