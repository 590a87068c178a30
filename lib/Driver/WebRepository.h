// The folder that Transformers.js loads: onnx/NAME.onnx and its variants, and a config.json that tells of them.
#pragma once

#include "Driver/Listing.h"
#include "onnxopt/Driver/Folder.h"

namespace onnxopt::driver {

/// Moves all results to onnx/. A model that is a variant of another is left out, as it is made anew.
void arrangeForWeb(ArrayRef<Pipeline::Variant> variants, Listing &listing);

/// Where that variant of a model goes; the suffix may be empty.
Listing::ModelFile variantOf(Listing::ModelFile model, StringRef suffix);

/// Data files have the names that Transformers.js asks for, and sizes that a browser can hold.
void saveForWeb(SaveOptions &saving);

/// Adds to config.json how many data files each model has, and which variants keep their caches in float16.
Error updateWebConfig(StringRef folder, ArrayRef<Listing::ModelFile> models, ArrayRef<Pipeline::Variant> variants);

} // namespace onnxopt::driver
