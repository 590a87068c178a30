// Everything that a pipeline can name. Built-in passes and plugins enter it in the same way.
#pragma once

#include "onnxopt/Pass/Compression.h"
#include "onnxopt/Pass/Pattern.h"

namespace onnxopt {

namespace runtime {
class Backend;
}

class Registry {
public:
  struct PassEntry {
    PassInfo info;
    std::function<std::unique_ptr<Pass>()> create;
  };

  struct AnalysisEntry {
    AnalysisInfo info;
    std::function<std::shared_ptr<Analysis>(AnalysisManager &)> compute;
  };

  /// Has no passes.
  Registry();
  Registry(const Registry &) = delete;
  Registry &operator=(const Registry &) = delete;
  ~Registry();

  /// Passes and patterns share one space of names. A clash is reported by `takeError`, and the first entry stays.
  template <typename P> void addPass() {
    addPass({P::info, [] { return std::make_unique<P>(); }});
  }
  void addPass(PassEntry entry);
  /// The pass `simplify` applies the set "shrink" unless it is told otherwise. The set "lowerings" holds the ways
  /// in which `legalize` and `lower-ops` replace a node; see docs/targets.md. The set "alternatives" holds the
  /// forms that `tune` times.
  void addPatterns(StringRef set, ArrayRef<Pattern> patterns);
  /// Lets `print-analysis` and Python find it by its name, which no other plugin can then take.
  template <typename A> void addAnalysis() { addAnalysis({A::info, AnalysisManager::compute<A>}); }
  void addAnalysis(AnalysisEntry entry);
  /// Adds a row to the operator table, in the place of any that the operator had. ONNX's own operators keep theirs.
  /// The operator counts as pure unless the row has the property Random.
  void addRow(ops::Row row);
  /// A pipeline in YAML that can be named instead of a file.
  void addPreset(StringRef name, StringRef yaml);
  /// A target's profile in YAML that can be named instead of a file.
  void addTarget(StringRef name, StringRef yaml);
  /// A runtime that a profile can name as its `backend`. `create` is called once for each run.
  using BackendFactory = std::function<std::shared_ptr<runtime::Backend>()>;
  void addBackend(StringRef name, BackendFactory create);
  /// A quirk that a profile can list.
  void addQuirk(targets::Quirk quirk);
  /// A format of weights that the pass `compress` can be asked for.
  void addFormat(compression::Format format);
  Error takeError();

  /// Loads a shared library made with ONNXOPT_PLUGIN, which stays loaded. Loading one twice does nothing.
  /// A path that ends in .py goes to the script loader.
  Error loadPlugin(StringRef path);
  /// Calls `registerWith`, and counts what it adds as a plugin's. `title` is for messages, such as "'acme' 1.0".
  Error addPlugin(StringRef title, function_ref<void(Registry &)> registerWith);

  /// Adds what a script defines through `addPlugin`. It gets an absolute path.
  using ScriptLoader = Error (*)(StringRef path, Registry &registry);
  /// For the whole process. The Python package sets one when it is imported.
  static void setScriptLoader(ScriptLoader loader);

  /// Absolute, in the order of loading.
  ArrayRef<std::string> pluginPaths() const;
  /// Also those that have no file.
  size_t numPlugins() const;

  /// Sorted by name.
  std::vector<const PassEntry *> passes() const;
  const PassEntry *findPass(StringRef name) const;
  std::vector<std::string> patternSets() const;
  /// The patterns of the set with this name, or the one pattern; empty if there is neither.
  std::vector<Pattern> findPatterns(StringRef name) const;
  /// The same for names that a user has written. An unknown one is an error.
  Expected<std::vector<Pattern>> patternsNamed(ArrayRef<Name> names) const;
  std::vector<std::string> patternNames() const;
  /// The set that holds the pattern of that name; empty if there is none.
  StringRef setOf(StringRef pattern) const;
  /// The pass that applies just one pattern, and the option that takes its name. Nothing for an unknown pattern.
  std::optional<std::pair<StringRef, StringRef>> passThatApplies(StringRef pattern) const;
  ArrayRef<AnalysisEntry> analyses() const;
  /// The error names the nearest that there is.
  Expected<const AnalysisEntry *> analysisNamed(const Name &name) const;
  /// Whether a plugin has registered the pass or pattern of that name.
  bool isFromPlugin(StringRef name) const;
  /// The row that was added for an operator, or else that of one of ONNX Runtime's own, or null.
  const ops::Row *findCustomRow(StringRef domain, StringRef opType) const;
  ArrayRef<ops::Row> addedRows() const;
  /// Lets `ops::rowOf` find the added rows for the nodes of `model`. Running a pipeline does this.
  void lendRowsTo(Model &model) const;
  std::vector<std::string> presets() const;
  std::optional<StringRef> findPreset(StringRef name) const;
  std::vector<std::string> targetNames() const;
  std::optional<StringRef> findTarget(StringRef name) const;
  /// Null unless a plugin has added it.
  const BackendFactory *findBackend(StringRef name) const;
  ArrayRef<targets::Quirk> quirks() const;
  ArrayRef<compression::Format> formats() const;

private:
  struct Contents;
  std::unique_ptr<Contents> contents;
};

/// Raised when plugins that were built before can no longer be loaded.
inline constexpr uint32_t pluginApiVersion = 2;

/// What a plugin's entry point returns. The first two members keep their places in every version.
struct PluginInfo {
  uint32_t apiVersion;
  uint32_t llvmVersion;
  const char *name;
  const char *version;
  void (*registerWith)(Registry &);
};

} // namespace onnxopt
