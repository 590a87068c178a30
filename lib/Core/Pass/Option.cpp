#include "onnxopt/Pass/Pass.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt {

OptionBase::OptionBase(Pass &pass, StringRef name, StringRef help) : key(name.str()), description(help.str()) {
  pass.declared.push_back(this);
}

Error OptionBase::require() const {
  return place.empty() ? fail("the option " + quote(key) + " is needed", key + ": " + description)
                       : Error::success();
}

std::string Choice::describeType() const { return llvm::join(words, " | "); }

std::string Choice::schema() const {
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::Object{{"enum", words}}));
}

Error Choice::parse(const Setting &setting) {
  const auto found = llvm::find(words, setting.text);
  if (found == words.end())
    return setting.isNot("one of " + llvm::join(words, ", "));
  chosen = found - words.begin();
  return Error::success();
}

Error OptionBase::set(const Setting &setting) {
  place = setting.location;
  return parse(setting);
}

} // namespace onnxopt
