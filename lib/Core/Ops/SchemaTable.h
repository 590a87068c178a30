// libonnx's schemas, each made when it is first asked for. Its own registry makes all of them at once, which takes
// longer than most runs.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnx {
class OpSchema;
}

namespace onnxopt {

/// The operator as it is in `opset`, even if deprecated there; null if there is none.
const onnx::OpSchema *findSchema(StringRef domain, StringRef opType, int64_t opset);

} // namespace onnxopt
