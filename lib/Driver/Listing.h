// What lies under a folder: models, the data files that belong to them, and everything else.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::driver {

/// All paths are relative to the folder, and sorted.
struct Listing {
  struct ModelFile {
    /// Of its result.
    std::vector<std::string> dataPaths() const;

    std::string path, outputPath;
    uint64_t bytes = 0; ///< With its data.
    bool hasData = false;
    /// For the data of its result. They are the old names, such as model.onnx_data and model.onnx_data_1, if those
    /// lay beside it and no other model used them.
    std::vector<std::string> dataNames = {};
    uint64_t largestDataFile = 0;
  };

  /// Follows links. Leaves out `excluded`, folders whose names start with a dot, such as .git, and what macOS adds
  /// to an archive.
  static Expected<Listing> of(StringRef folder, StringRef excluded);

  std::vector<ModelFile> models;
  std::vector<std::string> folders, dataFiles, otherFiles;
};

std::string joinedPath(StringRef folder, StringRef relative);

} // namespace onnxopt::driver
