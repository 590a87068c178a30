#include "onnxopt/Pass/Pass.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt {
namespace {

Error expected(const Setting &setting, const Twine &what) {
  static constexpr const char *kinds[] = {"nothing", "", "a list", "a map"};
  const bool isScalar = setting.kind == Setting::Kind::Scalar;
  return setting.error("expected " + what + ", but found " +
                       (isScalar ? quote(setting.text) : kinds[static_cast<int>(setting.kind)]));
}

} // namespace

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
    return expected(setting, "one of " + llvm::join(words, ", "));
  chosen = found - words.begin();
  return Error::success();
}

Expected<Path> OptionType<Path>::parse(const Setting &setting) {
  if (setting.text.empty())
    return expected(setting, "a path");
  return Path{setting.path(), setting.location};
}

std::string OptionType<Path>::print(const Path &value) { return value.text; }

Error OptionBase::set(const Setting &setting) {
  place = setting.location;
  return parse(setting);
}

Expected<bool> OptionType<bool>::parse(const Setting &setting) {
  const std::string word = StringRef(setting.text).lower();
  if (word == "true" || word == "yes" || word == "on")
    return true;
  if (word == "false" || word == "no" || word == "off")
    return false;
  return expected(setting, "true or false");
}

Expected<int64_t> OptionType<int64_t>::parse(const Setting &setting) {
  int64_t value = 0;
  if (StringRef(setting.text).getAsInteger(10, value))
    return expected(setting, "an integer");
  return value;
}

Expected<double> OptionType<double>::parse(const Setting &setting) {
  double value = 0;
  if (StringRef(setting.text).getAsDouble(value))
    return expected(setting, "a number");
  return value;
}

Expected<std::string> OptionType<std::string>::parse(const Setting &setting) {
  if (setting.kind != Setting::Kind::Scalar)
    return expected(setting, "text");
  return setting.text;
}

Expected<Name> OptionType<Name>::parse(const Setting &setting) {
  if (setting.text.empty())
    return expected(setting, "a name");
  return Name{setting.text, setting.location};
}

std::string OptionType<bool>::print(const bool &value) { return value ? "true" : "false"; }
std::string OptionType<int64_t>::print(const int64_t &value) { return std::to_string(value); }
std::string OptionType<double>::print(const double &value) {
  return llvm::formatv("{0}", llvm::format("%g", value));
}
std::string OptionType<std::string>::print(const std::string &value) { return value; }
std::string OptionType<Name>::print(const Name &value) { return value.text; }

} // namespace onnxopt
