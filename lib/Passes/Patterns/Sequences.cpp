// Sequences and optionals whose contents are known become plain tensors.
#include "Patterns/Families.h"

namespace onnxopt {

namespace {

// SplitToSequence -> SequenceConstruct(Split), once the pieces are known, for the patterns below to take apart.
Outcome resolveSplitToSequence(Node &node, Rewriter &rewriter) {
  auto takesApart = [](const Use &use) {
    const Node *user = use.user();
    if (!user || user->isKept())
      return false;
    if (isOp(*user, "SequenceAt"))
      return matchers::scalarOf(user->operand(1)).has_value();
    return isOp(*user, "SequenceLength") || isOp(*user, "ConcatFromSequence");
  };
  const bool isTakenApart = llvm::all_of(node.result()->uses(), takesApart);
  const Outcome outcome = constructSplitSequence(node, rewriter);
  return outcome.applied() && !isTakenApart ? rewriter.decline("the sequence is needed as such") : outcome;
}

Outcome resolveSequence(Node &node, Rewriter &rewriter) {
  const Outcome outcome = resolveKnownSequence(node, rewriter);
  return outcome.applied() && rewriter.nodeGrowth() > 1 ? rewriter.decline("that would leave more nodes") : outcome;
}

} // namespace

Patterns sequencePatterns() {
  return {
      {"resolve-split-to-sequence", "Replace SplitToSequence by Split once the pieces are known", "SplitToSequence",
       resolveSplitToSequence},
      {"resolve-sequence", "Resolve operators on a sequence whose elements are known",
       "SequenceAt SequenceLength SequenceInsert SequenceErase ConcatFromSequence", resolveSequence},
      {"resolve-optional", "Resolve operators on an optional whose presence is known",
       "OptionalHasElement OptionalGetElement", resolveOptional},
  };
}

} // namespace onnxopt
