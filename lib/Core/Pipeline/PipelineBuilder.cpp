// The grammar of pipelines. Files are read and plugins loaded as they are added; passes are looked up at the end.
#include "Pipeline/Plan.h"
#include "Pipeline/Yaml.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
using Kind = Setting::Kind;

namespace {

constexpr int64_t formatVersion = 1, defaultRounds = 16;
constexpr size_t maxSteps = 10000, maxIncludeDepth = 32, maxFileBytes = 16 << 20;

/// A step as written.
struct Draft {
  Setting name, options;
  std::vector<Draft> group; ///< Of `repeat`.
};

struct Override {
  std::string pass;
  Setting option, value;
  bool used = false;
};

Error checkKeys(const Setting &map, ArrayRef<std::string> allowed, const Twine &what, const Twine &owner = "") {
  for (const Setting &key : map.keys)
    if (!llvm::is_contained(allowed, key.text))
      return key.error("unknown " + what + " " + quote(key.text) + owner + didYouMean(key.text, allowed),
                       allowed.empty() ? "there are none" : "the choices are " + llvm::join(allowed, ", "));
  return Error::success();
}

const Setting *lookUp(const Setting &map, StringRef key) {
  for (auto [name, value] : llvm::zip(map.keys, map.items))
    if (name.text == key)
      return &value;
  return nullptr;
}

std::string resolvedIn(StringRef folder, StringRef file) {
  llvm::SmallString<128> full(path::is_absolute(file) ? "" : folder);
  path::append(full, file);
  return full.str().str();
}

} // namespace

struct PipelineBuilder::State {
  explicit State(Registry &registry) : registry(registry) {}

  Error readPipeline(const Setting &name, std::vector<Draft> &into);
  Error readDocument(const Setting &document, std::vector<Draft> &into);
  Error readSteps(const Setting &list, std::vector<Draft> &into);
  Error readStep(const Setting &name, const Setting &options, std::vector<Draft> &into);
  Error resolve(ArrayRef<Draft> written, std::vector<Step> &into);
  Setting withOverrides(const Draft &draft);
  Error resolvePass(const Draft &draft, const Setting &options, Step &step) const;
  Error resolveRepeat(const Draft &draft, const Setting &options, Step &step);
  std::vector<std::string> passNames() const;

  Registry &registry;
  std::vector<Draft> drafts;
  std::vector<Override> overrides;
  std::vector<std::string> skipped;
  std::vector<std::string> including;
  /// That of the file being read; nothing inside a preset, which can include only presets.
  std::optional<std::string> folder = "";
  size_t numSteps = 0;
};

Error PipelineBuilder::State::readPipeline(const Setting &name, std::vector<Draft> &into) {
  const std::string file = resolvedIn(folder.value_or(""), name.text);
  StringRef stem = name.text;
  stem.consume_back(".yaml");
  const std::optional<StringRef> preset = registry.findPreset(stem);
  llvm::SmallString<128> real;
  bool isFile = folder && fs::exists(file) && !fs::is_directory(file) && !(preset && stem == name.text);
  if (isFile && fs::real_path(file, real))
    real = file;
  // A shrink.yaml of the user's may build on the preset of that name.
  isFile &= !preset || !llvm::is_contained(including, real);
  if (!isFile && !preset)
    return name.error("there is no pipeline file or preset " + quote(name.text) +
                          didYouMean(stem, registry.presets()),
                      "the presets are " + llvm::join(registry.presets(), ", "));
  const std::string identity = isFile ? real.str().str() : ("<" + stem + ">").str();
  if (llvm::is_contained(including, identity))
    return name.error(quote(name.text) + " includes itself");
  if (including.size() >= maxIncludeDepth)
    return name.error("includes nest more than " + Twine(maxIncludeDepth) + " deep");

  std::string bytes = preset.value_or("").str();
  if (isFile) {
    fs::file_status status;
    if (!fs::status(file, status) &&
        (status.getSize() > maxFileBytes || status.type() == fs::file_type::character_file))
      return failAt(file, "this is not a pipeline file of at most 16 MiB");
    auto buffer = llvm::MemoryBuffer::getFileAsStream(file);
    if (!buffer)
      return failAt(file, "cannot read: " + buffer.getError().message());
    bytes = (*buffer)->getBuffer().str();
  }
  auto document = parseYaml(bytes, isFile ? file : identity);
  if (!document)
    return document.takeError();
  const llvm::SaveAndRestore inFolder(folder, isFile ? std::optional(path::parent_path(file).str()) : std::nullopt);
  including.push_back(identity);
  Error error = readDocument(*document, into);
  including.pop_back();
  return error;
}

Error PipelineBuilder::State::readDocument(const Setting &document, std::vector<Draft> &into) {
  if (document.kind != Kind::Map)
    return document.error("a pipeline is a map with the key 'passes'",
                          "for example: passes: [cse, dead-node-elim]");
  if (const Setting *version = lookUp(document, "version");
      version && version->text != std::to_string(formatVersion))
    return version->error("this onnx-opt reads pipelines of version " + Twine(formatVersion) + ", not " +
                          quote(version->text));
  if (Error error = checkKeys(document, {"version", "description", "plugins", "passes"}, "key"))
    return error;
  if (const Setting *plugins = lookUp(document, "plugins"); plugins && plugins->kind != Kind::Null) {
    auto files = OptionType<std::vector<Name>>::parse(*plugins);
    if (!files)
      return files.takeError();
    for (const Name &file : *files)
      if (Error error = registry.loadPlugin(resolvedIn(folder.value_or(""), file.text)))
        return inContext(std::move(error), file.location);
  }
  const Setting *passes = lookUp(document, "passes");
  return passes ? readSteps(*passes, into) : document.error("the pipeline has no 'passes'");
}

Error PipelineBuilder::State::readSteps(const Setting &list, std::vector<Draft> &into) {
  if (list.kind != Kind::List && list.kind != Kind::Null)
    return list.error("expected a list of passes");
  for (const Setting &item : list.items) {
    if (item.keys.size() > 1)
      return item.keys[1].error("a step names one pass, but " + quote(item.keys[1].text) + " follows " +
                                    quote(item.keys[0].text),
                                "indent options below their pass, and start each pass with '-'");
    if (item.kind != Kind::Scalar && item.keys.empty())
      return item.error("expected the name of a pass");
    if (Error error = item.keys.empty() ? readStep(item, {}, into) : readStep(item.keys[0], item.items[0], into))
      return error;
  }
  return Error::success();
}

Error PipelineBuilder::State::readStep(const Setting &name, const Setting &options, std::vector<Draft> &into) {
  if (++numSteps > maxSteps)
    return name.error("the pipeline has more than " + Twine(maxSteps) + " steps");
  if (name.text == "include")
    return options.text.empty() ? name.error("'include' takes a file or a preset") : readPipeline(options, into);
  Draft &draft = into.emplace_back(Draft{name, options, {}});
  if (name.text != "repeat")
    return Error::success();
  if (Error error = checkKeys(options, {"max", "passes"}, "option", " of 'repeat'"))
    return error;
  const Setting *passes = lookUp(options, "passes");
  return passes ? readSteps(*passes, draft.group) : name.error("'repeat' needs 'passes'");
}

std::vector<std::string> PipelineBuilder::State::passNames() const {
  std::vector<std::string> names;
  for (const Registry::PassEntry *entry : registry.passes())
    names.emplace_back(entry->info.name);
  return names;
}

/// Later entries win.
Setting PipelineBuilder::State::withOverrides(const Draft &draft) {
  Setting options = draft.options;
  for (Override &override : overrides)
    if (override.pass == draft.name.text) {
      override.used = true;
      options.keys.push_back(override.option);
      options.items.push_back(override.value);
    }
  return options;
}

Error PipelineBuilder::State::resolvePass(const Draft &draft, const Setting &options, Step &step) const {
  const std::string &name = draft.name.text;
  step.entry = registry.findPass(name);
  if (!step.entry) {
    std::vector<std::string> names = passNames();
    names.insert(names.end(), {"include", "repeat"});
    return draft.name.error("unknown pass " + quote(name) + didYouMean(name, names),
                            registry.findPreset(name) ? "that is a preset; write 'include: " + name + "'" : "");
  }
  if (options.kind != Kind::Map && options.kind != Kind::Null)
    return options.error("the options of " + quote(name) + " are a map, such as {option: value}");
  step.pass = step.entry->create();
  step.yaml = toYaml({Kind::Map, "", {options}, {draft.name}, ""});
  const auto known =
      llvm::map_to_vector(step.pass->options(), [](OptionBase *option) { return option->name().str(); });
  if (Error error = checkKeys(options, known, "option", " of " + quote(name)))
    return error;
  for (auto [key, value] : llvm::zip(options.keys, options.items))
    if (Error error = step.pass->options()[llvm::find(known, key.text) - known.begin()]->set(value))
      return inContext(std::move(error), key.location, name + "." + key.text + ": ");
  if (llvm::is_contained(skipped, name))
    return Error::success();
  return inContext(step.pass->validate(registry), draft.name.location, name + ": ");
}

Error PipelineBuilder::State::resolveRepeat(const Draft &draft, const Setting &options, Step &step) {
  if (Error error = checkKeys(options, {"max", "passes"}, "option", " of 'repeat'"))
    return error;
  step.maxRounds = defaultRounds;
  for (auto [key, value] : llvm::zip(options.keys, options.items))
    if (key.text == "max" && (StringRef(value.text).getAsInteger(10, step.maxRounds) || step.maxRounds < 1))
      return value.error("repeat.max: expected a positive integer");
  return resolve(draft.group, step.group);
}

Error PipelineBuilder::State::resolve(ArrayRef<Draft> written, std::vector<Step> &into) {
  for (const Draft &draft : written) {
    Step step;
    const Setting options = withOverrides(draft);
    if (Error error =
            draft.name.text == "repeat" ? resolveRepeat(draft, options, step) : resolvePass(draft, options, step))
      return error;
    if (!llvm::is_contained(skipped, draft.name.text))
      into.push_back(std::move(step));
  }
  return Error::success();
}

PipelineBuilder::PipelineBuilder(Registry &registry) : state(std::make_unique<State>(registry)) {}
PipelineBuilder::~PipelineBuilder() = default;

Error PipelineBuilder::addPipeline(StringRef fileOrPreset) {
  return state->readPipeline({Kind::Scalar, fileOrPreset.str(), {}, {}, ""}, state->drafts);
}

Error PipelineBuilder::addPasses(StringRef passes) {
  auto list = parseYaml(("[" + passes + " ]").str(), "-p", 1);
  return list ? state->readSteps(*list, state->drafts) : list.takeError();
}

Error PipelineBuilder::addPass(const Setting &name, const Setting &options) {
  return state->readStep(name, options, state->drafts);
}

Error PipelineBuilder::set(StringRef assignment) {
  const auto [target, text] = assignment.split('=');
  const auto [pass, option] = target.rsplit('.');
  if (!assignment.contains('=') || pass.empty() || option.empty())
    return failAt("--set", "expected PASS.OPTION=VALUE, but found " + quote(assignment));
  auto value = parseYaml(text, "--set", -static_cast<int>(target.size() + 1));
  if (!value)
    return value.takeError();
  state->overrides.push_back({pass.str(), {Kind::Scalar, option.str(), {}, {}, "--set"}, std::move(*value)});
  return Error::success();
}

void PipelineBuilder::skip(StringRef name) { state->skipped.push_back(name.str()); }

Expected<Pipeline> PipelineBuilder::build() {
  auto plan = std::make_shared<Pipeline::Plan>();
  plan->registry = &state->registry;
  if (Error error = state->resolve(state->drafts, plan->steps))
    return error;
  std::vector<std::string> names = state->passNames();
  for (const Override &override : state->overrides)
    if (!override.used)
      return failAt("--set", llvm::is_contained(names, override.pass)
                                 ? "the pipeline does not run " + quote(override.pass)
                                 : "unknown pass " + quote(override.pass) + didYouMean(override.pass, names));
  for (const std::string &set : state->skipped.empty() ? std::vector<std::string>() : state->registry.patternSets())
    for (const Pattern &pattern : state->registry.findPatterns(set))
      names.push_back(pattern.name().str());
  for (const std::string &name : state->skipped) {
    if (!llvm::is_contained(names, name))
      return failAt("--skip", "unknown pass or pattern " + quote(name) + didYouMean(name, names));
    plan->skipped.insert(name);
  }
  return Pipeline(std::move(plan));
}

} // namespace onnxopt
