#include "IR/Journal.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Pass/Pass.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {

Shapes &Rewriter::shapes() const { return within.shapes(); }

const targets::Target &Rewriter::target() const { return within.target(); }

void Rewriter::waiveTarget() { journal.waivesTarget = true; }

SmallVector<Value *> Rewriter::replacements() const {
  return llvm::to_vector_of<Value *>(llvm::make_second_range(journal.edits.replaced));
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
