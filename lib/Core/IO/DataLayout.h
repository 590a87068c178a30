// The files of external data that a model is saved with.
#pragma once

#include "IR/Encoding/Binary.h"
#include "IR/TensorData.h"
#include "onnxopt/IO/ModelIO.h"

#include <map>

namespace onnxopt {

/// The tensors that the files of one folder hold, by their storage.
using DataPlaces = std::map<const detail::Storage *, DataPlace>;

/// Where the larger tensors go when they are not in the model's own file.
class DataLayout final : public DataPlacer {
public:
  struct File {
    std::string location;
    std::vector<std::pair<uint64_t, Tensor>> tensors = {}; ///< With their offsets.
    uint64_t size = 0;
  };

  /// The files are called `stem`, `stem`.1 and so on, unless `names` says otherwise.
  DataLayout(std::string stem, const SaveOptions &options, std::vector<std::string> names = {})
      : stem(std::move(stem)), names(std::move(names)), options(options) {}

  bool wants(const Tensor &tensor) const override {
    return tensor.byteSize() >= std::max<uint64_t>(options.externalThreshold, 1);
  }
  /// Appends the tensor to the last of `files`, unless it is among the `shared` ones.
  DataPlace place(const Tensor &tensor) override;

  /// Of several names, those that no tensor has gone to become empty files.
  void addUnusedNames();

  std::vector<File> files;
  DataPlaces *shared = nullptr; ///< If set, it gets the new tensors too.

private:
  std::string nameOfFile(size_t index) const;

  std::string stem;
  std::vector<std::string> names;
  SaveOptions options;
};

/// Like `saveModel` to a new file, but external data that `shared` knows is not written again.
Error saveSharingData(const Model &model, StringRef path, const SaveOptions &options, DataPlaces &shared);

} // namespace onnxopt
