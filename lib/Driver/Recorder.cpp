#include "Driver/Recorder.h"

#include "Settings/Yaml.h"

#include <cmath>
#include <llvm/ADT/DenseSet.h>

namespace onnxopt::driver {
namespace {

std::string roughly(double seconds) {
  constexpr double mostSeconds = 90;
  return seconds <= mostSeconds ? std::to_string(std::lround(std::ceil(seconds))) + " s"
                                : std::to_string(std::lround(seconds / 60)) + " min";
}

SmallVector<ElementType> outputTypesOf(const Graph &graph) {
  return llvm::map_to_vector(llvm::seq(graph.outputs().size()), [&](size_t index) {
    const Type &type = graph.statedOutputType(index);
    return type.isTensor() ? type.elementType() : type.inner().elementType();
  });
}

} // namespace

void Recorder::beforePass(const PassInfo &info, StringRef step, const Model &model) {
  Tracker::beforePass(info, step, model);
  Stage &stage = stages.back();
  stage.isLossy |= info.numerics == Numerics::Lossy;
  if (wantsLossyStep && !stage.lossyStep && stage.isLossy)
    stage.lossyStep = {info.name, step.str(), model.clone()};
  outputTypes = outputTypesOf(model.graph());
  runningModel = &model;
  runningStep = step;
  keepsGeneration = info.keepsGeneration;
  legalizing.reset();
  if (wantsLegalizing && StringRef(info.name) == "legalize")
    legalizing = {model.clone(), {}};
  if (countsPasses) {
    const int64_t nodes = report.passes.empty() ? countNodes(model) : report.passes.back().nodesAfter;
    report.passes.push_back({info.name, 0, nodes, nodes});
  }
  listener.onProgress(("pass " + Twine(passNumber) + ": " + info.name).str());
  listener.beforePass(info, step, model);
  stopwatch = {};
}

void Recorder::afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) {
  Tracker::afterRewrite(number, name, nodes);
  listener.afterRewrite(number, name, nodes);
  // This scales values, and loses nothing. They would look ruined beside those of an earlier model.
  if (std::optional<LossyStep> &step = stages.back().lossyStep;
      step && name == "equalize-channels" && step->yaml == runningStep)
    step->modelBefore = runningModel->clone();
  if (legalizing)
    ++legalizing->rewrites[name.str()];
  if (!countsPasses)
    return;
  ++report.passes.back().rewrites;
  Report::Rewrite &rewrite = report.rewrites[name.str()];
  ++rewrite.count;
  for (const Node *node : llvm::DenseSet<const Node *>(nodes.begin(), nodes.end()))
    ++rewrite.rewritten[node->qualifiedOpType()];
}

void Recorder::afterPass(const PassInfo &info, const Model &model, bool changed) {
  const SmallVector<ElementType> now = outputTypesOf(model.graph());
  stages.back().convertsOutputs |= info.changesInterface && now.size() == outputTypes.size() && now != outputTypes;
  if (countsPasses) {
    report.passes.back().seconds = stopwatch.seconds();
    report.passes.back().nodesAfter = countNodes(model);
  }
  listener.afterPass(info, model, changed);
}

void Recorder::beforeRedefinition(const Model &model) {
  listener.beforeRedefinition(model);
  stages.back().end = model.clone();
  stages.back().rewritesAtEnd = rewrites;
}

void Recorder::afterRedefinition(const Model &model, ArrayRef<passes::Part> parts) {
  listener.afterRedefinition(model, parts);
  Stage next;
  next.start = model.clone();
  next.rewritesAtStart = rewrites;
  next.redefiningPass = passName;
  next.keepsGeneration = keepsGeneration;
  for (const passes::Part &part : parts)
    next.parts.push_back(PartModel::of(part, *stages.back().end, model));
  stages.push_back(std::move(next));
}

void Recorder::restart() {
  passNumber = rewrites = 0;
  faulted = false;
  stages = std::vector<Stage>(1);
  searchingSteps.clear();
  report.passes.clear();
  report.rewrites.clear();
  report.compression.reset();
  report.tuning.reset();
}

void Recorder::afterFault() {
  Tracker::afterFault();
  listener.afterFault();
}

void Recorder::duringPass(StringRef activity, double share) {
  constexpr int width = 20;
  const int filled = std::clamp(static_cast<int>(share * width), 0, width);
  listener.duringPass(activity, share);
  if (std::exchange(runningActivity, activity.str()) != activity)
    activityStopwatch = {};
  // Earlier, the estimate would mostly be of the start.
  constexpr double leastSeconds = 3;
  const double spent = activityStopwatch.seconds();
  const std::string left =
      spent >= leastSeconds && share > 0 && share < 1 ? ", " + roughly(spent * (1 - share) / share) + " left" : "";
  listener.onProgress(
      ("[" + std::string(filled, '#') + std::string(width - filled, ' ') + "] " + activity + left).str());
}

void Recorder::onCompression(const compression::Summary &summary) {
  listener.onCompression(summary);
  report.addCompression(summary);
  if (summary.samples)
    stages.back().samples = summary.samples;
  if (summary.search)
    noteChoices(summary.search->choices);
}

void Recorder::onTuning(const tuning::Summary &summary) {
  listener.onTuning(summary);
  tuning::Summary &all = report.tuning ? *report.tuning : report.tuning.emplace();
  const double timeLeft = 1 - sumOf(llvm::map_range(all.gains, std::mem_fn(&tuning::Summary::Gain::share)));
  for (const tuning::Summary::Gain &gain : summary.gains)
    all.gains.push_back({gain.alternative, gain.numSites, gain.share * timeLeft});
  all.numSites += summary.numSites;
  if (!summary.inputs.empty())
    all.inputs = summary.inputs;
  noteChoices(summary.choices);
}

void Recorder::noteChoices(ArrayRef<std::pair<std::string, std::string>> found) {
  auto step = llvm::expectedToOptional(parseYaml(runningStep, ""));
  if (!step)
    return;
  // A pass without options is only its name.
  if (step->items.empty())
    step = llvm::cantFail(parseYaml(runningStep + ": {}", ""));
  auto text = [](const std::string &word) { return Setting{Setting::Kind::Scalar, word, {}, {}, "", "", true}; };
  Setting choices = Setting::map();
  for (const auto &[layer, choice] : found) {
    choices.keys.push_back(text(layer));
    choices.items.push_back(text(choice));
  }
  step->items.front().set(Setting::scalar("choices"), std::move(choices));
  searchingSteps.emplace_back(runningStep, toYaml(*step));
}

std::string Recorder::yamlWithChoices(const Pipeline &pipeline) const {
  ArrayRef<std::pair<std::string, std::string>> searches = searchingSteps;
  return pipeline.toYaml([&](StringRef step) {
    return !searches.empty() && searches.front().first == step ? consumeFront(searches).second : step.str();
  });
}

} // namespace onnxopt::driver
