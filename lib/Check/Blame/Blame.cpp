#include "Check/Blame/Blame.h"

#include "Check/Running/SideBySide.h"
#include "IR/Encoding/Binary.h"
#include "Support/CrashRecovery.h"
#include "Support/Process.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

namespace onnxopt {
namespace {

constexpr size_t maxNodesShown = 6;

/// Describes the first value that differs; empty if there is none.
std::string firstDifference(Checker &checker, const Model &before, const Model &after, size_t run) {
  ShapeAnalysis oldShapes(before), newShapes(after);
  const Regions regions({before, oldShapes}, {after, newShapes});
  const auto oldFeed = llvm::expectedToOptional(checker.feedFor(before, run)),
             newFeed = llvm::expectedToOptional(checker.feedFor(after, run));
  const auto both = llvm::expectedToOptional(
      SideBySide::create(checker.backends, {before, oldShapes}, {after, newShapes}, regions, false));
  if (!oldFeed || !newFeed || !both)
    return "";
  std::string text;
  (*both)->compare(*oldFeed, *newFeed, [&](size_t end, const Tensor &wanted, const Tensor &got) {
    const std::string mismatch = text.empty() ? differenceOf(wanted, got, checker.options.tolerance).mismatch : "";
    if (!mismatch.empty())
      text = quote(regions.ends()[end].before->name()) + ": " + mismatch;
    return false;
  });
  return text;
}

} // namespace

void Tracker::beforePass(const PassInfo &info, StringRef step, const Model &model) {
  passName = info.name;
  if (++passNumber != wantedPass)
    return;
  modelBefore = model.clone();
  wantedYaml = step.str();
  wantedPassName = passName;
}

void Tracker::afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) {
  rewrites = number;
  if (number != wantedRewrite)
    return;
  passOfRewrite = passNumber;
  wantedPassName = passName;
  rewriteName = name.str();
  for (const Node *node : nodes.take_front(maxNodesShown))
    rewrittenNodes.push_back(node->describe());
}

Investigator::Investigator(const Model &original, const Pipeline &pipeline, RunOptions options,
                           std::vector<std::string> flagsToRepeat)
    : original(original), pipeline(pipeline), options(std::move(options)), flagsToRepeat(std::move(flagsToRepeat)) {
  this->options.diagnose = nullptr;
  this->options.remarks = false;
  this->options.verifyEach = true;
}

std::unique_ptr<Model> Investigator::replay(uint64_t limit, Tracker &tracker) const {
  std::unique_ptr<Model> model = original.clone();
  RunOptions limited = options;
  limited.rewriteLimit = std::min(limit, options.rewriteLimit);
  limited.observer = &tracker;
  bool failed = true;
  if (runSafely([&] { failed = llvm::errorToBool(pipeline.run(*model, limited).takeError()); }))
    return failed ? nullptr : std::move(model);
  // A crash may have left it in any state.
  static_cast<void>(model.release()); // NOLINT(bugprone-unused-return-value)
  return nullptr;
}

Expected<std::string> Investigator::saveReproducer(size_t passNumber, Checker *checker, size_t run) const {
  if (!pipeline.comesFromFiles())
    return fail("a pass or pattern comes from no plugin's file");
  Tracker tracker;
  tracker.wantedPass = passNumber;
  replay(UINT64_MAX, tracker);
  if (!tracker.modelBefore)
    return fail("the pipeline does not repeat itself");
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  if (Error error = saveModel(*tracker.modelBefore, (*folder)->file("model.onnx")).takeError())
    return error;

  RunResult result;
  std::vector<std::string> words = {"model.onnx", "--pipeline=pipeline.yaml", "--verify-each", "-o", "result.onnx"};
  llvm::append_range(words, flagsToRepeat);
  Feed feed;
  if (Error error = checker ? checker->feedFor(*tracker.modelBefore, run).moveInto(feed) : Error::success())
    return error;
  if (checker)
    words.emplace_back("--check");
  for (const auto &[name, tensor] : feed) {
    const std::string file = "input-" + std::to_string(result.files.size()) + ".pb";
    result.files.emplace_back((*folder)->file(file), encodeTensor(tensor, name));
    words.push_back("--test-input=" + file);
  }
  if (pipeline.target() && tracker.wantedPassName != "legalize")
    words.emplace_back("--skip=legalize");
  result.files.emplace_back((*folder)->file("pipeline.yaml"), pipeline.toYamlWithOnly(tracker.wantedYaml));
  const std::string script = (*folder)->file(("run" + scriptSuffix()).str());
  result.files.emplace_back(script, scriptFor(words));
  if (Error error = result.writeFiles())
    return error;
  namespace fs = llvm::sys::fs;
  if (const std::error_code cause = fs::setPermissions(script, fs::owner_all | fs::all_read | fs::all_exe))
    return llvm::errorCodeToError(cause);
  return (*folder)->keep();
}

void Investigator::announceReproducer(size_t passNumber, Checker *checker, size_t run,
                                      const DiagnosticHandler &diagnose) const {
  auto folder = saveReproducer(passNumber, checker, run);
  diagnose({Severity::Note, "",
            folder ? "a reproducer is in " + *folder + "; run its run" + scriptSuffix().str()
                   : "no reproducer: " + llvm::toString(folder.takeError())});
}

void Investigator::blame(Checker &checker, Checker::Focus focus, uint64_t good, uint64_t bad,
                         const DiagnosticHandler &diagnose) const {
  auto stageAt = [&](uint64_t limit) {
    Tracker tracker;
    std::unique_ptr<Model> model = replay(limit, tracker);
    // A pass may fail for want of a rewrite that was vetoed; the model up to that pass will do.
    if (!model) {
      Tracker again;
      again.wantedPass = tracker.passNumber;
      replay(limit, again);
      model = std::move(again.modelBefore);
    }
    return model ? std::move(model) : original.clone();
  };
  while (good + 1 < bad) {
    const uint64_t middle = good + (bad - good) / 2;
    auto verdict = checker.check(*stageAt(middle), focus);
    if (!verdict)
      return diagnose(
          {Severity::Note, "", "the search for the cause has failed: " + llvm::toString(verdict.takeError())});
    if (verdict->kind == Verdict::Different)
      bad = middle;
    else
      good = middle;
  }
  Tracker tracker;
  tracker.wantedRewrite = bad;
  replay(bad, tracker);
  if (tracker.passOfRewrite == 0 || good == bad)
    return;
  auto note = [&](const Twine &message) { diagnose({Severity::Note, "", message.str()}); };
  note("results first differ after rewrite " + Twine(bad) + ", " + quote(tracker.rewriteName) + " in the pass " +
       quote(tracker.wantedPassName));
  if (!tracker.rewrittenNodes.empty())
    note("it rewrote " + llvm::join(tracker.rewrittenNodes, ", "));
  if (const std::string value = firstDifference(checker, *stageAt(good), *stageAt(bad), focus.run); !value.empty())
    note("the first value that differs is " + value);
  announceReproducer(tracker.passOfRewrite, &checker, focus.run, diagnose);
}

void Investigator::explainFault(const DiagnosticHandler &diagnose) const {
  Tracker tracker;
  if (replay(UINT64_MAX, tracker) || tracker.passNumber == 0)
    return;
  diagnose({Severity::Note, "", "the fault is in the pass " + quote(tracker.passName)});
  announceReproducer(tracker.passNumber, nullptr, 0, diagnose);
}

} // namespace onnxopt
