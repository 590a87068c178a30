#include "Driver/SavedTarget.h"

#include "Settings/Yaml.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

namespace onnxopt::driver {
namespace {

constexpr StringRef heading = "# Written by onnx-opt --save-target.\n";

/// A file that is named relative to the old profile must be found from the new one.
void spellOutPaths(const Setting &document, const Registry &registry) {
  if (const Setting *base = document.find("extends");
      base && !registry.findTarget(StringRef(base->text).split('@').first))
    base->path();
  if (const Setting *rules = document.find("lowerings"))
    for (const Setting &item : rules->kind == Setting::Kind::List ? ArrayRef(rules->items) : ArrayRef(*rules))
      if (item.kind == Setting::Kind::Scalar)
        item.path();
}

/// One line for each key, and for each operator.
std::string print(const Setting &document) {
  auto lineOf = [](const Setting &key, const Setting &value) {
    const std::string map = toYaml(deployment::mapOf(key.text, value));
    return map.substr(1, map.size() - 2) + "\n";
  };
  std::string text = heading.str();
  for (auto [key, value] : llvm::zip_equal(document.keys, document.items)) {
    if (key.text != "operators" || value.keys.empty()) {
      text += lineOf(key, value);
      continue;
    }
    text += "operators:\n";
    for (auto [name, entry] : llvm::zip_equal(value.keys, value.items))
      text += "  " + lineOf(name, entry);
  }
  return text;
}

} // namespace

bool mayReplaceProfile(StringRef path, const targets::Profile &profile) {
  const auto old = llvm::MemoryBuffer::getFile(path);
  StringRef text = old ? (*old)->getBuffer() : "";
  text.consume_front(heading);
  return llvm::sys::fs::equivalent(path, profile.source.path()) && !text.contains('#');
}

Expected<std::string> profileWith(ArrayRef<deployment::Lesson> lessons, const targets::Profile &profile,
                                  bool keepsBackend, StringRef path, const Registry &registry) {
  const Setting source = profile.source;
  Setting document = deployment::mapOf("version", Setting::scalar("2"));
  if (registry.findTarget(StringRef(source.text).split('@').first)) {
    document.set(Setting::scalar("extends"), Setting::scalar(source.text));
    if (!profile.backend.empty())
      document.set(Setting::scalar("backend"), Setting::scalar(keepsBackend ? profile.backend : "none"));
  } else if (Error error = source.readFile().moveInto(document)) {
    return error;
  } else if (!llvm::sys::fs::equivalent(path, source.path())) {
    spellOutPaths(document, registry);
  }
  for (const deployment::Lesson &lesson : lessons)
    deployment::merge(document, lesson.document);
  return print(document);
}

} // namespace onnxopt::driver
