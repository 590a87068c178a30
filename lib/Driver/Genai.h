// The folder that onnxruntime-genai loads: a decoder, genai_config.json, and the files of the tokenizer.
#pragma once

#include "Driver/Listing.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt::driver {

/// The path and the contents of the configuration for a model that is saved as `modelPath`.
Expected<std::pair<std::string, std::string>> genaiConfigFor(const Model &model, StringRef modelPath);

/// Keeps the one decoder of an export, to be written as model.onnx, and the files that tokenizers read.
Error arrangeForGenai(StringRef folder, Listing &listing);

/// Puts the model in such a folder, and opens that.
Expected<std::unique_ptr<runtime::Runner>> openInGenai(const Model &model, const SaveOptions &saving,
                                                       runtime::Backend &genai,
                                                       const runtime::LoadSettings &settings);

} // namespace onnxopt::driver
