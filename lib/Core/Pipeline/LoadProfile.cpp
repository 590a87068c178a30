#include "Pipeline/LoadProfile.h"

#include "Settings/Yaml.h"
#include "Target/Releases.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt::targets {
namespace {

constexpr size_t maxDepth = 16;

/// "1.17" for "onnxruntime@1.17", and else nothing.
StringRef releaseIn(const Setting &name) {
  const auto [runtime, release] = StringRef(name.text).split('@');
  return runtime == runtimeWithReleases ? release : "";
}

Expected<Setting> documentNamed(const Setting &name, const Registry &registry, std::vector<std::string> &files) {
  if (name.text.empty())
    return name.error("expected the name of a target, or a file");
  if (const auto yaml = registry.findTarget(name.text))
    return parseRegisteredYaml(*yaml, "<" + name.text + ">", registry.isFromPlugin("--target=" + name.text));
  if (!releaseIn(name).empty())
    return documentNamed(Setting::scalar(runtimeWithReleases), registry, files);
  if (!llvm::sys::fs::exists(name.path()))
    return name.error("there is no target or profile " + quote(name.text) +
                          didYouMean(name.text, registry.targetNames()),
                      "the targets are " + llvm::join(registry.targetNames(), ", "));
  files.push_back(name.path());
  return name.readFile();
}

/// Version 1 had no names for them. A profile without a version may be of that one.
bool impliesQuirksOfOnnxRuntime(const Setting &document) {
  const Setting *version = document.find("version"), *kernels = document.find("kernels");
  return (!version || version->text == "1") && kernels && kernels->text == "onnxruntime";
}

Error checkHead(const Setting &document) {
  if (document.kind != Setting::Kind::Map)
    return document.error("a profile is a map", "for example: {extends: onnxruntime, operators: {Einsum: false}}");
  if (const Setting *version = document.find("version"); version && !llvm::is_contained({"1", "2"}, version->text))
    return version->error("this onnx-opt reads profiles of versions 1 and 2, not " + quote(version->text));
  return document.checkKeys(
      {"version",    "name",         "description",       "runtime-version", "tested",    "extends", "opsets",
       "ir-version", "types",        "input-types",       "max-rank",        "needs",     "quirks",  "fusions",
       "kernels",    "only",         "other-operators",   "operators",       "lowerings", "backend", "precision",
       "skip",       "slow-formats", "falls-back-to-cpu", "quantization"},
      "key");
}

} // namespace

Expected<std::shared_ptr<const Profile>> loadProfile(const Setting &name, const Registry &registry,
                                                     std::vector<std::string> &files) {
  std::vector<Setting> documents;
  std::vector<const Setting *> names;
  documents.reserve(maxDepth);
  for (const Setting *next = &name; next; next = documents.back().find("extends")) {
    if (documents.size() == maxDepth)
      return next->error(quote(next->text) + " extends itself, or profiles extend each other more than " +
                         Twine(maxDepth) + " deep");
    if (Error error = documentNamed(*next, registry, files).moveInto(documents.emplace_back()))
      return error;
    if (Error error = checkHead(documents.back()))
      return error;
    names.push_back(next);
  }
  auto profile = std::make_shared<Profile>();
  for (const size_t index : llvm::reverse(llvm::seq(documents.size()))) {
    const Setting &own = *names[index];
    const StringRef release = releaseIn(own);
    const bool isBuiltIn =
        !release.empty() || (registry.findTarget(own.text) && !registry.isFromPlugin("--target=" + own.text));
    if (Error error = profile->read(documents[index], registry.quirks(), isBuiltIn))
      return error;
    if (Error error = release.empty() ? Error::success() : narrowToRelease(*profile, release))
      return inContext(std::move(error), own.location);
    if (impliesQuirksOfOnnxRuntime(documents[index]) && registry.findTarget("onnxruntime"))
      llvm::append_range(profile->quirks,
                         llvm::cantFail(loadProfile(Setting::scalar("onnxruntime"), registry, files))->quirks);
  }
  if (!documents.front().find("name"))
    profile->title = llvm::sys::path::stem(name.text);
  profile->source = name;
  return profile;
}

} // namespace onnxopt::targets
