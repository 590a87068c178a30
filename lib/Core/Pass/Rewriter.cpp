#include "Analysis/ShapeAnalysis.h"
#include "IR/Journal.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Pass/Pass.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>

namespace onnxopt {

std::string Outcome::describe() const {
  if (commits)
    return "applied";
  if (why)
    return "declined: " + why.reason;
  if (place.line() == 0)
    return "no match";
  return ("no match, at " + llvm::sys::path::filename(place.file_name()) + ":" + Twine(place.line())).str();
}

Shapes &Rewriter::shapes() const { return within.shapes(); }

AnalysisManager &Rewriter::analyses() const { return within.analyses(); }

const targets::Target &Rewriter::target() const { return within.target(); }

void Rewriter::waiveTarget() { journal.waivesTarget = true; }

SmallVector<Value *> Rewriter::replacements() const {
  return llvm::to_vector_of<Value *>(llvm::make_second_range(journal.edits.replaced));
}

ArrayRef<Node *> Rewriter::createdNodes() const { return journal.edits.created; }

Outcome Rewriter::run(function_ref<Outcome(Rewriter &)> body) {
  try {
    return body(*this);
  } catch (Declined &declined) {
    return decline(std::move(declined.refusal));
  }
}

Outcome Rewriter::attempt(Node &node, function_ref<Outcome(Rewriter &)> body) {
  auto &analysis = static_cast<ShapeAnalysis &>(shapes());
  const auto position = std::pair(journal.graph, journal.before);
  Journal::Savepoint savepoint = journal.save();
  Rewriter inner(journal, within, &node);
  inner.insertBefore(node);
  Outcome outcome = inner.run(body);
  if (outcome.applied() && journal.refusal && !savepoint.refusal)
    outcome = decline(journal.refusal);
  Edits own;
  llvm::append_range(own.altered, ArrayRef(journal.edits.altered).drop_front(savepoint.altered));
  if (outcome.applied()) {
    llvm::append_range(own.replaced, ArrayRef(journal.edits.replaced).drop_front(savepoint.replaced));
    journal.sweep();
    journal.release(savepoint);
  } else {
    journal.rollBackTo(std::move(savepoint));
  }
  // What follows in this rewrite must know as much of the new values as of those that they replace.
  analysis.update(own);
  std::tie(journal.graph, journal.before) = position;
  return outcome;
}

Outcome Rewriter::replaceWith(ArrayRef<Value *> results) {
  ONNXOPT_REQUIRE(anchor, "replaceWith was called in a rewrite that has no node to replace; call replace and done");
  ONNXOPT_REQUIRE(!anchor->isErased(), "replaceWith was called after " + anchor->describe() + " was erased");
  // Putting one Identity in the place of another would never end.
  if (isOp(*anchor, "Identity") && results.size() == 1 && results[0] == anchor->operand(0) &&
      needsIdentity(*anchor->result(), *results[0]))
    return decline("an output needs it for its name");
  replace(*anchor, results);
  return done();
}

Outcome Rewriter::replaceIfSmaller(ArrayRef<Value *> results) {
  Outcome outcome = replaceWith(results);
  return outcome.applied() ? doneIfSmaller() : outcome;
}

Outcome Rewriter::doneIfSmaller(int64_t foldable) {
  return nodeGrowth() < foldable ? done() : decline("that would leave no fewer nodes");
}

} // namespace onnxopt
