// The binary format. The text formats are converted to and from it, so there is one reader and one writer.
#pragma once

#include "IO/Wire.h"
#include "IR/Impl.h"
#include "Support/Buffer.h"
#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// External data is sought beside `path`, which may be empty.
Expected<std::unique_ptr<Model>> readBinary(const std::shared_ptr<Buffer> &source, StringRef path,
                                            bool withoutExternalData = false);

/// Where a tensor lies in external data.
struct DataPlace {
  std::string location;
  uint64_t offset = 0;
  Tensor tensor = {};
};
/// The tensors that the files of one folder hold, by their storage.
using DataPlaces = std::map<const detail::Storage *, DataPlace>;

/// Where the larger tensors go when they are not in the model's own file.
class DataLayout {
public:
  struct File {
    std::string location;
    std::vector<std::pair<uint64_t, Tensor>> tensors = {}; ///< With their offsets.
    uint64_t size = 0;
  };

  /// The files are called `stem`, `stem`.1 and so on, unless `names` says otherwise.
  DataLayout(std::string stem, const SaveOptions &options, std::vector<std::string> names = {})
      : stem(std::move(stem)), names(std::move(names)), options(options) {}

  bool wants(const Tensor &tensor) const {
    return tensor.byteSize() >= std::max<uint64_t>(options.externalThreshold, 1);
  }
  /// Appends the tensor to the last of `files`, unless it is among the `shared` ones.
  DataPlace place(const Tensor &tensor);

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

/// With `layout`, fills it and refers to it.
wire::Encoder encodeModel(const Model &model, DataLayout *layout = nullptr);
/// A TensorProto.
std::string encodeTensor(const Tensor &tensor, StringRef name);
/// A NodeProto whose operands are named i0, i1, ... and whose results o0, o1, ...
std::string encodeLoneNode(const Node &node);
/// A model of that node alone, with its operands as inputs of the given types and its results as outputs.
std::string encodeLoneNodeModel(const Node &node, ArrayRef<Type> operandTypes, int64_t opset, int64_t irVersion);

} // namespace onnxopt
