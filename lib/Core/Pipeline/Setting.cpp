#include "Pipeline/Yaml.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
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

} // namespace onnxopt
