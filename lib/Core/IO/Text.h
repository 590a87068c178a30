// The three text formats.
#pragma once

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// The format that the extension of `path` stands for.
Format formatOf(StringRef path, Format fallback);

/// The binary encoding of a model in a text format. Errors are located in `path`.
Expected<std::string> textToBinary(StringRef text, Format format, StringRef path);
/// The same for what `parseNodes` takes.
Expected<std::string> nodesToBinary(StringRef text, StringRef location);
/// `format` is TextProto or Json.
Expected<std::string> binaryToText(StringRef binary, Format format, const DiagnosticHandler &warn);

} // namespace onnxopt
