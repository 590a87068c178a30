// The safetensors format: the length of a header, that header in JSON, and the raw bytes of the tensors.
#pragma once

#include "Support/Buffer.h"
#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// The tensors stay in the file until they are read.
Expected<Feed> readSafetensors(const std::shared_ptr<Buffer> &file);

} // namespace onnxopt
