// The Reduce operators.
#include "Patterns/Families.h"

namespace onnxopt {
namespace {

/// Whether reducing one element gives that element, and reducing in two steps is reducing once.
bool isPlain(const Node &node) {
  return llvm::is_contained({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"}, node.opType());
}

Outcome dropUnitReduction(const ops::Reduce &reduce, Rewriter &rewriter) {
  const Type &type = rewriter.typeOf(reduce.data());
  const auto axes = reduce.axes(type.rank());
  if (!axes || !llvm::all_of(*axes, [&](int64_t axis) { return type.dim(axis).is(1); }))
    return rewriter.noMatch();
  if (!isPlain(*reduce.node))
    return rewriter.decline("it changes even a single element");
  const bool keepsShape = reduce.keepDims || axes->empty();
  return rewriter.replaceWith(keepsShape ? reduce.data() : ops::Squeeze::build(rewriter, reduce.data(), *axes));
}

// A reshape that puts the reduced axes back, or takes them away, becomes keepdims.
Outcome foldKeepDims(Node &reshape, Rewriter &rewriter) {
  const auto reduce = producerOf<ops::Reduce>(reshape.operand(0));
  const auto axes = reduce ? reduce->axes(rewriter.rankOf(reduce->data())) : std::nullopt;
  if (!axes || !rewriter.typeOf(reshape.result()).hasRank())
    return rewriter.noMatch();
  Value *toggled =
      rewriter
          .recreate(*reduce->node, reduce->node->operands(), Attribute::ofInt("keepdims", reduce->keepDims ? 0 : 1))
          .result();
  if (!sameShape(rewriter.typeOf(toggled), rewriter.typeOf(reshape.result())))
    return rewriter.decline("it changes other axes than the reduced ones");
  return rewriter.replaceIfSmaller(toggled);
}

Outcome mergeReductions(const ops::Reduce &outer, Rewriter &rewriter) {
  const auto inner = producerOf<ops::Reduce>(outer.data());
  if (!inner || inner->node->opType() != outer.node->opType())
    return rewriter.noMatch();
  const Type &source = rewriter.typeOf(inner->data());
  const StringRef op = outer.node->opType();
  if (!isPlain(*outer.node) || (op == "ReduceMean" && !isReal(source.elementType())))
    return rewriter.decline("two steps do not give what one does");
  auto axes = inner->axes(source.rank());
  const auto more = outer.axes(rewriter.rankOf(outer.data()));
  if (!axes || !more || inner->keepDims != outer.keepDims)
    return rewriter.decline("the rank is unknown, or only one keeps its axes");
  Integers left = allAxes(source.rank());
  if (!inner->keepDims)
    llvm::erase_if(left, [&](int64_t axis) { return llvm::is_contained(*axes, axis); });
  for (int64_t axis : permuted(left, *more))
    if (!llvm::is_contained(*axes, axis))
      axes->push_back(axis);
  llvm::sort(*axes);
  return rewriter.replaceIfSmaller(ops::Reduce::build(rewriter, op, inner->data(), *axes, outer.keepDims));
}

// ReduceSum(x * x) -> ReduceSumSquare(x), ReduceSum(Abs(x)) -> ReduceL1(x), Sqrt(ReduceSumSquare(x)) ->
// ReduceL2(x).
Outcome fuseNorm(Node &node, Rewriter &rewriter) {
  const bool isSqrt = node.opType() == "Sqrt";
  Node *inner = producerOf(node.operand(0));
  const auto reduce = inner ? ops::Reduce::match(isSqrt ? *inner : node) : std::nullopt;
  if (!reduce || reduce->writtenAxes.empty())
    return rewriter.noMatch();
  Value *data = isSqrt || inner->opType() == "Abs" ? inner->operand(0) : squaredValue(inner->result(), rewriter);
  if (!data || (isSqrt && inner->opType() != "ReduceSumSquare"))
    return rewriter.noMatch();
  if (rewriter.elementTypeOf(data) != ElementType::Float)
    return rewriter.decline("runtimes may have the fused operator only for float");
  // Runtimes add these up one by one, with an error that grows with the count, and a variance magnifies it.
  const Type &type = rewriter.typeOf(data);
  const auto lengths = llvm::map_to_vector(reduce->writtenAxes, [&](int64_t axis) { return type.dim(axis); });
  if (!isSqrt && product(lengths).upperBound() > 64)
    return rewriter.decline("a long sum would lose precision");
  const StringRef op = isSqrt ? "ReduceL2" : inner->opType() == "Abs" ? "ReduceL1" : "ReduceSumSquare";
  return rewriter.replaceIfSmaller(ops::Reduce::build(rewriter, op, data, reduce->writtenAxes, reduce->keepDims));
}

} // namespace

Patterns reductionPatterns() {
  return {
      {"drop-unit-reduction", "Remove a reduction over axes of length 1", {Trait::Reduction}, dropUnitReduction},
      {"fold-keepdims",
       "Fold a Squeeze or Unsqueeze into the reduction before it",
       {Trait::Reshaping},
       foldKeepDims},
      {"merge-reductions", "Merge two reductions of one kind", {Trait::Reduction}, mergeReductions},
      {"fuse-norm", "Recognise ReduceSumSquare, ReduceL1 and ReduceL2", "ReduceSum Sqrt", fuseNorm},
  };
}

} // namespace onnxopt
