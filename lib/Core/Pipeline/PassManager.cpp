// Runs a pipeline.
#include "IR/Bookkeeping.h"
#include "Ops/Schema.h"
#include "Pass/Session.h"
#include "Pipeline/Plan.h"
#include "Settings/Yaml.h"
#include "Support/OutputFile.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

Error applyKeep(Model &model, ArrayRef<std::string> requests, const DiagnosticHandler &diagnose) {
  if (requests.empty())
    return Error::success();
  llvm::StringMap<bool> matched;
  for (const std::string &request : requests)
    matched[request] = false;
  std::vector<std::string> candidates;
  auto isRequested = [&](const std::string &name) {
    candidates.push_back(name);
    auto found = matched.find(name);
    if (found == matched.end() || name.empty())
      return false;
    found->second = true;
    return true;
  };
  model.settleNames();
  model.walk([&](Graph &graph) {
    forEachValue(graph, [&](Value &value) {
      if (isRequested(value.name().str()))
        keep(value);
    });
    for (Node &node : graph.nodes())
      for (const std::string &name : {node.name().str(), "op:" + node.qualifiedOpType()})
        if (isRequested(name))
          keep(node);
  });
  for (const std::string &request : requests) {
    if (matched[request])
      continue;
    const std::string suggestion = didYouMean(request, candidates);
    // One command line may serve many models, not all of which have the operator.
    if (!StringRef(request).starts_with("op:"))
      return fail("--keep: no node or value is named " + quote(request) + suggestion);
    if (diagnose)
      diagnose({Severity::Warning, "", "--keep: no node matches " + quote(request) + suggestion});
  }
  return Error::success();
}

void warnOfNewerVersions(const Model &model, const DiagnosticHandler &diagnose) {
  if (model.irVersion() > newestIrVersion())
    diagnose({Severity::Warning, "",
              "IR version " + std::to_string(model.irVersion()) +
                  " is newer than this onnx-opt; what it does not know passes through unchanged"});
  for (const Opset &opset : model.opsets())
    if (isNewerThanKnown(opset))
      diagnose({Severity::Warning, "",
                "opset " + std::to_string(opset.version) + " of " +
                    quote(opset.domain.empty() ? "ai.onnx" : opset.domain) +
                    " is newer than this onnx-opt; its operators are left alone"});
}

Numerics numericsOf(const Step &step) {
  const auto *byOptions = dynamic_cast<const passes::NumericsByOptions *>(step.pass.get());
  return byOptions ? byOptions->numerics() : step.entry->info.numerics;
}

Numerics worstOf(ArrayRef<Step> steps) {
  Numerics worst = Numerics::Exact;
  for (const Step &step : steps)
    worst = std::max(worst, step.pass ? numericsOf(step) : worstOf(step.group));
  return worst;
}

Error showInput(ArrayRef<Step> steps, const PassContext &context) {
  for (const Step &step : steps) {
    if (Error error = showInput(step.group, context))
      return error;
    if (step.pass)
      if (Error error = step.pass->seeInput(context.model(), context))
        return inContext(std::move(error), "", Twine(step.entry->info.name) + ": ");
  }
  return Error::success();
}

std::string listOf(ArrayRef<Step> steps, const std::string &indent, function_ref<std::string(StringRef)> respell) {
  std::string text = indent + (steps.empty() ? "passes: []\n" : "passes:\n");
  for (const Step &step : steps) {
    if (step.pass) {
      text += indent + "  - " + (respell ? respell(step.yaml) : step.yaml) + "\n";
      continue;
    }
    const std::string inner = indent + "      ";
    const bool repeats = step.goals.empty();
    text += indent + (repeats ? "  - repeat:\n" : "  - only-if-it-enables:\n");
    text += inner + (repeats ? "max: " + std::to_string(step.maxRounds) + "\n" : yamlEntry("patterns", step.goals));
    text += listOf(step.group, inner, respell);
  }
  return text;
}

/// All of a pipeline file but its passes.
std::string headOf(const Pipeline::Plan &plan) {
  std::vector<std::string> skipped;
  for (const StringRef name : plan.skipped.keys())
    if (!plan.registry->findPass(name) || (plan.target && name == legalizingPass))
      skipped.push_back(name.str());
  llvm::sort(skipped);
  const std::string target = plan.target ? "target: " + plan.targetYaml + "\n" : "";
  return "version: 1\n" + target + yamlEntry("plugins", plan.registry->pluginPaths()) + yamlEntry("skip", skipped);
}

bool anyAimsAt(ArrayRef<Step> steps, StringRef pattern) {
  return llvm::any_of(steps, [&](const Step &step) {
    return llvm::is_contained(step.goals, pattern) || anyAimsAt(step.group, pattern);
  });
}

bool anyTakesTimes(ArrayRef<Step> steps) {
  return llvm::any_of(
      steps, [](const Step &step) { return step.pass ? step.entry->info.takesTimes : anyTakesTimes(step.group); });
}

void noteLimitAndTrace(const Session &session, const std::string &lastRewrite, const debug::Trace &trace,
                       const RunOptions &options) {
  const std::string number = std::to_string(session.numRewrites());
  if (!lastRewrite.empty() && session.numRewrites() == options.rewriteLimit)
    options.diagnose(
        {Severity::Note, "", "--rewrite-limit: the last rewrite, number " + number + ", was " + lastRewrite});
  else if (!lastRewrite.empty())
    options.diagnose({Severity::Note, "",
                      "--rewrite-limit: the pipeline ended with rewrite " + number + ", which was " + lastRewrite});
  for (const std::string &name : trace.idleNames())
    options.diagnose(
        {Severity::Remark, "",
         name + ": never tried: it is skipped, no step applies it, or the model has none of its roots"});
}

struct Runner {
  Error verify(StringRef after) {
    if (std::exchange(verified, session.numRewrites()) == session.numRewrites())
      return Error::success();
    Error error = inContext(session.model().verify(), "", "the model is broken after " + after + ": ");
    if (error && options.observer)
      options.observer->afterFault();
    return error;
  }

  Error runPass(const Step &step) {
    PassInfo info = step.entry->info;
    info.numerics = numericsOf(step);
    const uint64_t before = session.numRewrites();
    if (options.observer)
      options.observer->beforePass(info, step.yaml, session.model());
    if (Error error = session.run(info, [&](PassContext &context) { return step.pass->runOnModel(context); })) {
      if (session.isFaulty() && options.observer)
        options.observer->afterFault();
      return inContext(std::move(error), "", Twine(info.name) + ": ");
    }
    // A dump of a broken model could crash.
    if (options.verifyEach || info.changesInterface)
      if (Error error = verify(quote(info.name)))
        return error;
    if (options.observer)
      options.observer->afterPass(info, session.model(), session.numRewrites() != before);
    return Error::success();
  }

  /// Ends as soon as every step has run since the last change.
  Error repeat(const Step &step) {
    size_t quietSteps = 0;
    for (int64_t round = 0; round < step.maxRounds && quietSteps < step.group.size(); ++round)
      for (const Step &inner : step.group) {
        const uint64_t before = session.numRewrites();
        if (Error error = run(inner))
          return error;
        quietSteps = session.numRewrites() == before ? quietSteps + 1 : 0;
        if (quietSteps == step.group.size())
          break;
      }
    return Error::success();
  }

  /// Tries the group on a copy of the model, in silence.
  Expected<bool> reachesGoal(const Step &step) const {
    const std::unique_ptr<Model> copy = session.model().clone();
    Session::Settings settings = session.settingsInSilence();
    settings.remarks = options.remarks && options.diagnose;
    // If the group is then left out, only this can say why.
    settings.diagnose = [&](const Diagnostic &each) {
      const StringRef rewrite = StringRef(each.message).split(':').first;
      if (each.severity == Severity::Remark && llvm::is_contained(step.goals, rewrite))
        options.diagnose(each);
    };
    Session trial(*copy, *plan.registry, settings);
    const RunOptions unobserved;
    Runner runner{plan, trial, unobserved};
    for (const Step &inner : step.group) {
      if (Error error = runner.run(inner))
        return error;
      if (llvm::any_of(step.goals, [&](const std::string &goal) { return trial.countsByName().contains(goal); }))
        return true;
    }
    trial.flushRemarks();
    return false;
  }

  Error runIfItReachesGoal(const Step &step) {
    for (const std::string &goal : step.goals)
      if (options.remarks && options.diagnose && session.skips(goal))
        options.diagnose({Severity::Remark, "", goal + ": it is skipped, by the user or by the target's profile"});
    Expected<bool> reaches = reachesGoal(step);
    if (!reaches) {
      const std::string cause = llvm::toString(reaches.takeError());
      if (options.diagnose)
        options.diagnose(
            {Severity::Warning, "", "the steps for " + llvm::join(step.goals, ", ") + " are left out: " + cause});
      return Error::success();
    }
    return *reaches ? runAll(step.group) : Error::success();
  }

  Error runAll(ArrayRef<Step> steps) {
    for (const Step &step : steps)
      if (Error error = run(step))
        return error;
    return Error::success();
  }

  Error run(const Step &step) {
    if (step.pass)
      return runPass(step);
    return step.goals.empty() ? repeat(step) : runIfItReachesGoal(step);
  }

  const Pipeline::Plan &plan;
  Session &session;
  const RunOptions &options;
  uint64_t verified = 0;
};

} // namespace

Pipeline::Pipeline(std::shared_ptr<const Plan> plan, std::vector<Variant> variants)
    : plan(std::move(plan)), further(std::move(variants)) {}

ArrayRef<Pipeline::Variant> Pipeline::variants() const { return further; }

Pipeline Pipeline::withoutVariants() const { return Pipeline(plan, {}); }

bool Pipeline::empty() const { return plan->steps.empty(); }

Numerics Pipeline::numerics() const { return worstOf(plan->steps); }

bool Pipeline::takesTimes() const { return anyTakesTimes(plan->steps); }

const targets::Target *Pipeline::target() const { return plan->target ? &*plan->target : nullptr; }

ArrayRef<std::string> Pipeline::filesToRead() const { return plan->filesToRead; }

ArrayRef<std::string> Pipeline::filesToWrite() const { return plan->filesToWrite; }

ArrayRef<std::string> Pipeline::ownRewriteNames() const { return plan->rewriteNames; }

bool Pipeline::aimsAt(StringRef pattern) const { return anyAimsAt(plan->steps, pattern); }

std::string Pipeline::toYaml(function_ref<std::string(StringRef)> respell) const {
  std::string text = headOf(*plan) + listOf(plan->steps, "", respell) + (further.empty() ? "" : "variants:\n");
  for (const Variant &variant : further) {
    const Plan &own = *variant.pipeline.plan;
    text += "  " + variant.suffix + ":\n";
    text += variant.from.empty() ? "" : "    from: " + variant.from + "\n";
    text += own.target ? "    target: " + own.targetYaml + "\n" : "";
    text += listOf(own.steps, "    ", respell);
  }
  return text;
}

bool Pipeline::comesFromFiles() const {
  return plan->registry->numPlugins() <= plan->registry->pluginPaths().size();
}

std::string Pipeline::toYamlWithOnly(StringRef step) const {
  return headOf(*plan) + "passes:\n  - " + step.str() + "\n";
}

Expected<RunResult> Pipeline::run(Model &model, const RunOptions &options) const {
  if (Error error = applyKeep(model, options.keep, options.diagnose))
    return error;
  if (options.diagnose)
    warnOfNewerVersions(model, options.diagnose);
  if (options.diagnose && plan->target && !plan->target->profile().isTested)
    options.diagnose({Severity::Note, "",
                      "the profile of " + plan->target->profile().title +
                          " is untested: it follows the runtime's documentation"});
  const targets::Target *meantFor = options.target ? options.target : target();
  llvm::StringSet<> skipped = plan->skipped;
  if (meantFor)
    insertAll(skipped, meantFor->profile().skipped);
  Session session(model, *plan->registry,
                  {std::move(skipped), options.diagnose, options.remarks, options.verifyEach, options.rewriteLimit,
                   meantFor, options.backends, options.samples, options.triesInRuntime, options.sharedCalibration,
                   options.tuning});
  if (Error error = showInput(plan->steps, session))
    return error;
  std::string lastRewrite;
  session.onCommit = [&](StringRef name, const Edits &edits) {
    const ArrayRef<Node *> nodes = edits.erased.empty() ? edits.altered : edits.erased;
    if (options.rewriteLimit != UINT64_MAX)
      lastRewrite = quote(name) + (nodes.empty() ? "" : ", on " + nodes.front()->describe());
    if (options.observer)
      options.observer->afterRewrite(session.numRewrites(), name, nodes);
  };
  if (PassObserver *observer = options.observer) {
    session.onProgress = std::bind_front(&PassObserver::duringPass, observer);
    session.onCompression = std::bind_front(&PassObserver::onCompression, observer);
    session.onTuning = std::bind_front(&PassObserver::onTuning, observer);
    session.beforeRedefinition = std::bind_front(&PassObserver::beforeRedefinition, observer);
    session.afterRedefinition = std::bind_front(&PassObserver::afterRedefinition, observer);
  }
  const debug::Trace trace(options.debugOnly, options.diagnose);
  Runner runner{*plan, session, options};
  Error error = runner.runAll(plan->steps);
  if (!error)
    error = runner.verify("the pipeline");
  if (options.diagnose)
    noteLimitAndTrace(session, lastRewrite, trace, options);
  // The message of a pass that gives up may well point to them.
  if (!session.isFaulty())
    session.flushRemarks();
  if (error)
    return error;
  return RunResult{{session.countsByName().begin(), session.countsByName().end()},
                   std::move(session.files),
                   session.needsCheck,
                   std::move(session.objections),
                   session.samples()};
}

Error RunResult::writeFiles() const {
  for (const auto &[path, contents] : files) {
    auto file = OutputFile::create(path);
    if (!file)
      return file.takeError();
    (*file)->stream() << contents;
    if (Error error = (*file)->commit())
      return error;
  }
  return Error::success();
}

} // namespace onnxopt
