#include "IO/Json.h"

#include "Support/Buffer.h"

#include <llvm/Support/FileSystem.h>

namespace onnxopt {

Expected<llvm::json::Object> readJsonObject(const std::string &path) {
  if (!llvm::sys::fs::exists(path))
    return llvm::json::Object();
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read: ");
  StringRef text = (*file)->bytes();
  text.consume_front("\xEF\xBB\xBF");
  auto parsed = llvm::json::parse(text);
  if (!parsed)
    return failAt(path, "this is no JSON in UTF-8: " + llvm::toString(parsed.takeError()));
  if (!parsed->getAsObject())
    return failAt(path, "expected a JSON object");
  return std::move(*parsed->getAsObject());
}

} // namespace onnxopt
