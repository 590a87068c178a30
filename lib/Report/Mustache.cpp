#include "Report/Mustache.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

/// An item, inside the items of the sections around it.
struct Scope {
  const llvm::json::Value *find(llvm::StringRef name) const {
    if (name == ".")
      return &item;
    if (const llvm::json::Object *object = item.getAsObject())
      if (const llvm::json::Value *value = object->get(name))
        return value;
    return outer ? outer->find(name) : nullptr;
  }

  const llvm::json::Value &item;
  const Scope *outer;
};

void render(llvm::StringRef text, const Scope &scope, llvm::raw_ostream &out);

void renderSection(llvm::StringRef body, const llvm::json::Value *value, const Scope &scope,
                   llvm::raw_ostream &out) {
  if (!value || value->getAsNull() || value->getAsBoolean() == false)
    return;
  if (const llvm::json::Array *items = value->getAsArray())
    for (const llvm::json::Value &item : *items)
      render(body, {item, &scope}, out);
  else
    render(body, {*value, &scope}, out);
}

void render(llvm::StringRef text, const Scope &scope, llvm::raw_ostream &out) {
  while (!text.empty()) {
    const auto [before, rest] = text.split("{{");
    out << before;
    llvm::StringRef name;
    std::tie(name, text) = rest.split("}}");
    if (name.consume_front("#")) {
      llvm::StringRef body;
      std::tie(body, text) = text.split(("{{/" + name + "}}").str());
      renderSection(body, scope.find(name), scope, out);
    } else if (const llvm::json::Value *value = scope.find(name)) {
      if (value->getAsNumber())
        out << *value;
      llvm::printHTMLEscaped(value->getAsString().value_or(""), out);
    }
  }
}

} // namespace

void renderMustache(llvm::StringRef text, const llvm::json::Value &data, llvm::raw_ostream &out) {
  render(text, {data, nullptr}, out);
}

} // namespace onnxopt
