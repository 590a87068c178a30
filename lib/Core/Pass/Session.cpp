#include "Pass/Session.h"

#include "Ops/Schema.h"

#include <llvm/Support/SaveAndRestore.h>

namespace onnxopt {
namespace {

int64_t bytesOf(const Model &model) { return static_cast<int64_t>(encodedSize(model)); }

} // namespace

Session::Session(Model &model, const Registry &registry, Settings settings)
    : subject(model), known(registry), settings(std::move(settings)), startBytes(bytesOf(model)),
      currentBytes(startBytes) {}

Error Session::run(Pass &pass, const PassInfo &info) {
  passName = info.name;
  journal = std::make_unique<Journal>(subject);
  const uint64_t before = applied;
  std::optional<Error> error;
  try {
    error.emplace(pass.runOnModel(*this));
  } catch (const std::exception &exception) {
    journal->rollBack();
    faulty = true;
    error.emplace(fail(Twine("an exception was thrown: ") + exception.what()));
  }
  if (!*error && !fault.empty())
    error.emplace(fail(fault));
  if (applied != before) {
    // The next pass gets what a fresh run on this model would see, so that a fixed point here is one there too.
    analysis.reset();
    currentBytes = bytesOf(subject);
    if (info.changesInterface)
      startBytes = std::min(startBytes, currentBytes);
  }
  journal.reset();
  return inContext(std::move(*error), "", passName + ": ");
}

void Session::findFaults() {
  for (const Node *node : journal->edits.erased)
    if (node->isUsed())
      journal->fault = node->describe() + " was erased while its result is used";
}

bool Session::rewrite(StringRef name, Node *anchor, function_ref<Outcome(Rewriter &)> body) {
  if (rewriting)
    fault = "the rewrite " + quote(name) + " was started inside another";
  if (!fault.empty() || applied >= settings.rewriteLimit || (!settings.skipped.empty() && skips(name)))
    return false;
  const llvm::SaveAndRestore inRewrite(rewriting, true);
  const bool hadAnalysis = analysis != nullptr;
  journal->begin(anchor);
  Rewriter rewriter(*journal, *this, anchor);
  const Outcome outcome = body(rewriter);
  if (outcome.applied()) {
    journal->sweep();
    findFaults();
    if (journal->refusal.empty() && !journal->fault.empty())
      fault = "the rewrite " + quote(name) + " is faulty: " + journal->fault;
    faulty |= !fault.empty();
  }
  if (!outcome.applied() || !journal->hasEdits() || !journal->refusal.empty() || !fault.empty()) {
    // An analysis that was made in the midst of the edits would describe a model that is no more.
    if (!hadAnalysis && journal->hasEdits())
      analysis.reset();
    journal->rollBack();
    const std::string &reason = outcome.applied() ? journal->refusal : outcome.reason();
    lastRefusal = reason;
    if (anchor && !reason.empty())
      addRemark(name, *anchor, reason);
    else if (outcome.applied() && journal->edits.changedInterface && !reason.empty())
      fault = reason;
    return false;
  }
  const Edits &edits = journal->commit();
  ++applied;
  auto count = counts.find(std::string_view(name));
  ++(count != counts.end() ? count->second : counts[name.str()]);
  currentBytes += edits.byteGrowth;
  if (onCommit)
    onCommit(name, edits);
  if (edits.changedInterface)
    analysis.reset();
  else if (analysis)
    analysis->update(edits);
  return true;
}

Error Session::rewriteOrFail(StringRef name, function_ref<Outcome(Rewriter &)> body) {
  lastRefusal.clear();
  rewrite(name, nullptr, body);
  return lastRefusal.empty() ? Error::success() : fail(lastRefusal);
}

Shapes &Session::shapes() {
  if (!analysis)
    analysis =
        std::make_unique<ShapeAnalysis>(subject, [this](const Node &node) { return known.findOperator(node); });
  return *analysis;
}

bool Session::isPure(const Node &node) const {
  return onnxopt::isPure(node, [&](const Node &custom) {
    const CustomOperator *facts = known.findOperator(custom);
    return facts && facts->isPure &&
           !isNewerThanKnown({custom.domain().str(), custom.graph().opset(custom.domain())});
  });
}

int64_t Session::bytesSaved() { return startBytes - currentBytes; }

int64_t Session::roomToGrow() {
  // A little less than is promised, since sizes are estimates.
  return bytesSaved() + startBytes / 12 + 896;
}

void Session::say(Severity severity, const Twine &message) {
  const std::string text = message.str();
  if (settings.diagnose && said.insert(text).second)
    settings.diagnose({severity, "", text});
}

void Session::addRemark(StringRef rewriteName, const Node &node, const Twine &reason) {
  if (settings.remarks && node.result())
    remarks[{node.result()->id(), rewriteName.str()}] = reason.str();
}

void Session::flushRemarks() {
  if (remarks.empty())
    return;
  subject.settleNames();
  subject.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      const unsigned id = node.result() ? node.result()->id() : UINT32_MAX;
      for (auto at = remarks.lower_bound({id, ""}); at != remarks.end() && at->first.first == id; ++at)
        say(Severity::Remark, at->first.second + ": " + node.describe() + ": " + at->second);
    }
  });
  remarks.clear();
}

} // namespace onnxopt
