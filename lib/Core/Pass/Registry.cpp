#include "onnxopt/Pass/Registry.h"

#include "IR/Bookkeeping.h"
#include "Table/Rows.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Analysis/Liveness.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include <atomic>
#include <map>
#include <set>

namespace onnxopt {

namespace {

constexpr const char *toolItself = "onnx-opt itself";

std::atomic<Registry::ScriptLoader> scriptLoader = nullptr;

template <typename Map> std::vector<std::string> keysOf(const Map &map) {
  auto keys = llvm::make_first_range(map);
  return {keys.begin(), keys.end()};
}

} // namespace

struct Registry::Contents {
  bool claim(StringRef name) {
    auto [entry, isNew] = owners.try_emplace(name, registrant);
    if (!isNew && clash.empty())
      clash = "the name " + quote(name) + " is already taken by " + entry->second;
    return isNew;
  }

  size_t numPlugins = 0;
  std::map<std::string, PassEntry, std::less<>> passes;
  std::map<std::string, std::vector<Pattern>, std::less<>> sets;
  std::map<std::string, std::string, std::less<>> presets, targets;
  llvm::StringMap<BackendFactory> backends;
  std::shared_ptr<ops::Rows> rows = std::make_shared<ops::Rows>();
  std::vector<AnalysisEntry> analyses;
  std::vector<targets::Quirk> quirks;
  std::vector<compression::Format> formats;
  std::set<void *> plugins;
  std::vector<std::string> pluginPaths;
  llvm::StringMap<std::string> owners = {{"include", "the pipeline syntax"},
                                         {"repeat", "the pipeline syntax"},
                                         {"only-if-it-enables", "the pipeline syntax"}};
  std::string registrant = toolItself, clash;
};

Registry::Registry() : contents(std::make_unique<Contents>()) {
  for (const targets::Quirk &quirk : targets::builtInQuirks())
    addQuirk(quirk);
  addAnalysis<Costs>();
  addAnalysis<Intervals>();
  addAnalysis<Liveness>();
  addAnalysis<TypicalSizes>();
}

Registry::~Registry() = default;

void Registry::addPass(PassEntry entry) {
  if (const char *name = entry.info.name; contents->claim(name))
    contents->passes.emplace(name, std::move(entry));
}

void Registry::addPatterns(StringRef set, ArrayRef<Pattern> patterns) {
  for (const Pattern &pattern : patterns)
    if (contents->claim(pattern.name()))
      contents->sets[set.str()].push_back(pattern);
}

void Registry::addAnalysis(AnalysisEntry entry) {
  if (contents->claim(std::string("analysis: ") + entry.info.name))
    contents->analyses.push_back(std::move(entry));
}

ArrayRef<Registry::AnalysisEntry> Registry::analyses() const { return contents->analyses; }

Expected<const Registry::AnalysisEntry *> Registry::analysisNamed(const Name &name) const {
  std::vector<std::string> known;
  for (const AnalysisEntry &entry : analyses())
    if (known.emplace_back(entry.info.name) == name.text)
      return &entry;
  return failAt(name.location, "unknown analysis " + quote(name.text) + didYouMean(name.text, known));
}

void Registry::addRow(ops::Row row) {
  row.domain = canonicalDomain(row.domain).str();
  contents->rows->add(std::move(row));
}

ArrayRef<ops::Row> Registry::addedRows() const { return contents->rows->all(); }

void Registry::lendRowsTo(Model &model) const { setPluginRows(model, contents->rows); }

bool Registry::isFromPlugin(StringRef name) const {
  // Each attempt at a rewrite asks.
  if (contents->numPlugins == 0)
    return false;
  const auto owner = contents->owners.find(name);
  return owner != contents->owners.end() && owner->second != toolItself;
}

void Registry::addPreset(StringRef name, StringRef yaml) {
  if (contents->claim((name + ".yaml").str()))
    contents->presets.emplace(name, yaml);
}

void Registry::addTarget(StringRef name, StringRef yaml) {
  if (contents->claim(("--target=" + name).str()))
    contents->targets.emplace(name, yaml);
}

void Registry::addBackend(StringRef name, BackendFactory create) {
  if (contents->claim(("backend: " + name).str()))
    contents->backends[name] = std::move(create);
}

const Registry::BackendFactory *Registry::findBackend(StringRef name) const {
  const auto found = contents->backends.find(name);
  return found == contents->backends.end() ? nullptr : &found->second;
}

void Registry::addQuirk(targets::Quirk quirk) {
  if (contents->claim("quirk: " + quirk.name))
    contents->quirks.push_back(std::move(quirk));
}

ArrayRef<targets::Quirk> Registry::quirks() const { return contents->quirks; }

void Registry::addFormat(compression::Format format) {
  if (contents->claim("format: " + format.name))
    contents->formats.push_back(std::move(format));
}

ArrayRef<compression::Format> Registry::formats() const { return contents->formats; }

Error Registry::takeError() {
  return contents->clash.empty() ? Error::success() : fail(std::exchange(contents->clash, ""));
}

size_t Registry::numPlugins() const { return contents->numPlugins; }

Error Registry::loadPlugin(StringRef path) {
  const std::string subject = "plugin " + quote(path);
  llvm::SmallString<128> file(path), real;
#ifdef _WIN32
  // So that one pipeline serves on each system.
  if (path.ends_with(".so"))
    llvm::sys::path::replace_extension(file, "dll");
#endif
  if (std::error_code cause = llvm::sys::fs::real_path(file, real))
    return fail("cannot load " + subject + ": " + cause.message());
  if (path.ends_with(".py")) {
    const ScriptLoader loader = scriptLoader;
    if (!loader)
      return fail("cannot load " + subject + ": this onnx-opt has no Python",
                  "run the onnx-opt that pip installs, or python -m onnx_opt");
    if (llvm::is_contained(contents->pluginPaths, real))
      return Error::success();
    contents->pluginPaths.emplace_back(real);
    return inContext(loader(real, *this), "", subject + ": ");
  }
  std::string problem;
  auto library = llvm::sys::DynamicLibrary::getLibrary(real.c_str(), &problem);
  if (!library.isValid())
    return fail("cannot load " + subject + ": " + problem);
  void *entryPoint = library.getAddressOfSymbol("onnxoptGetPluginInfo");
  if (!entryPoint)
    return fail(quote(path) + " is not an onnx-opt plugin", "a plugin declares itself with ONNXOPT_PLUGIN");
  const PluginInfo &info = *reinterpret_cast<const PluginInfo *(*)()>(entryPoint)();
  if (info.apiVersion != pluginApiVersion || info.llvmVersion != LLVM_VERSION_MAJOR)
    return fail(subject + " was built for plugin API " + Twine(info.apiVersion) + " and LLVM " +
                    Twine(info.llvmVersion) + ", but this is API " + Twine(pluginApiVersion) + " and LLVM " +
                    Twine(LLVM_VERSION_MAJOR),
                "rebuild it against this version of onnx-opt");
  if (!contents->plugins.insert(entryPoint).second)
    return Error::success();
  contents->pluginPaths.emplace_back(real);
  return inContext(addPlugin(quote(info.name) + " " + info.version, info.registerWith), "", subject + ": ");
}

Error Registry::addPlugin(StringRef title, function_ref<void(Registry &)> registerWith) {
  const llvm::SaveAndRestore registrant(contents->registrant, "the plugin " + title.str());
  ++contents->numPlugins;
  registerWith(*this);
  return takeError();
}

void Registry::setScriptLoader(ScriptLoader loader) { scriptLoader = loader; }

ArrayRef<std::string> Registry::pluginPaths() const { return contents->pluginPaths; }

std::vector<const Registry::PassEntry *> Registry::passes() const {
  std::vector<const PassEntry *> entries;
  for (const PassEntry &entry : llvm::make_second_range(contents->passes))
    entries.push_back(&entry);
  return entries;
}

const Registry::PassEntry *Registry::findPass(StringRef name) const {
  auto found = contents->passes.find(std::string_view(name));
  return found == contents->passes.end() ? nullptr : &found->second;
}

std::vector<std::string> Registry::patternSets() const { return keysOf(contents->sets); }
std::vector<std::string> Registry::presets() const { return keysOf(contents->presets); }

std::vector<Pattern> Registry::findPatterns(StringRef name) const {
  for (const auto &[set, patterns] : contents->sets) {
    if (set == name)
      return patterns;
    for (const Pattern &pattern : patterns)
      if (pattern.name() == name)
        return {pattern};
  }
  return {};
}

Expected<std::vector<Pattern>> Registry::patternsNamed(ArrayRef<Name> names) const {
  std::vector<Pattern> all;
  for (const Name &name : names) {
    const std::vector<Pattern> found = findPatterns(name.text);
    llvm::append_range(all, found);
    if (!found.empty())
      continue;
    std::vector<std::string> known = patternSets();
    llvm::append_range(known, patternNames());
    return failAt(name.location, "unknown pattern " + quote(name.text) + didYouMean(name.text, known));
  }
  return all;
}

std::vector<std::string> Registry::patternNames() const {
  std::vector<std::string> names;
  for (const std::vector<Pattern> &patterns : llvm::make_second_range(contents->sets))
    for (const Pattern &pattern : patterns)
      names.push_back(pattern.name().str());
  return names;
}

StringRef Registry::setOf(StringRef pattern) const {
  for (const auto &[set, patterns] : contents->sets)
    if (std::ranges::find(patterns, pattern, &Pattern::name) != patterns.end())
      return set;
  return "";
}

std::optional<std::pair<StringRef, StringRef>> Registry::passThatApplies(StringRef pattern) const {
  const StringRef set = findPass(pattern) ? "" : setOf(pattern);
  if (set.empty())
    return std::nullopt;
  // The pattern driver would go on with the nodes that a lowering has made.
  if (set.starts_with("lowerings") || set == "alternatives")
    return {{"lower-ops", "ops"}};
  return {{"simplify", "patterns"}};
}

const ops::Row *Registry::findCustomRow(StringRef domain, StringRef opType) const {
  const ops::Row *added = contents->rows->find(domain, opType);
  return added ? added : ops::findVendorRow(domain, opType);
}

std::vector<std::string> Registry::targetNames() const { return keysOf(contents->targets); }

std::optional<StringRef> Registry::findTarget(StringRef name) const {
  auto found = contents->targets.find(std::string_view(name));
  return found == contents->targets.end() ? std::nullopt : std::optional<StringRef>(found->second);
}

std::optional<StringRef> Registry::findPreset(StringRef name) const {
  auto found = contents->presets.find(std::string_view(name));
  return found == contents->presets.end() ? std::nullopt : std::optional<StringRef>(found->second);
}

} // namespace onnxopt
