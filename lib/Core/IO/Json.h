// Reads JSON, such as the files that come with a model.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/JSON.h>

namespace onnxopt {

/// Refuses deep nesting, on which LLVM's parser would overflow the stack.
Expected<llvm::json::Value> parseJson(StringRef text);
/// Empty if there is no such file.
Expected<llvm::json::Object> readJsonObject(const std::string &path);

} // namespace onnxopt
