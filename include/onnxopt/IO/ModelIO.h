// Reading and writing models.
#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/Support/raw_ostream.h>

#include <map>

namespace onnxopt {

/// `Auto` follows the extension, as `onnx.load` does. Input without a known one is told by its first bytes.
enum class Format { Auto, Binary, Text, TextProto, Json };

struct LoadOptions {
  Format format = Format::Auto;
  /// Whether external data is left unopened. Such tensors are not readable, and the model cannot be saved.
  bool withoutExternalData = false;
};

/// Reads the model at `path`, or standard input for "-". Weights stay in their files, which must not be changed in
/// place while the model lives. Nodes come out in topological order.
Expected<std::unique_ptr<Model>> loadModel(StringRef path, const LoadOptions &options = {});
/// Reads a model from memory. It cannot have external data. `location` is where the contents start.
Expected<std::unique_ptr<Model>> parseModel(StringRef contents, Format format = Format::Auto,
                                            StringRef location = "<memory>");

namespace io {

/// A model in ONNX's binary format, whose bytes stay as they are as long as `owner` lives.
struct Serialized {
  StringRef bytes;
  std::shared_ptr<const void> owner;
};
/// Like `parseModel`, but the weights are not copied.
Expected<std::unique_ptr<Model>> readSerialized(const Serialized &serialized);

} // namespace io

/// Reads bare nodes in ONNX's text syntax as a graph without outputs, whose inputs are the names that they read but
/// do not define. `location` is where the text starts, and each node is named by its own.
Expected<std::unique_ptr<Model>> parseNodes(StringRef text, StringRef location);

/// Whether weights go to a second file, PATH.data. `Auto` does that only past protobuf's limit of 2 GB.
enum class ExternalData { Auto, Always, Never };

struct SaveOptions {
  Format format = Format::Auto;
  ExternalData externalData = ExternalData::Auto;
  DiagnosticHandler warn = {}; ///< Hears of documentation that the text syntax cannot hold.
  /// Smaller tensors stay in the model, where shape inference can read them.
  uint64_t externalThreshold = 1024;
  /// Of offsets in external data. 0 puts tensors of 1 MiB or more on a page, and others on 16 bytes.
  uint64_t alignment = 0;
  /// Past this size, data goes on in PATH.data.1 and so on. A larger tensor gets a file to itself.
  uint64_t maxDataFileSize = UINT64_MAX;
  /// Hears how many bytes have been written, and how many there will be.
  std::function<void(uint64_t written, uint64_t total)> progress = {};
  /// The names of the data files, in the model's folder, instead of PATH.data. Several are all written, since a
  /// loader may count on them, and the last takes what the others have no room for.
  std::vector<std::string> dataNames = {};
  /// A file whose mode a new model and its data get.
  std::string modeFrom = {};
  /// Between the name of the first data file and the number of a further one.
  std::string chunkSeparator = ".";
};

/// Writes atomically: on failure what was at `path` is still whole. `path` may be where the model came from, or "-"
/// for standard output. The data files of a model that is replaced go with it, unless another model in that folder
/// needs them. Returns the bytes written, external data included.
Expected<uint64_t> saveModel(const Model &model, StringRef path, SaveOptions options = {});

namespace io {

/// The model in ONNX's binary format, with all its weights. Fails past protobuf's limit of 2 GB.
Expected<std::string> serializeModel(const Model &model);

} // namespace io

/// Prints ONNX's text syntax for people and for FileCheck. Tensors of more elements show as `{...}`.
void dumpModel(const Model &model, llvm::raw_ostream &out, int64_t maxElements = 64);

/// Tensors by the names of inputs.
using Feed = std::map<std::string, Tensor>;
/// Reads a .npy, .npz, .safetensors or ONNX .pb file. A tensor is named as the file says, or else "".
Expected<Feed> loadTensors(StringRef path);

namespace io {

/// The contents of a .npy file, and of a .safetensors file. They fail for an element type that the format lacks.
Expected<std::string> encodeNpy(const Tensor &tensor);
Expected<std::string> encodeSafetensors(const Feed &tensors);

} // namespace io

} // namespace onnxopt
