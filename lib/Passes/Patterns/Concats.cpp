// Concat and Split.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace matchers;

namespace {

/// Beyond this, splicing the operands again and again would take quadratic time.
constexpr size_t maxSplicedOperands = 256;

bool sameAxis(const Node &a, const Node &b, Rewriter &rewriter) {
  const auto axis = axisOf(a, 0, rewriter);
  return a.intAttribute("axis", 0) == b.intAttribute("axis", 0) || (axis && axis == axisOf(b, 0, rewriter));
}

Outcome dropEmptyOperands(Node &concat, Rewriter &rewriter) {
  SmallVector<Value *> operands(concat.operands());
  llvm::erase_if(
      operands, [&](Value *operand) { return rewriter.typeOf(operand).dim(concat.intAttribute("axis", 0)).is(0); });
  if (operands.empty())
    operands.push_back(concat.operand(0));
  if (operands.size() == concat.operands().size())
    return rewriter.noMatch();
  return rewriter.replaceWith(rewriter.recreate(concat, operands));
}

// Concat(a, Concat(b, c)) -> Concat(a, b, c) along one axis, if nothing else reads the inner one.
Outcome flattenConcats(Node &concat, Rewriter &rewriter) {
  SmallVector<Value *> operands;
  bool changed = false;
  for (Value *operand : concat.operands()) {
    const Node *inner = producerOf(operand, "Concat");
    const bool splices = inner && operand->hasOneUse() && inner->operands().size() < maxSplicedOperands &&
                         sameAxis(concat, *inner, rewriter);
    llvm::append_range(operands, splices ? inner->operands() : ArrayRef(operand));
    changed |= splices;
  }
  return changed ? rewriter.replaceWith(rewriter.recreate(concat, operands)) : rewriter.noMatch();
}

// All results of a Split, in order among the operands of a Concat, are the Split's operand.
Outcome concatOfSplit(Node &concat, Rewriter &rewriter) {
  for (auto [index, operand] : llvm::enumerate(concat.operands())) {
    const Node *split = producerOf(operand, "Split");
    if (!split || concat.operands().drop_front(index).take_front(split->results().size()) != split->results() ||
        !sameAxis(concat, *split, rewriter))
      continue;
    SmallVector<Value *> operands(concat.operands().take_front(index));
    operands.push_back(split->operand(0));
    llvm::append_range(operands, concat.operands().drop_front(index + split->results().size()));
    return rewriter.replaceWith(rewriter.recreate(concat, operands));
  }
  return rewriter.noMatch();
}

// A Split that parts a Concat at its seams gives the Concat's operands.
Outcome splitOfConcat(Node &split, Rewriter &rewriter) {
  const Node *concat = producerOf(split.operand(0), "Concat");
  auto haveSameShape = [&](Value *a, Value *b) { return sameShape(rewriter.typeOf(a), rewriter.typeOf(b)); };
  if (!concat || !sameAxis(split, *concat, rewriter) ||
      !llvm::equal(split.results(), concat->operands(), haveSameShape))
    return rewriter.noMatch();
  return rewriter.replaceIfSmaller(SmallVector<Value *>(concat->operands()));
}

} // namespace

Patterns concatPatterns() {
  return {
      {"drop-empty-operands", "Remove the empty operands of a Concat", "Concat", dropEmptyOperands},
      {"flatten-concats", "Merge nested Concats", "Concat", flattenConcats},
      {"concat-of-split", "Remove a Split whose results are joined again", "Concat", concatOfSplit},
      {"split-of-concat", "Remove a Split that undoes a Concat", "Split", splitOfConcat},
  };
}

} // namespace onnxopt
