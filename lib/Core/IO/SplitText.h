// A text that holds several models, with a line of "# -----" or "// -----" between them.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

constexpr StringRef partSeparator = "# -----";

struct TextPart {
  StringRef text;
  std::string location; ///< "PATH:LINE:1"
};

/// Parts that have only comments are left out.
std::vector<TextPart> splitText(StringRef text, StringRef path);

} // namespace onnxopt
