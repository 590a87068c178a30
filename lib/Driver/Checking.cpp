#include "Driver/Checking.h"

#include "Check/Blame/Blame.h"
#include "Settings/Yaml.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <set>

namespace onnxopt::driver {
namespace {

std::string absolute(StringRef path) {
  llvm::SmallString<128> full(path);
  return llvm::sys::fs::make_absolute(full) ? path.str() : full.str().str();
}

std::set<std::string> nameSetOf(ArrayRef<Value *> values) {
  std::set<std::string> names;
  for (const Value *value : values)
    if (!value->isInput() || !value->isInitializer())
      names.insert(quote(value->name()));
  return names;
}

bool takesFewerShapes(const Type &type, const Type &other) {
  return type.rank() == other.rank() && llvm::any_of(llvm::zip(type.shape(), other.shape()), [](const auto &dims) {
           return std::get<0>(dims).isConstant() && !std::get<1>(dims).isConstant();
         });
}

Tolerance toleranceOf(const Comparison &given) {
  return {given.relativeTolerance.value_or(Tolerance().relative),
          given.absoluteTolerance.value_or(Tolerance().absolute),
          given.relativeTolerance || given.absoluteTolerance};
}

} // namespace

runtime::Backends backendsOf(const Request &request) {
  const Comparison &given = request.comparison;
  std::vector<std::string> kernels;
  llvm::append_range(kernels, llvm::map_range(given.customOpLibraries, absolute));
  runtime::Backends backends = request.running.backends;
  if (!backends.reference)
    backends.reference = runtime::onnxRuntime("", kernels);
  if (!given.runtimeLibrary.empty())
    backends.deployment = runtime::onnxRuntime(absolute(given.runtimeLibrary), kernels);
  if (!request.deployment.runner.empty())
    backends.deployment = runtime::ofCommand(request.deployment.runner);
  return backends.orDefaults();
}

metrics::Limits limitsOf(const Comparison &given) {
  return {{given.maxKl, given.minCosine, given.minSnr, given.minTop1}};
}

bool mayStandInOptimized(const targets::Target &target) {
  const targets::Quantization &wanted = target.quantization();
  return !wanted.wantsHalves && wanted.placement != targets::Quantization::Placement::EveryNode;
}

Expected<CheckOptions> checkOptionsOf(const Request &request) {
  const Comparison &comparison = request.comparison;
  CheckOptions options;
  options.tolerance = toleranceOf(comparison);
  if (!(options.tolerance.relative >= 0) || !(options.tolerance.absolute >= 0))
    return failAt("onnx-opt", "--rtol and --atol cannot be negative");
  const metrics::Limits limits = limitsOf(comparison);
  if (Error error = limits.validate([](metrics::Measure measure) { return metrics::flagOf(measure).str(); }))
    return error;
  if (limits.any())
    options.limits = limits;
  if (!request.deployment.runner.empty() &&
      !(request.deployment.python + request.deployment.provider + comparison.runtimeLibrary).empty())
    return failAt(
        "--runner",
        "it takes the place of the runtime, so --runtime-python, --provider and --runtime-library do not apply");
  options.backends = backendsOf(request);
  if (const auto &given = request.running.samples; given && !given->areSelfWritten())
    options.givenSamples = given;
  options.samples = comparison.samples.empty() ? request.pipeline.samples : comparison.samples;
  options.pictureMean = comparison.pictureMean;
  options.pictureDeviation = comparison.pictureDeviation;
  options.saving = request.saving;
  options.saving.warn = nullptr;
  options.saving.progress = nullptr;
  for (const auto &[name, shape] : comparison.shapes) {
    if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
      return failAt("--test-shape", "a size of " + quote(name) + " is negative");
    options.hints.shapes[name].assign(shape.begin(), shape.end());
  }
  options.hints.values = comparison.values;
  options.valueFiles = comparison.valueFiles;
  return options;
}

std::vector<std::string> flagsToRepeat(const Request &request) {
  const Comparison &comparison = request.comparison;
  std::vector<std::string> words;
  if (const Tolerance tolerance = toleranceOf(comparison); tolerance.isFixed)
    words = {llvm::formatv("--rtol={0}", llvm::format("%g", tolerance.relative)),
             llvm::formatv("--atol={0}", llvm::format("%g", tolerance.absolute))};
  if (!comparison.runtimeLibrary.empty())
    words.push_back("--runtime-library=" + absolute(comparison.runtimeLibrary));
  for (const std::string &name : request.pipeline.skip)
    words.push_back("--skip=" + name);
  for (const std::string &name : request.running.keep)
    words.push_back("--keep=" + name);
  for (const std::string &library : comparison.customOpLibraries)
    words.push_back("--custom-op-library=" + absolute(library));
  return words;
}

std::string describe(const Feed &feed) {
  constexpr size_t maxShown = 2;
  SmallVector<std::string> inputs;
  for (const auto &[name, tensor] : feed)
    if (inputs.size() < maxShown)
      inputs.push_back(name + " " + tensor.type().str());
  if (feed.size() > maxShown)
    inputs.push_back("...");
  return llvm::join(inputs, ", ");
}

Refusal checkSameInterface(const Model &first, const Model &second) {
  for (auto [kind, side] : {std::pair("inputs", &Graph::inputs), std::pair("outputs", &Graph::outputs)})
    if (const auto a = nameSetOf((first.graph().*side)()), b = nameSetOf((second.graph().*side)()); a != b)
      return Refusal("the " + Twine(kind) + " differ: " + llvm::join(a, ", ") + " against " + llvm::join(b, ", "));
  for (const Value *ours : first.graph().inputs())
    for (const Value *theirs : second.graph().inputs())
      if (ours->name() == theirs->name() && takesFewerShapes(theirs->statedType(), ours->statedType()))
        return Refusal("the input " + quote(ours->name()) + " is " + ours->statedType().str() + ", against " +
                       theirs->statedType().str());
  return {};
}

std::string flagToSpare(ArrayRef<Verdict::Loss> losses, StringRef pass, StringRef step, const Registry &registry) {
  const Registry::PassEntry *entry = registry.findPass(pass);
  const auto written = llvm::expectedToOptional(parseYaml(step, ""));
  if (!entry || !written)
    return "";
  const auto instance = entry->create();
  const auto *option = llvm::find_if(instance->options(), [](const OptionBase *each) {
    return each->name() == "exclude-nodes" || each->name() == "keep-nodes";
  });
  if (option == instance->options().end())
    return "";
  // --set takes the place of what the pass has been given so far.
  Setting names = Setting::list({});
  if (const Setting *given = written->items.empty() ? nullptr : written->items[0].find((*option)->name()))
    names.items = given->kind == Setting::Kind::Scalar ? std::vector{*given} : given->items;
  const size_t numGiven = names.items.size();
  for (const Verdict::Loss &loss : losses)
    if (!loss.name.empty())
      names.items.push_back({Setting::Kind::Scalar, loss.name, {}, {}, "", "", true});
  return names.items.size() == numGiven
             ? ""
             : "--set " + shellWord((pass + "." + (*option)->name() + "=" + toYaml(names)).str());
}

} // namespace onnxopt::driver
