// The models of lit tests, as instances to start from.
#pragma once

#include "Verify/Instance.h"

namespace onnxopt::verify {

/// The folder `test` or `tests` beside a plugin, beside the folder that it was built in, or in the current folder.
/// Empty if there is none.
std::string testsBeside(StringRef plugin);

/// Of one file, or of the .onnxtxt, .test and .onnx files in a folder. A file may hold several, as for
/// --split-input-file. In a folder, what is no small model is passed over, since a test may be one of an error.
Expected<std::vector<Instance>> readCases(StringRef path);

} // namespace onnxopt::verify
