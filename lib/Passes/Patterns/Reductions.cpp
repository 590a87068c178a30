// The Reduce operators.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

/// A sum that is added up term by term has an error that grows with their number. Up to these counts it stays
/// within rounding: for a mean, and for a sum of squares, whose error a variance magnifies.
constexpr int64_t maxTermsOfMergedSum = 4096, maxTermsOfNorm = 64;

bool isShortSum(const Type &data, ArrayRef<int64_t> axes, int64_t maxTerms, Rewriter &rewriter) {
  const auto lengths = llvm::map_to_vector(axes, [&](int64_t axis) { return data.dim(axis); });
  return product(lengths).upperBound() <= maxTerms || !rewriter.target().has(targets::Quirk::NaiveSums);
}

Outcome dropUnitReduction(const ops::Reduce &reduce, Rewriter &rewriter) {
  const Type &type = rewriter.typeOf(reduce.data());
  const auto axes = reduce.axes(type.rank());
  if (!axes || !llvm::all_of(*axes, [&](int64_t axis) { return type.dim(axis).is(1); }))
    return rewriter.noMatch();
  if (!ops::has(*reduce.node, ops::Property::Composes))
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

Outcome mergeReductions(Node &node, Rewriter &rewriter) {
  const auto view = ops::Reduce::match(node);
  if (!view)
    return rewriter.noMatch();
  const ops::Reduce &outer = *view;
  const auto inner = producerOf<ops::Reduce>(outer.data());
  if (!inner || inner->node->opType() != outer.node->opType())
    return rewriter.noMatch();
  const Type &source = rewriter.typeOf(inner->data());
  const StringRef op = outer.node->opType();
  if (!ops::has(*outer.node, ops::Property::Composes) || (op == "ReduceMean" && !isReal(source.elementType())))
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
  const bool addsReals = ops::has(*outer.node, ops::Property::Homogeneous) && isReal(source.elementType());
  if (addsReals && !isShortSum(source, *axes, maxTermsOfMergedSum, rewriter))
    return rewriter.decline("a long sum would lose precision");
  return rewriter.replaceIfSmaller(ops::Reduce::build(rewriter, op, inner->data(), *axes, outer.keepDims));
}

// ReduceSum(x * x) -> ReduceSumSquare(x), ReduceSum(Abs(x)) -> ReduceL1(x), Sqrt(ReduceSumSquare(x)) ->
// ReduceL2(x).
Outcome fuseNorm(Node &node, Rewriter &rewriter) {
  const bool isSqrt = node.opType() == "Sqrt";
  const auto reduce = isSqrt ? producerOf<ops::Reduce>(node.operand(0)) : ops::Reduce::match(node);
  if (!reduce || reduce->writtenAxes.empty() || (isSqrt && reduce->node->opType() != "ReduceSumSquare"))
    return rewriter.noMatch();
  StringRef op = "ReduceL2";
  Value *data = reduce->data();
  if (!isSqrt && matches(reduce->data(), m_Op("Abs", m_Value(data)))) {
    op = "ReduceL1";
  } else if (!isSqrt) {
    op = "ReduceSumSquare";
    data = squaredValue(reduce->data(), rewriter);
  }
  if (!data)
    return rewriter.noMatch();
  // An integer or a 16-bit square may overflow where the fused operator's does not.
  if (rewriter.elementTypeOf(data) != ElementType::Float)
    return rewriter.decline("the fused operator is used only for float");
  if (!isSqrt && !isShortSum(rewriter.typeOf(data), reduce->writtenAxes, maxTermsOfNorm, rewriter))
    return rewriter.decline("a long sum would lose precision");
  return rewriter.replaceIfSmaller(ops::Reduce::build(rewriter, op, data, reduce->writtenAxes, reduce->keepDims));
}

} // namespace

Patterns reductionPatterns() {
  return {
      {"drop-unit-reduction",
       "Remove a reduction over axes of length 1",
       {ops::Kind::Reduction},
       dropUnitReduction},
      {"fold-keepdims",
       "Fold a Squeeze or Unsqueeze into the reduction before it",
       {ops::Kind::Reshaping},
       foldKeepDims},
      {"merge-reductions",
       "Merge two reductions of one kind",
       {ops::Kind::Reduction},
       unlessRoundingMatters(mergeReductions)},
      {"fuse-norm", "Recognise ReduceSumSquare, ReduceL1 and ReduceL2", "ReduceSum Sqrt",
       unlessRoundingMatters(fuseNorm)},
  };
}

} // namespace onnxopt
