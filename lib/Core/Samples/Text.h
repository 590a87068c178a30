// Samples from a file of text. The package `tokenizers` of the user's Python turns that into tokens.
#pragma once

#include "onnxopt/Samples/Samples.h"

namespace onnxopt::samples {

/// A decoder gets stretches of the running text, and any other model its lines.
Expected<std::unique_ptr<Source>> openText(StringRef path, const Model &model);

} // namespace onnxopt::samples
