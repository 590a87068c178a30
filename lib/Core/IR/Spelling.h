// How names and strings are written in ONNX's text syntax.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

bool isIdentifier(StringRef text);
/// Whether the parser would take `text` for the start of a type or of a number.
bool isKeyword(StringRef text);
std::string stringLiteral(StringRef text);
/// `name`, in quotes if it needs them.
std::string spellName(StringRef name);

} // namespace onnxopt
