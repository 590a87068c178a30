// Reading and writing models.
#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/Support/raw_ostream.h>

namespace onnxopt {

/// `Auto` follows the extension, as `onnx.load` does. Input without a known one is told by its first bytes.
enum class Format { Auto, Binary, Text, TextProto, Json };

/// Reads the model at `path`, or standard input for "-". Weights stay in their files, which must not be changed in
/// place while the model lives. Nodes come out in topological order.
Expected<std::unique_ptr<Model>> loadModel(StringRef path, Format format = Format::Auto);
/// Reads a model from memory. It cannot have external data.
Expected<std::unique_ptr<Model>> parseModel(StringRef contents, Format format = Format::Auto);

/// Whether weights go to a second file, PATH.data. `Auto` does that only past protobuf's limit of 2 GB.
enum class ExternalData { Auto, Always, Never };

struct SaveOptions {
  Format format = Format::Auto;
  ExternalData externalData = ExternalData::Auto;
  DiagnosticHandler warn; ///< Hears what the text syntax cannot hold.
};

/// Writes atomically: on failure what was at `path` is still whole. `path` may be where the model came from, or "-"
/// for standard output. Returns the bytes written, external data included.
Expected<uint64_t> saveModel(const Model &model, StringRef path, SaveOptions options = {});

/// Prints ONNX's text syntax for people and for FileCheck. Tensors of more than 64 elements show as `{...}`.
void dumpModel(const Model &model, llvm::raw_ostream &out);

/// The size of the files that a loaded model came from.
uint64_t loadedBytes(const Model &model);

} // namespace onnxopt
