#include "IO/Json.h"

#include "Support/Buffer.h"

#include <llvm/Support/FileSystem.h>

namespace onnxopt {

Expected<llvm::json::Value> parseJson(StringRef text) {
  constexpr int maxDepth = 256;
  int depth = 0;
  bool isInText = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\')
      ++at;
    else if (c == '"')
      isInText = !isInText;
    else if (!isInText)
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (depth > maxDepth)
      return fail("it nests more than " + Twine(maxDepth) + " levels deep");
  }
  return llvm::json::parse(text);
}

Expected<llvm::json::Object> readJsonObject(const std::string &path) {
  if (!llvm::sys::fs::exists(path))
    return llvm::json::Object();
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read: ");
  StringRef text = (*file)->bytes();
  text.consume_front("\xEF\xBB\xBF");
  auto parsed = parseJson(text);
  if (!parsed)
    return failAt(path, "this is no JSON in UTF-8: " + llvm::toString(parsed.takeError()));
  if (!parsed->getAsObject())
    return failAt(path, "expected a JSON object");
  return std::move(*parsed->getAsObject());
}

} // namespace onnxopt
