#include "Pass/Session.h"

#include "IR/Bookkeeping.h"
#include "Ops/Schema.h"
#include "Pass/Gate.h"
#include "Pass/Inheritance.h"
#include "Pass/Roots.h"
#include "Support/Interruption.h"
#include "onnxopt/Ops/Specification.h"

#include "onnxopt/Pass/NamedAxes.h"
#include "onnxopt/Support/ScopeExit.h"
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SaveAndRestore.h>

namespace onnxopt {
namespace {

thread_local Session *runningSession = nullptr;

int64_t sizeOf(const Model &model) { return static_cast<int64_t>(encodedSize(model)); }

std::string describeFault(const std::exception &exception, StringRef rewriteName) {
  if (!dynamic_cast<const contracts::Violation *>(&exception))
    return std::string("an exception was thrown: ") + exception.what();
  const std::string culprit = rewriteName.empty() ? "the pass" : "the rewrite " + quote(rewriteName);
  return culprit + " is faulty: " + exception.what();
}

std::string describeFirstFew(ArrayRef<const Node *> nodes) {
  constexpr size_t maxNamed = 2;
  const std::string named =
      llvm::join(llvm::map_range(nodes.take_front(maxNamed), std::mem_fn(&Node::describe)), ", ");
  return nodes.size() <= maxNamed ? named : named + " and " + std::to_string(nodes.size() - maxNamed) + " more";
}

/// So that reasons which differ only in the values that they quote count as one.
std::string withoutNames(std::string reason) {
  static const llvm::Regex quoted("(^| )'[^']*'");
  while (quoted.match(reason))
    reason = quoted.sub("", reason);
  return reason;
}

} // namespace

Session::Session(Model &model, const Registry &registry, Settings settings)
    : subject(model), known(registry), settings(std::move(settings)), startBytes(sizeOf(model)),
      currentBytes(startBytes) {
  registry.lendRowsTo(model);
  this->settings.backends = this->settings.backends.orDefaults();
}

Session::Settings Session::settingsInSilence() const {
  return {.skipped = settings.skipped,
          .target = settings.target,
          .backends = settings.backends,
          .samples = settings.samples};
}

Session *Session::running() { return runningSession; }

void Session::beginPass(const PassInfo &info) {
  passName = info.name;
  throwingRewrite.clear();
  // The default target is only a guess. It does not overrule a plugin's pass, which the user has asked for by name.
  isHeldToTarget = settings.target || !known.isFromPlugin(info.name);
  journal = std::make_unique<Journal>(subject);
}

Error Session::run(const PassInfo &info, function_ref<Error(PassContext &)> pass) {
  allowInterruption();
  beginPass(info);
  const runtime::ReferenceScope reference(settings.backends.reference);
  const llvm::SaveAndRestore innermost(runningSession, this);
  const debug::Scope tracing(info.name);
  const uint64_t before = applied;
  std::optional<Error> error;
  auto failWith = [&](const std::exception &exception) {
    journal->rollBack();
    forgetShapes();
    rewriting = false;
    faulty = true;
    error.emplace(fail(describeFault(exception, std::exchange(throwingRewrite, ""))));
  };
  try {
    error.emplace(pass(*this));
  } catch (const std::bad_alloc &) {
    // That is no fault of the pass, and a reproducer would only need more.
    failWith(std::bad_alloc());
    faulty = false;
    llvm::consumeError(std::move(*error));
    error.emplace(outOfMemory());
  } catch (const std::exception &exception) {
    failWith(exception);
  } catch (const Interrupted &) {
    journal->rollBack();
    throw;
  } catch (...) {
    failWith(std::runtime_error("it is not a std::exception"));
  }
  if (!*error && !fault.empty())
    error.emplace(fail(fault));
  if (applied != before) {
    // The next pass gets what a fresh run on this model would see, so that a fixed point here is one there too.
    forgetShapes();
    currentBytes = sizeOf(subject);
    // What a lossy pass saves is not for later passes to spend.
    if (info.changesInterface || info.numerics == Numerics::Lossy)
      startBytes = std::min(startBytes, currentBytes);
  }
  believeNames(false);
  journal.reset();
  return std::move(*error);
}

void Session::findFaults() {
  for (const Node *node : journal->edits.erased)
    if (node->isUsed())
      journal->fault = node->describe() + " was erased while its result is used";
  if (!journal->refusal && !journal->fault.empty())
    fault = "the rewrite " + quote(rewriteName) + " is faulty: " + journal->fault;
  faulty |= !fault.empty();
}

Refusal Session::refusalOfGate() {
  const Edits &edits = journal->edits;
  SmallVector<const Node *> nodes = nodesToCheck(edits);
  const bool isOfPlugin = known.isFromPlugin(passName) || known.isFromPlugin(rewriteName);
  // A rewrite may put a value of another type in the place of one. Built-in ones are mostly spared the cost of
  // asking.
  if (isOfPlugin || settings.verifyEach)
    llvm::append_range(nodes, readersOfRetypedValues(edits, shapes()));
  if (isOfPlugin) {
    for (const Node *node : edits.created)
      if (!node->isErased() && node->domain().empty() && !node->callee() && !ops::rowOf(*node) &&
          !isOnnxOperator(node->opType()))
        warn("the rewrite " + quote(rewriteName) + " makes " + quote(node->opType()) +
             ", which is no known operator" + suggestOperator(node->opType(), *this));
  }
  // What the old values were is known only to an analysis from before the edits.
  if (keepsShapes && hadAnalysis && analysis && !edits.changedInterface)
    if (Refusal refusal = checkReplacedShapes(edits, *analysis))
      return refusal;
  if (Refusal refusal = checkBlockKernels(edits))
    return refusal;
  if (nodes.empty() && (!settings.target || edits.replaced.empty()))
    return {};
  const targets::Target *required = isHeldToTarget && !journal->waivesTarget ? &target() : nullptr;
  if (edits.changedInterface) {
    ShapeAnalysis fresh(subject);
    return checkGate(nodes, edits, fresh, required);
  }
  forgetAlteredNodes();
  return checkGate(nodes, edits, shapes(), required);
}

void Session::forgetAlteredNodes() {
  if (analysis)
    for (Node *node : journal->edits.altered)
      analysis->invalidate(*node);
}

void Session::undo() {
  // An analysis that was made in the midst of the edits would describe a model that is no more.
  if (!hadAnalysis && journal->hasEdits())
    forgetShapes();
  journal->rollBack();
  forgetAlteredNodes();
}

/// A node that is only made anew, as in another opset or type, has still been left alone for the same reasons.
void Session::handOnRemarks(const Edits &edits) {
  for (auto [from, to] : edits.replaced) {
    if (remarks.empty() || !from->producer() || !to->producer() || !journal->isNew(*to) ||
        from->producer()->opType() != to->producer()->opType())
      continue;
    for (auto at = remarks.lower_bound({from->id(), ""}); at != remarks.end() && at->first.first == from->id();
         ++at)
      if (at->first.second != rewriteName)
        remarks.try_emplace({to->id(), at->first.second}, at->second);
  }
}

void Session::commit() {
  const Edits &edits = journal->commit();
  handOnNamesAndMarks(edits);
  handOnRemarks(edits);
  manager.invalidate();
  ++applied;
  const auto count = counts.find(std::string_view(rewriteName));
  ++(count == counts.end() ? counts[std::string(rewriteName)] : count->second);
  currentBytes += edits.byteGrowth;
  if (onCommit)
    onCommit(rewriteName, edits);
  if (edits.changedInterface)
    forgetShapes();
  else if (analysis)
    analysis->update(edits);
}

bool Session::mayRewrite(StringRef name) {
  hasVetoed |= applied >= settings.rewriteLimit;
  return fault.empty() && !hasVetoed && (settings.skipped.empty() || !skips(name));
}

bool Session::rewrite(StringRef name, Node *anchor, function_ref<Outcome(Rewriter &)> body) {
  if (rewriting)
    fault = "the rewrite " + quote(name) + " was started inside another";
  if (!mayRewrite(name))
    return false;
  const ScopeExit undoIfThrown([&] {
    if (!std::exchange(rewriting, false))
      return;
    throwingRewrite = std::exchange(rewriteName, {});
    journal->rollBack();
    forgetShapes();
  });
  const debug::Scope tracing(name);
  Rewriter rewriter = startRewrite(name, anchor);
  return endRewrite(rewriter.run(body));
}

Rewriter Session::beginRewrite(StringRef name, Node *anchor) { return startRewrite(hostsRewrite = name, anchor); }

Rewriter Session::startRewrite(StringRef name, Node *anchor) {
  // Most attempts end sooner than the host could be asked.
  constexpr unsigned attemptsPerQuestion = 32;
  if (idleAttempts % attemptsPerQuestion == 0)
    allowInterruption();
  rewriteName = name;
  if (anchor && &anchor->graph().model() != &subject) {
    throwingRewrite = name;
    contracts::violate("its node belongs to another model");
  }
  rewriting = true;
  rewriteAnchor = anchor;
  // A pass that is written by hand may change a shape and then its readers, but a pattern or a rule may not.
  keepsShapes = anchor && name != passName && !(known.isFromPlugin(passName) && !known.isFromPlugin(name));
  hadAnalysis = analysis != nullptr;
  journal->begin(anchor);
  if (anchor)
    ONNXOPT_DEBUG("trying " + anchor->describe());
  return {*journal, *this, anchor};
}

bool Session::endRewrite(const Outcome &outcome) {
  const bool isAllowed = outcome.applied() && mayRewrite(rewriteName);
  if (isAllowed) {
    journal->sweep();
    findFaults();
    if (!journal->refusal && fault.empty())
      journal->refusal = refusalOfGate();
  }
  const bool stands = isAllowed && journal->hasEdits() && !journal->refusal && fault.empty();
  idleAttempts = journal->hasEdits() ? 0 : idleAttempts + 1;
  if (stands) {
    ONNXOPT_DEBUG("applied, as rewrite " + Twine(applied + 1));
    commit();
  } else {
    undo();
    lastRefusal = isAllowed ? journal->refusal : outcome.refusal();
    if (outcome.applied())
      ONNXOPT_DEBUG(lastRefusal ? "undone: " + lastRefusal.reason : "it changed nothing");
    else
      ONNXOPT_DEBUG(outcome.describe());
    if (rewriteAnchor && lastRefusal)
      addRemark(rewriteName, *rewriteAnchor, lastRefusal.reason);
    else if (outcome.applied() && journal->edits.changedInterface && lastRefusal)
      fault = lastRefusal.reason;
  }
  rewriteName = {};
  rewriting = false;
  return stands;
}

Error Session::rewriteOrFail(StringRef name, function_ref<Outcome(Rewriter &)> body) {
  lastRefusal = {};
  rewrite(name, nullptr, body);
  return lastRefusal.toError();
}

void Session::believeNames(bool believes) {
  if (std::exchange(believesNames, believes) != believes)
    forgetShapes();
}

NamedAxesAgree::NamedAxesAgree(PassContext &context) : context(context) {
  static_cast<Session &>(context).believeNames(true);
}

NamedAxesAgree::~NamedAxesAgree() { static_cast<Session &>(context).believeNames(false); }

Shapes &Session::shapes() {
  if (analysis)
    return *analysis;
  // A table that has grown so large is mostly of what does not repeat.
  constexpr size_t maxKeptFacts = 1 << 17;
  if (!factTable || factTable->size() > maxKeptFacts)
    factTable = std::make_shared<FactTable>();
  analysis = std::make_unique<ShapeAnalysis>(subject, factTable, ShapeAnalysis::Assumption(), believesNames);
  return *analysis;
}

void Session::forgetShapes() {
  manager.invalidate();
  analysis.reset();
}

AnalysisManager &Session::analyses() {
  const auto state = journal ? journal->state() : decltype(analysedState)();
  if (std::exchange(analysedState, state) != state)
    manager.invalidate();
  return manager;
}

const targets::Target &Session::target() const {
  return settings.target ? *settings.target : targets::defaultTarget();
}

Error Session::leaveToRuntime(Error objection) {
  if (!settings.triesInRuntime)
    return objection;
  report(inContext(std::move(objection), "", passName + ": "),
         [&](const Diagnostic &each) { objections.push_back(each); });
  return Error::success();
}

Error Session::redefine(function_ref<Expected<passes::Parts>()> change) {
  if (beforeRedefinition)
    beforeRedefinition(subject);
  Expected<passes::Parts> parts = change();
  if (!parts || hasVetoed || !fault.empty())
    return parts.takeError();
  restartOrigins(subject);
  startBytes = currentBytes = sizeOf(subject);
  if (afterRedefinition)
    afterRedefinition(subject, *parts);
  return Error::success();
}

Error Session::runOn(Model &other, function_ref<Error(PassContext &)> body) {
  Session session(other, known, settingsInSilence());
  const std::string name = passName.str();
  return session.run({name.c_str(), ""}, body);
}

void Session::progress(const Twine &activity, double share) {
  allowInterruption();
  if (onProgress)
    onProgress((passName + ": " + activity).str(), share);
}

void Session::record(const compression::Summary &summary) {
  if (onCompression)
    onCompression(summary);
}

void Session::record(const tuning::Summary &summary) {
  if (onTuning)
    onTuning(summary);
}

int64_t Session::bytesSaved() { return startBytes - currentBytes; }

int64_t Session::roomToGrow() {
  // A little less than the promised tenth and 1 KiB, since sizes are estimates.
  constexpr int64_t share = 12, fixedRoom = 896;
  return bytesSaved() + startBytes / share + fixedRoom;
}

void Session::say(Severity severity, const Twine &message) {
  const std::string text = message.str();
  if (settings.diagnose && said.insert(text).second)
    settings.diagnose({severity, "", text});
}

void Session::addRemark(StringRef name, const Node &node, const Twine &reason) {
  if (settings.remarks && node.result())
    remarks[{node.result()->id(), name.str()}] = reason.str();
}

void Session::flushRemarks() {
  if (remarks.empty())
    return;
  struct Group {
    std::string rewrite, reason;
    std::vector<const Node *> nodes = {};
  };
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  subject.settleNames();
  subject.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      const unsigned id = node.result() ? node.result()->id() : UINT32_MAX;
      for (auto at = remarks.lower_bound({id, ""}); at != remarks.end() && at->first.first == id; ++at) {
        const auto [position, isNew] =
            positions.try_emplace({at->first.second, withoutNames(at->second)}, groups.size());
        if (isNew)
          groups.push_back({at->first.second, at->second});
        groups[position->second].nodes.push_back(&node);
      }
    }
  });
  for (const Group &group : groups)
    say(Severity::Remark, group.rewrite + ": " + describeFirstFew(group.nodes) + ": " + group.reason);
  remarks.clear();
}

} // namespace onnxopt
