// All the files that one piece of work reads and writes. It refuses a write that would fail, or that would destroy
// something which is read or written too.
#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt {

class FilePlan {
public:
  /// `role` completes "this file is ...", as in "a test input".
  void read(StringRef path, StringRef role);
  /// In a folder, and in the folders within it.
  void readSamples(StringRef folder, function_ref<bool(StringRef path)> isSample);
  void readModel(StringRef path);
  /// The model's file and those of its weights.
  void readModel(const Model &model);

  void write(StringRef path, StringRef role);
  /// This may replace the input model. Only then may its data files replace that model's.
  void writeModel(StringRef path);
  void writeData(StringRef path);

  Error check() const;

private:
  enum class Kind { Model, Data, Other };
  struct File {
    std::string path, role;
    Kind kind;
  };

  void addRead(File file);
  bool mayReplace(const File &written, const File &read) const;

  llvm::StringMap<SmallVector<File, 1>> reads; ///< By their identity.
  std::vector<File> writes;
  std::string inputModel, outputModel; ///< Resolved.
};

/// Where the files of external data go when a model is saved as `path`, but for their numbers. It is an error if
/// the model would not find them there.
Expected<std::string> dataPathFor(StringRef path);

} // namespace onnxopt
