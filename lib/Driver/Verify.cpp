#include "onnxopt/Driver/Verify.h"

#include "Driver/Checking.h"
#include "IO/SplitText.h"
#include "Report/Report.h"
#include "Settings/Yaml.h"
#include "Verify/Cases.h"
#include "Verify/Reducer.h"
#include "Verify/Remedy.h"
#include "onnxopt/Rules/RuleList.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt::driver {
namespace {

using namespace onnxopt::verify;

constexpr int64_t counterexamplesToChooseFrom = 24;

bool isPlugin(StringRef path) {
  return llvm::is_contained({".so", ".py", ".dylib", ".dll"}, llvm::sys::path::extension(path));
}

std::vector<std::string> rewritesOf(const Registry &registry) {
  std::vector<std::string> names = registry.patternNames();
  for (const Registry::PassEntry *entry : registry.passes())
    names.emplace_back(entry->info.name);
  return names;
}

StringRef describe(Excuse excuse) {
  if (excuse == Excuse::OriginalOverflows)
    return "where the original overflows or underflows";
  return excuse == Excuse::InputIsNotFinite ? "where an input is infinite or NaN" : "where a tensor is empty";
}

/// For the RUN line of a test.
std::string flagsOf(const PipelineRequest &pipeline) {
  std::string flags;
  auto add = [&](StringRef flag, StringRef value) { flags += " " + flag.str() + shellWord(value); };
  for (const Step &step : pipeline.steps)
    add(step.isPipeline ? "--pipeline=" : "-p ", step.text);
  for (const std::string &assignment : pipeline.assignments)
    add("--set ", assignment);
  for (const std::string &name : pipeline.skip)
    add("--skip=", name);
  if (!pipeline.target.empty())
    add("--target=", pipeline.target);
  return flags;
}

class Verifier {
public:
  Verifier(const VerifyRequest &request, Registry &registry) : request(request), registry(registry) {
    Request run;
    run.comparison.customOpLibraries = request.customOpLibraries;
    run.deployment.runner = request.runner;
    backends = backendsOf(run);
  }

  VerifyResult run() {
    if (request.numInstances < 1)
      noteFailure(failAt("--verify-instances", "expected a positive number"));
    for (const std::string &plugin : request.pipeline.plugins)
      noteFailure(registry.loadPlugin(plugin));
    if (!hasFailed)
      noteFailure(backends.reference->describe().takeError());
    try {
      for (const std::string &subject : hasFailed ? ArrayRef<std::string>() : ArrayRef(request.subjects))
        noteFailure(verifyAllOf(subject));
    } catch (const std::bad_alloc &) {
      noteFailure(outOfMemory());
    } catch (const std::exception &exception) {
      noteFailure(fail(Twine("an exception was thrown: ") + exception.what()));
    }

    VerifyResult result = {hasFailed ? Status::Failed : Status::Done};
    for (const Test &test : tests) {
      result.status = Status::ResultsDiffer;
      result.tests += (result.tests.empty() ? "" : "\n" + partSeparator.str() + "\n") + "# RUN: " + test.command +
                      (tests.size() > 1 ? " --split-input-file" : "") + " --check --rtol=1e-4 \"%s\"\n" + test.body;
    }
    return result;
  }

private:
  struct Test {
    std::string command, body;
  };

  void noteFailure(Error error) {
    hasFailed |= static_cast<bool>(error);
    report(std::move(error), request.diagnose);
  }

  Error verifyAllOf(const std::string &subject) {
    if (isPlugin(subject))
      return verifyPlugin(subject);
    if (llvm::sys::fs::exists(subject) &&
        (!llvm::sys::fs::is_directory(subject) || registry.findPatterns(subject).empty()))
      return verifyRules(subject);
    std::vector<std::string> names;
    for (const Pattern &pattern : registry.findPatterns(subject))
      names.push_back(pattern.name().str());
    if (registry.findPass(subject))
      names = {subject};
    if (names.empty())
      return failAt("--verify-rules", "there is no file, pattern or pass " + quote(subject) +
                                          didYouMean(subject, rewritesOf(registry)));
    return verifyCode(names, request.cases);
  }

  Error verifyRules(const std::string &path) {
    if (!request.pipeline.steps.empty() || !request.pipeline.target.empty())
      return failAt("--verify-rules", "a rule is applied by itself, so it takes no pipeline and no target");
    auto rules = OptionType<Rules>::parse(Setting::scalar(path, "--verify-rules"));
    if (!rules)
      return rules.takeError();
    if (rules->list.empty())
      return failAt(path, "it holds no rules");
    std::vector<Instance> cases;
    if (!request.cases.empty())
      if (Error error = readCases(request.cases).moveInto(cases))
        return error;
    Setting file = Setting::scalar("%S/" + llvm::sys::path::filename(path).str());
    file.isQuoted = true;
    for (const Rule &rule : rules->list)
      if (!llvm::is_contained(request.pipeline.skip, rule.name))
        verifyOne(Subject::ofRule(rule, registry, backends), cases,
                  "onnx-opt -p " + shellWord("rewrite: " + toYaml(file)));
    return Error::success();
  }

  Error verifyPlugin(const std::string &path) {
    // A registry of its own shows what this plugin adds, even if another flag has loaded it already.
    Registry own;
    if (Error error = own.loadPlugin(path))
      return error;
    if (Error error = registry.loadPlugin(path))
      return error;
    if (rewritesOf(own).empty())
      return failAt(path, "it adds no pattern and no pass");
    return verifyCode(rewritesOf(own), request.cases.empty() ? testsBeside(path) : request.cases);
  }

  Error verifyCode(ArrayRef<std::string> names, const std::string &tests) {
    if (tests.empty())
      return failAt("--verify-rules",
                    "a rewrite in code is verified on mutations of its lit tests, and none were found",
                    "name them, as in: onnx-opt --verify-rules=libMine.so test/");
    auto cases = readCases(tests);
    if (!cases)
      return cases.takeError();
    bool triesAny = false;
    for (const std::string &name : names) {
      if (llvm::is_contained(request.pipeline.skip, name))
        continue;
      PipelineRequest applying = request.pipeline;
      if (applying.steps.empty() && (applying.target.empty() || !registry.setOf(name).starts_with("lowerings")))
        applying.steps = {Step::passes(toYaml(Setting::scalar(name)))};
      auto pipeline = buildPipeline(applying, registry);
      const Registry::PassEntry *pass = registry.findPass(name);
      if (pipeline && (pipeline->numerics() == Numerics::Lossy || (pass && pass->info.changesInterface))) {
        request.diagnose({Severity::Warning, "", name + ": not verified, since it is meant to change the results"});
        continue;
      }
      triesAny = true;
      if (pipeline)
        verifyOne(Subject::inPipeline(name, *pipeline, backends), *cases,
                  (registry.numPlugins() == 0 ? "onnx-opt" : "%onnx-opt") + flagsOf(applying));
      else
        noteFailure(pipeline.takeError());
    }
    return triesAny ? Error::success() : fail("there is nothing to verify");
  }

  static Error whyNotTried(const Subject &subject, const Coverage &coverage) {
    const std::string location = subject.rule ? subject.rule->location : "";
    if (const std::string reason = coverage.commonestReason(verify::Trial::NoKernel); !reason.empty())
      return failAt(location, subject.name + ": it applies, but ONNX Runtime cannot run the models: " + reason,
                    "--custom-op-library gives it kernels, and --runner runs them elsewhere");
    std::string reason = coverage.commonestReason(verify::Trial::LeftAlone);
    reason = reason.empty() ? coverage.commonestReason(verify::Trial::Invalid) : reason;
    const std::string cause = reason.empty() ? "" : "; most often: " + reason;
    if (subject.rule)
      return failAt(location, subject.name + ": no instance matches it" + cause,
                    "if a model does, give that as the input, and it is mutated");
    return fail(subject.name + ": it applies to none of the tests' models" + cause, "add a test in which it does");
  }

  Error checkThatItEnds(const Rule &rule, const Findings &findings) const {
    constexpr size_t numToTry = 20;
    const Subject unlimited = Subject::ofRule(rule, registry, backends, UINT64_MAX);
    std::vector<Instance> instances = ArrayRef(findings.agreeing).take_front(numToTry);
    for (const Counterexample &each : findings.counterexamples)
      instances.push_back(each.instance);
    for (const Instance &instance : instances)
      if (const Application application = unlimited.apply(*instance.model());
          application.kind == Application::Faulty)
        return failAt(rule.location, rule.name + ": " + application.reason);
    return Error::success();
  }

  void verifyOne(const Subject &subject, ArrayRef<Instance> cases, const std::string &command) {
    const SearchOptions options = {request.numInstances, counterexamplesToChooseFrom, request.seed};
    const Findings findings = search(subject, cases, backends, options);
    const std::string location = subject.rule ? subject.rule->location : "";
    auto say = [&](Severity severity, const Twine &message) {
      request.diagnose({severity, location, (subject.name + ": " + message).str()});
    };
    if (findings.coverage.numInstances == 0)
      return noteFailure(whyNotTried(subject, findings.coverage));
    if (subject.rule)
      noteFailure(checkThatItEnds(*subject.rule, findings));
    if (findings.counterexamples.empty()) {
      say(Severity::Note, "no counterexample in " + counted(findings.coverage.numInstances, "instance") + " and " +
                              counted(findings.coverage.numRuns, "run") + ", which is no proof");
      for (const std::string &line : findings.coverage.describe())
        say(Severity::Note, "  " + line);
      for (const auto &[excuse, difference] : findings.excused)
        if (excuse != Excuse::Rounding)
          say(Severity::Note, "  not counted: " + describe(excuse) + ", " + difference);
      return;
    }

    const Counterexample reduced = reduce(findings.counterexamples, Judge(subject, backends));
    say(Severity::Error, "refuted: " + reduced.difference);
    std::string comment = subject.name +
                          " must leave this model alone, or keep its results. On the defaults of its inputs, " +
                          reduced.difference;
    std::ranges::replace_if(comment, [](char each) { return each == '\n' || each == '\r'; }, ' ');
    tests.push_back({command, "# " + comment + "\n" + reduced.instance.text(/*withDefaults=*/true)});
    if (!subject.rule)
      return;
    const Remedy remedy = findRemedy(*subject.rule, reduced.instance, registry, backends, options);
    if (remedy.conditions.empty())
      say(Severity::Note, "no condition was found that excludes this and leaves the rule of use");
    else if (remedy.numAgreeing == 0)
      say(Severity::Note,
          "this is excluded by `where: " + remedy.conditions + "`, but other counterexamples remain");
    else
      say(Severity::Note, "this is excluded by `where: " + remedy.conditions +
                              "`, and then there is no counterexample in " +
                              counted(remedy.numAgreeing, "instance"));
  }

  const VerifyRequest &request;
  Registry &registry;
  runtime::Backends backends;
  std::vector<Test> tests;
  bool hasFailed = false;
};

} // namespace

VerifyResult verifyRewrites(const VerifyRequest &request, Registry &registry) {
  return Verifier(request, registry).run();
}

} // namespace onnxopt::driver
