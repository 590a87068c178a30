#include "Settings/Yaml.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;

std::string Setting::path() const {
  isPath = true;
  llvm::SmallString<128> full(llvm::sys::path::is_absolute(text) ? "" : folder);
  llvm::sys::path::append(full, text);
  return full.str().str();
}

Expected<Setting> Setting::readFile() const {
  constexpr uint64_t maxBytes = 16 << 20;
  const std::string file = path();
  fs::file_status status;
  if (!fs::status(file, status) && (status.getSize() > maxBytes || status.type() == fs::file_type::character_file))
    return failAt(file, "this is not a YAML file of at most 16 MiB");
  auto buffer = llvm::MemoryBuffer::getFileAsStream(file);
  if (!buffer)
    return error("cannot read " + quote(file) + ": " + buffer.getError().message());
  return parseYaml((*buffer)->getBuffer(), file, 0, llvm::sys::path::parent_path(file));
}

const Setting *Setting::find(StringRef key) const {
  for (auto [name, value] : llvm::zip(keys, items))
    if (name.text == key)
      return &value;
  return nullptr;
}

Error Setting::checkKeys(ArrayRef<std::string> allowed, const Twine &what, const Twine &owner) const {
  for (const Setting &key : keys)
    if (!llvm::is_contained(allowed, key.text))
      return key.error("unknown " + what + " " + quote(key.text) + owner + didYouMean(key.text, allowed),
                       allowed.empty() ? "there are none" : "the choices are " + llvm::join(allowed, ", "));
  return Error::success();
}

void Setting::set(const Setting &key, Setting value) {
  if (const Setting *earlier = find(key.text)) {
    items[earlier - items.data()] = std::move(value);
    return;
  }
  kind = Kind::Map;
  keys.push_back(key);
  items.push_back(std::move(value));
}

Error Setting::isNot(const Twine &what) const {
  static constexpr const char *kinds[] = {"nothing", "", "a list", "a map"};
  const bool isScalar = kind == Kind::Scalar;
  return error("expected " + what + ", but found " + (isScalar ? quote(text) : kinds[static_cast<int>(kind)]));
}

Expected<Path> OptionType<Path>::parse(const Setting &setting) {
  if (setting.text.empty())
    return setting.isNot("a path");
  return Path{setting.path(), setting.location};
}

std::string OptionType<Path>::print(const Path &value) { return value.text; }

Expected<bool> OptionType<bool>::parse(const Setting &setting) {
  const std::string word = StringRef(setting.text).lower();
  if (word == "true" || word == "yes" || word == "on")
    return true;
  if (word == "false" || word == "no" || word == "off")
    return false;
  return setting.isNot("true or false");
}

Expected<int64_t> OptionType<int64_t>::parse(const Setting &setting) {
  int64_t value = 0;
  if (StringRef(setting.text).getAsInteger(10, value))
    return setting.isNot("an integer");
  return value;
}

Expected<double> OptionType<double>::parse(const Setting &setting) {
  double value = 0;
  if (StringRef(setting.text).getAsDouble(value))
    return setting.isNot("a number");
  return value;
}

Expected<std::string> OptionType<std::string>::parse(const Setting &setting) {
  if (setting.kind != Setting::Kind::Scalar)
    return setting.isNot("text");
  return setting.text;
}

Expected<Name> OptionType<Name>::parse(const Setting &setting) {
  if (setting.text.empty())
    return setting.isNot("a name");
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
