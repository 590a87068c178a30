// The part of Mustache that our page uses. LLVM has all of it, but only in its latest releases.
#pragma once

#include <llvm/Support/JSON.h>

namespace onnxopt {

/// `{{name}}` is a number or a string, escaped for HTML, and `{{.}}` the item at hand. `{{#name}}...{{/name}}`
/// stands for each item of an array, never for false or null, and once for anything else. A name is sought from the
/// item at hand outwards.
void renderMustache(llvm::StringRef text, const llvm::json::Value &data, llvm::raw_ostream &out);

} // namespace onnxopt
