// Runs one request on every model under a folder, as `onnx-opt IN_DIR -o OUT_DIR` does.
#pragma once

#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

struct FolderResult {
  struct Entry {
    std::string path; ///< Relative to the output folder.
    Result result;    ///< Without its model.
  };

  /// One row for each model that was made.
  void printTable(llvm::raw_ostream &out) const;

  /// The worst of all: results that differ, then a failure, then no verdict.
  Status status = Status::Done;
  std::vector<Entry> models; ///< Sorted by path.
  size_t copiedFiles = 0;
  /// About the request as a whole, and about the files that are no models.
  std::vector<Diagnostic> diagnostics;
};

/// The request's input and output are folders; without an output, only reports are written. The models run on
/// several threads, so the request's listener hears nothing. Instead `onModel` gets each as it ends, one at a time.
FolderResult runFolder(const Request &request, function_ref<void(const FolderResult::Entry &)> onModel = nullptr);

} // namespace onnxopt::driver
