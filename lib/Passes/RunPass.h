// Runs a registered pass as a part of another.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

/// The options are pairs of a name and a value.
Error runPass(PassContext &context, StringRef name, ArrayRef<std::pair<StringRef, std::string>> options = {});

} // namespace onnxopt
