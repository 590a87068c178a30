// The part of each view of a report that says what has become of the weights.
#pragma once

#include "Report/Report.h"

namespace onnxopt {

void printCompression(const compression::Summary &summary, llvm::raw_ostream &out);
llvm::json::Value compressionForScripts(const compression::Summary &summary);
llvm::json::Value compressionForPage(const compression::Summary &summary);

} // namespace onnxopt
