// Reads the JSON files that come with a model.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/JSON.h>

namespace onnxopt {

/// Empty if there is no such file.
Expected<llvm::json::Object> readJsonObject(const std::string &path);

} // namespace onnxopt
