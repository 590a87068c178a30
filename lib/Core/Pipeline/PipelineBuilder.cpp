// The grammar of pipelines. Files are read and plugins loaded as they are added; passes are looked up at the end.
#include "Pipeline/LoadProfile.h"
#include "Pipeline/Plan.h"
#include "Settings/Yaml.h"
#include "onnxopt/Pass/Files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>
#include <map>

namespace onnxopt {

namespace fs = llvm::sys::fs;
using Kind = Setting::Kind;

namespace {

constexpr int64_t formatVersion = 1, defaultRounds = 16;
constexpr size_t maxSteps = 10000, maxIncludeDepth = 32;

constexpr llvm::StringLiteral conditionalKeyword = "only-if-it-enables";

bool isGroup(StringRef name) { return name == "repeat" || name == conditionalKeyword; }

Error checkKeysOfGroup(StringRef name, const Setting &options) {
  return options.checkKeys({name == "repeat" ? "max" : "patterns", "passes"}, "option", " of " + quote(name));
}

/// A step as written.
struct Draft {
  Setting name, options;
  std::vector<Draft> group; ///< The steps inside it, if it is no pass.
};

struct VariantDraft {
  std::string suffix, from;
  std::optional<Setting> target = {};
  std::vector<Draft> steps = {};
};

/// Appends the paths that a pass has taken from its options.
void collectPaths(const Setting &setting, std::vector<std::string> &paths) {
  if (setting.isPath)
    paths.push_back(setting.path());
  for (const Setting &item : setting.items)
    collectPaths(item, paths);
}

/// Moves each key that names no option into the main option, if that is a map: {a: 1} becomes {values: {a: 1}}.
Setting withEntriesGathered(const Setting &options, const Pass &pass, StringRef mainOption) {
  auto optionNamed = [&](StringRef name) {
    const auto *found = llvm::find_if(pass.options(), [&](const OptionBase *each) { return each->name() == name; });
    return found == pass.options().end() ? nullptr : *found;
  };
  const OptionBase *main = optionNamed(mainOption);
  if (!main || !StringRef(main->schema()).starts_with(R"({"type": "object")"))
    return options;
  Setting rest = {options.kind, "", {}, {}, options.location}, entries = Setting::map(options.location);
  for (auto [key, value] : llvm::zip(options.keys, options.items)) {
    if (key.text == mainOption && value.kind == Kind::Map)
      for (auto [innerKey, innerValue] : llvm::zip(value.keys, value.items))
        entries.set(innerKey, innerValue);
    else if (key.text != mainOption && optionNamed(key.text))
      rest.set(key, value);
    else
      entries.set(key, value);
  }
  if (!entries.keys.empty())
    rest.set(Setting::scalar(mainOption, options.location), entries);
  return rest;
}

struct Override {
  std::string pass;
  Setting option, value;
  bool used = false;
};

} // namespace

struct PipelineBuilder::State {
  explicit State(Registry &registry) : registry(registry) {}

  Error readPipeline(const Setting &name, std::vector<Draft> &into);
  Error readDocument(const Setting &document, std::vector<Draft> &into);
  Error readSteps(const Setting &list, std::vector<Draft> &into);
  Error readStep(const Setting &name, const Setting &options, std::vector<Draft> &into);
  Error resolve(ArrayRef<Draft> written, std::vector<Step> &into);
  Setting withOverrides(const Draft &draft);
  Error resolvePass(const Draft &draft, Setting options, Step &step);
  Error resolveGroup(const Draft &draft, const Setting &options, Step &step);
  std::vector<std::string> patternNames() const;
  std::vector<std::string> passNames() const;
  Error readVariant(const Setting &suffix, const Setting &entry);
  Expected<std::optional<Setting>> targetOfAll() const;
  Expected<std::shared_ptr<Pipeline::Plan>> planOf(std::vector<Draft> steps, const std::optional<Setting> &target);
  Error checkOverridesAndSkips() const;

  Registry &registry;
  std::vector<Draft> drafts;
  std::vector<VariantDraft> variants;
  std::vector<Override> overrides;
  std::map<std::string, Setting> defaults;    ///< By the name of the option.
  std::map<std::string, std::string> skipped; ///< With their places.
  std::optional<Setting> givenTarget, defaultTarget;
  std::vector<Setting> namedTargets; ///< By the pipelines.
  std::vector<std::string> including;
  bool inPreset = false; ///< A preset can include only presets.
  std::vector<std::string> rewriteNames, filesToRead, filesToWrite;
  size_t numSteps = 0;
};

Error PipelineBuilder::State::readPipeline(const Setting &name, std::vector<Draft> &into) {
  const std::string file = name.path();
  StringRef stem = name.text;
  stem.consume_back(".yaml");
  const std::optional<StringRef> preset = registry.findPreset(stem);
  llvm::SmallString<128> real;
  bool isFile = !inPreset && fs::exists(file) && !fs::is_directory(file) && !(preset && stem == name.text);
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

  if (isFile)
    filesToRead.push_back(file);
  auto document = isFile ? name.readFile()
                         : parseRegisteredYaml(*preset, identity, registry.isFromPlugin((stem + ".yaml").str()));
  if (!document)
    return document.takeError();
  const llvm::SaveAndRestore within(inPreset, !isFile);
  including.push_back(identity);
  Error error = readDocument(*document, into);
  including.pop_back();
  return error;
}

Error PipelineBuilder::State::readDocument(const Setting &document, std::vector<Draft> &into) {
  if (document.kind != Kind::Map)
    return document.error("a pipeline is a map with the key 'passes'",
                          "for example: passes: [cse, dead-node-elim]");
  if (const Setting *version = document.find("version"); version && version->text != std::to_string(formatVersion))
    return version->error("this onnx-opt reads pipelines of version " + Twine(formatVersion) + ", not " +
                          quote(version->text));
  if (Error error =
          document.checkKeys({"version", "description", "plugins", "skip", "target", "passes", "variants"}, "key"))
    return error;
  if (const Setting *target = document.find("target"); target && target->kind != Kind::Null)
    namedTargets.push_back(*target);
  if (const Setting *plugins = document.find("plugins"); plugins && plugins->kind != Kind::Null) {
    auto files = OptionType<std::vector<Path>>::parse(*plugins);
    if (!files)
      return files.takeError();
    for (const Path &file : *files)
      if (Error error = registry.loadPlugin(file.text))
        return inContext(std::move(error), file.location);
  }
  if (const Setting *skip = document.find("skip"); skip && skip->kind != Kind::Null) {
    auto names = OptionType<std::vector<Name>>::parse(*skip);
    if (!names)
      return names.takeError();
    for (const Name &name : *names)
      skipped.insert({name.text, name.location});
  }
  if (const Setting *entries = document.find("variants"); entries && entries->kind != Kind::Null) {
    if (entries->kind != Kind::Map)
      return entries->error("expected a map of variants by their suffixes");
    for (auto [suffix, entry] : llvm::zip(entries->keys, entries->items))
      if (Error error = readVariant(suffix, entry))
        return error;
  }
  const Setting *passes = document.find("passes");
  return passes ? readSteps(*passes, into) : document.error("the pipeline has no 'passes'");
}

Error PipelineBuilder::State::readVariant(const Setting &suffix, const Setting &entry) {
  auto isKnown = [&](const std::string &name) {
    return std::ranges::find(variants, name, &VariantDraft::suffix) != variants.end();
  };
  const bool isWord = llvm::all_of(suffix.text, [](char each) { return llvm::isAlnum(each) || each == '_'; });
  if (!suffix.text.starts_with('_') || !isWord || isKnown(suffix.text))
    return suffix.error("expected a new suffix of letters and digits, such as _q4, but found " +
                        quote(suffix.text));
  const Setting *passes = entry.find("passes"), *from = entry.find("from"), *target = entry.find("target");
  if (!passes)
    return suffix.error("the variant has no 'passes'");
  if (Error error = entry.checkKeys({"from", "target", "passes"}, "key", " of a variant"))
    return error;
  if (from && !isKnown(from->text))
    return from->error("no earlier variant has the suffix " + quote(from->text));
  VariantDraft draft = {suffix.text, from ? from->text : "", target ? std::optional(*target) : std::nullopt};
  if (Error error = readSteps(*passes, draft.steps))
    return error;
  variants.push_back(std::move(draft));
  return Error::success();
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
  if (!isGroup(name.text))
    return Error::success();
  if (Error error = checkKeysOfGroup(name.text, options))
    return error;
  const Setting *passes = options.find("passes");
  return passes ? readSteps(*passes, draft.group) : name.error(quote(name.text) + " needs 'passes'");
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
  const Registry::PassEntry *entry = registry.findPass(draft.name.text);
  if (entry && entry->info.mainOption && options.kind != Kind::Map && options.kind != Kind::Null)
    options = {Kind::Map,
               "",
               {draft.options},
               {Setting::scalar(entry->info.mainOption, options.location)},
               options.location};
  for (Override &override : overrides)
    if (override.pass == draft.name.text) {
      override.used = true;
      if (options.kind == Kind::Null)
        options.kind = Kind::Map;
      options.keys.push_back(override.option);
      options.items.push_back(override.value);
    }
  return options;
}

Error PipelineBuilder::State::resolvePass(const Draft &draft, Setting options, Step &step) {
  const std::string &name = draft.name.text;
  if (const auto applying = registry.passThatApplies(name)) {
    if (options.kind != Kind::Null && !(options.kind == Kind::Map && options.keys.empty()))
      return draft.name.error("the pattern " + quote(name) + " has no options");
    options = Setting::map(draft.name.location);
    options.set(Setting::scalar(applying->second, draft.name.location), draft.name);
    return resolvePass({Setting::scalar(applying->first, draft.name.location), options, {}}, options, step);
  }
  step.entry = registry.findPass(name);
  if (!step.entry) {
    std::vector<std::string> names = passNames();
    llvm::append_range(names, registry.patternNames());
    names.insert(names.end(), {"include", "repeat", conditionalKeyword.str()});
    if (registry.findPreset(name))
      return draft.name.error("unknown pass " + quote(name), "that is a preset; write 'include: " + name + "'");
    return draft.name.error("unknown pass " + quote(name) + didYouMean(name, names));
  }
  if (options.kind != Kind::Map && options.kind != Kind::Null)
    return options.error("the options of " + quote(name) + " are a map, such as {option: value}");
  step.pass = step.entry->create();
  if (draft.options.kind == Kind::Map || draft.options.kind == Kind::Null)
    if (const char *mainOption = step.entry->info.mainOption)
      options = withEntriesGathered(options, *step.pass, mainOption);
  const auto known =
      llvm::map_to_vector(step.pass->options(), [](OptionBase *option) { return option->name().str(); });
  if (Error error = options.checkKeys(known, "option", " of " + quote(name)))
    return error;
  for (const auto &[option, value] : defaults)
    if (llvm::is_contained(known, option) && !options.find(option))
      options.set(Setting::scalar(option, value.location), value);
  for (auto [key, value] : llvm::zip(options.keys, options.items))
    if (Error error = step.pass->options()[llvm::find(known, key.text) - known.begin()]->set(value))
      return inContext(std::move(error), key.location, name + "." + key.text + ": ");
  if (skipped.contains(name))
    return Error::success();
  step.yaml = toYaml(options.keys.empty() ? draft.name : Setting{Kind::Map, "", {options}, {draft.name}, ""});
  if (Error error = step.pass->validate(registry))
    return inContext(std::move(error), draft.name.location, name + ": ");
  llvm::append_range(rewriteNames, step.pass->rewriteNames());
  collectPaths(options, filesToRead);
  if (const auto *writer = dynamic_cast<const passes::WritesFiles *>(step.pass.get()))
    llvm::append_range(filesToWrite, writer->filesToWrite());
  return Error::success();
}

std::vector<std::string> PipelineBuilder::State::patternNames() const {
  std::vector<std::string> names = rewriteNames;
  llvm::append_range(names, registry.patternNames());
  return names;
}

Error PipelineBuilder::State::resolveGroup(const Draft &draft, const Setting &options, Step &step) {
  if (Error error = checkKeysOfGroup(draft.name.text, options))
    return error;
  step.maxRounds = defaultRounds;
  std::vector<Name> goals;
  for (auto [key, value] : llvm::zip(options.keys, options.items)) {
    if (key.text == "max" && (StringRef(value.text).getAsInteger(10, step.maxRounds) || step.maxRounds < 1))
      return value.error("repeat.max: expected a positive integer");
    if (key.text == "patterns")
      if (Error error = OptionType<std::vector<Name>>::parse(value).moveInto(goals))
        return error;
  }
  if (Error error = resolve(draft.group, step.group))
    return error;
  if (draft.name.text != conditionalKeyword)
    return Error::success();
  if (goals.empty())
    return draft.name.error(quote(conditionalKeyword) + " needs 'patterns'");
  const std::vector<std::string> known = patternNames();
  for (const Name &goal : goals) {
    if (!llvm::is_contained(known, goal.text))
      return failAt(goal.location, "unknown pattern " + quote(goal.text) + didYouMean(goal.text, known));
    step.goals.push_back(goal.text);
  }
  return Error::success();
}

Error PipelineBuilder::State::resolve(ArrayRef<Draft> written, std::vector<Step> &into) {
  for (const Draft &draft : written) {
    Step step;
    const Setting options = withOverrides(draft);
    if (Error error =
            isGroup(draft.name.text) ? resolveGroup(draft, options, step) : resolvePass(draft, options, step))
      return error;
    if (!skipped.contains(draft.name.text) && !(step.entry && skipped.contains(step.entry->info.name)))
      into.push_back(std::move(step));
  }
  return Error::success();
}

Expected<std::optional<Setting>> PipelineBuilder::State::targetOfAll() const {
  if (givenTarget || namedTargets.empty())
    return givenTarget ? givenTarget : defaultTarget;
  const Setting &name = namedTargets.front();
  for (const Setting &other : namedTargets)
    if (other.text != name.text)
      return other.error("the pipelines name two targets, " + quote(name.text) + " and " + quote(other.text),
                         "choose one with --target");
  return name;
}

Expected<std::shared_ptr<Pipeline::Plan>> PipelineBuilder::State::planOf(std::vector<Draft> steps,
                                                                         const std::optional<Setting> &target) {
  auto plan = std::make_shared<Pipeline::Plan>();
  plan->registry = &registry;
  const llvm::SaveAndRestore ownDefaults(defaults);
  if (target) {
    auto profile = targets::loadProfile(*target, registry, filesToRead);
    if (!profile)
      return profile.takeError();
    plan->target.emplace(*profile);
    plan->targetYaml = toYaml(*target);
    if (const std::vector<Setting> &lowerings = (*profile)->lowerings; !lowerings.empty())
      defaults["lowerings"] = Setting::list(lowerings, lowerings.front().location);
    if (steps.empty() || steps.back().name.text != legalizingPass)
      steps.push_back({Setting::scalar(legalizingPass), {}, {}});
  }
  if (Error error = resolve(steps, plan->steps))
    return error;
  plan->filesToRead = filesToRead;
  llvm::append_range(plan->filesToRead, registry.pluginPaths());
  plan->filesToWrite = filesToWrite;
  plan->rewriteNames = rewriteNames;
  insertAll(plan->skipped, llvm::make_first_range(skipped));
  return plan;
}

Error PipelineBuilder::State::checkOverridesAndSkips() const {
  std::vector<std::string> names = passNames();
  for (const Override &override : overrides)
    if (!override.used)
      return failAt("--set", llvm::is_contained(names, override.pass)
                                 ? "the pipeline does not run " + quote(override.pass)
                                 : "unknown pass " + quote(override.pass) + didYouMean(override.pass, names));
  if (!skipped.empty())
    llvm::append_range(names, patternNames());
  for (const auto &[name, place] : skipped)
    if (!llvm::is_contained(names, name))
      return failAt(place, "unknown pass or pattern " + quote(name) + didYouMean(name, names));
  return Error::success();
}

PipelineBuilder::PipelineBuilder(Registry &registry) : state(std::make_unique<State>(registry)) {}
PipelineBuilder::~PipelineBuilder() = default;

Error PipelineBuilder::addPipeline(StringRef fileOrPreset) {
  return state->readPipeline(Setting::scalar(fileOrPreset), state->drafts);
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
  state->overrides.push_back({pass.str(), Setting::scalar(option, "--set"), std::move(*value)});
  return Error::success();
}

void PipelineBuilder::setDefault(StringRef option, Setting value) {
  state->defaults[option.str()] = std::move(value);
}

void PipelineBuilder::setTarget(StringRef nameOrFile) {
  state->givenTarget = Setting::scalar(nameOrFile, "--target");
}

void PipelineBuilder::setDefaultTarget(StringRef nameOrFile) { state->defaultTarget = Setting::scalar(nameOrFile); }

void PipelineBuilder::skip(StringRef name) { state->skipped.emplace(name, "--skip"); }

Expected<Pipeline> PipelineBuilder::build() {
  auto target = state->targetOfAll();
  if (!target)
    return target.takeError();
  std::vector<Pipeline::Variant> variants;
  for (const VariantDraft &draft : state->variants) {
    auto own = state->planOf(draft.steps, draft.target ? draft.target : *target);
    if (!own)
      return own.takeError();
    variants.push_back({draft.suffix, draft.from, Pipeline(std::move(*own), {})});
  }
  auto plan = state->planOf(state->drafts, *target);
  if (Error error = plan ? state->checkOverridesAndSkips() : plan.takeError())
    return error;
  return Pipeline(std::move(*plan), std::move(variants));
}

Expected<Pipeline> Pipeline::load(StringRef fileOrPreset, Registry &registry) {
  PipelineBuilder builder(registry);
  if (Error error = builder.addPipeline(fileOrPreset))
    return error;
  return builder.build();
}

} // namespace onnxopt
