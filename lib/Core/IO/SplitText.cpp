#include "IO/SplitText.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

bool isSeparator(StringRef line) {
  line = line.trim();
  if (!line.consume_front("#") && !line.consume_front("//"))
    return false;
  return line.ltrim() == partSeparator.drop_front().ltrim();
}

} // namespace

std::vector<TextPart> splitText(StringRef text, StringRef path) {
  std::vector<TextPart> parts;
  const char *start = text.begin();
  size_t number = 0, firstLine = 1;
  bool hasModel = false;
  auto endPartAt = [&](const char *end) {
    if (std::exchange(hasModel, false))
      parts.push_back({StringRef(start, end - start), (path + ":" + Twine(firstLine) + ":1").str()});
  };
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    // Files that are joined may each start with a byte order mark.
    if (!hasModel && line.consume_front("\xEF\xBB\xBF"))
      std::tie(start, firstLine) = std::pair(line.begin(), number);
    if (!isSeparator(line)) {
      hasModel |= !line.trim().empty() && !line.trim().starts_with("#");
      continue;
    }
    endPartAt(line.begin());
    start = line.end();
    firstLine = number;
  }
  endPartAt(text.end());
  return parts;
}

} // namespace onnxopt
