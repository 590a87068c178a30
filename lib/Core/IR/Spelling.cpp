#include "IR/Spelling.h"

#include "onnxopt/IR/Type.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {

bool isIdentifier(StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

bool isKeyword(StringRef text) {
  for (int32_t type = 1; !nameOf(ElementType(type)).empty(); ++type)
    if (text == nameOf(ElementType(type)))
      return true;
  return llvm::is_contained({"seq", "map", "optional", "sparse_tensor", "opaque"}, text) ||
         llvm::is_contained({"inf", "infinity", "nan"}, text.take_while(llvm::isAlnum).lower());
}

std::string stringLiteral(StringRef text) {
  std::string literal = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\')
      literal += '\\';
    literal += c;
  }
  return literal + '"';
}

std::string spellName(StringRef name) {
  return isIdentifier(name) && !isKeyword(name) ? name.str() : stringLiteral(name);
}

} // namespace onnxopt
