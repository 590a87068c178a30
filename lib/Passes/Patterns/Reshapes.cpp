// Reshape, Flatten, Squeeze and Unsqueeze.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;

namespace {

constexpr size_t maxElementwiseRun = 8, maxOperandsSearched = 4;

// Reshape(x, computed) -> Reshape(x, constant): 0 stands for a dim that x has in that place, and -1 for one other.
Outcome constantReshapeTarget(Node &reshape, Rewriter &rewriter) {
  const Type &result = rewriter.typeOf(reshape.result());
  if (constantOf(reshape.operand(1)) || !result.hasRank())
    return rewriter.noMatch();
  Value *value = buildReshape(rewriter, reshape.operand(0), result.shape());
  return value ? rewriter.replaceWith(value) : rewriter.decline("no constant target holds for every size");
}

// Any two of these in a row are one Reshape of the first one's operand.
Outcome mergeReshapes(Node &outer, Rewriter &rewriter) {
  const Node *inner = producerOf(outer.operand(0));
  const Type &result = rewriter.typeOf(outer.result());
  if (!inner || !ops::is(*inner, ops::Kind::Reshaping) || !result.hasRank())
    return rewriter.noMatch();
  Value *value = buildReshape(rewriter, inner->operand(0), result.shape(), &outer);
  return value ? rewriter.replaceWith(value) : rewriter.decline("the target depends on the shape in between");
}

/// A matrix product, and what is added to it by the node itself or by an Add after it.
struct BiasedProduct {
  ops::LinearLayer layer;
  Value *addend;
};

std::optional<BiasedProduct> productThatGives(Value *value, Rewriter &rewriter) {
  if (const Node *add = producerOf(value, "Add")) {
    const int side = rewriter.rankOf(add->operand(1)) <= 1 ? 0 : 1;
    const auto layer = producerOf<ops::LinearLayer>(add->operand(side));
    return layer && !layer->takesBias ? std::optional(BiasedProduct{*layer, add->operand(1 - side)}) : std::nullopt;
  }
  const auto layer = producerOf<ops::LinearLayer>(value);
  return layer && !layer->isConvolution ? std::optional(BiasedProduct{*layer, layer->bias()}) : std::nullopt;
}

// Reshape(MatMul(Reshape(x), w)) -> MatMul(x, w), where the Reshapes only join and part the axes in front of the
// last. A Gemm becomes MatMul and Add.
Outcome unwrapMatMul(Node &outer, Rewriter &rewriter) {
  const Type result = rewriter.typeOf(outer.result());
  const auto found = productThatGives(outer.operand(0), rewriter);
  if (!found)
    return rewriter.noMatch();
  const auto &[layer, addend] = *found;
  const Node *product = layer.node;
  const Node *inner = producerOf(product->operand(0));
  if (!inner || !ops::is(*inner, ops::Kind::Reshaping) || rewriter.rankOf(product->operand(1)) != 2)
    return rewriter.noMatch();
  const Type source = rewriter.typeOf(inner->operand(0));
  const Dim contracted = rewriter.typeOf(inner->result()).dim(-1);
  Value *value = inner->operand(0);
  const bool keepsAxis = source.rank() >= 2 && provablyEqual(source.dim(-1), contracted);
  // Otherwise the first Reshape stays, which is still a gain if it frees the second of a computed target.
  const bool movesReshape = !keepsAxis && result.rank() >= 2 && outer.opType() == "Reshape" &&
                            !constantOf(outer.operand(1)) &&
                            provablyEqual(result.dim(-1), rewriter.typeOf(product->result()).dim(-1));
  if (movesReshape) {
    Shape shape(result.shape());
    shape.back() = contracted;
    value = buildReshape(rewriter, value, shape);
  }
  if (!value || !result.hasRank() || (!keepsAxis && !movesReshape))
    return rewriter.decline("the first Reshape changes the contracted axis");

  if (addend && rewriter.rankOf(addend) != 0 && rewriter.rankOf(addend) != 1)
    return rewriter.decline("the bias depends on the rows");
  if (addend && !broadcastsInto(rewriter.typeOf(addend).shape(), rewriter.typeOf(product->result()).shape()))
    return rewriter.decline("the bias may widen the product");
  Value *weight = product->operand(1);
  const bool isTransposed = layer.weightOutputAxis == 0;
  if (layer.transposesData || layer.productFactor != 1 || layer.biasFactor != 1 ||
      (isTransposed && (!constantOf(weight) || !weight->hasOneUse())))
    return rewriter.decline("the Gemm scales or transposes");
  if (isTransposed)
    weight = ops::Transpose::build(rewriter, weight, {1, 0});
  value = rewriter.create("MatMul", {value, weight});
  if (addend)
    value = rewriter.create("Add", {value, addend});
  value = buildReshape(rewriter, value, result.shape(), &outer);
  if (!value)
    return rewriter.decline("the target depends on the shape in between");
  rewriter.replace(outer, value);
  return rewriter.doneIfSmaller((isTransposed ? 1 : 0) + (movesReshape ? 1 : 0));
}

// Reshape(f(Reshape(x), c)) -> f(Reshape(x), c) with one Reshape or none, for a run of elementwise nodes whose
// other operands are single numbers.
Outcome unwrapElementwise(Node &outer, Rewriter &rewriter) {
  SmallVector<std::pair<const Node *, size_t>> run;
  const Node *node = ops::knownProducerOf(outer.operand(0));
  while (node && run.size() < maxElementwiseRun && ops::isElementwise(*node) && node->result()->hasOneUse()) {
    auto isData = [&](Value *operand) { return operand && rewriter.rankOf(operand) != 0; };
    if (llvm::count_if(node->operands(), isData) != 1 ||
        (ops::kindOf(*node) != ops::Kind::Broadcasting && !isData(node->operand(0))))
      return rewriter.noMatch();
    run.emplace_back(node, llvm::find_if(node->operands(), isData) - node->operands().begin());
    node = ops::knownProducerOf(node->operand(run.back().second));
  }
  const Type &result = rewriter.typeOf(outer.result());
  if (run.empty() || !node || !ops::is(*node, ops::Kind::Reshaping) || !result.hasRank())
    return rewriter.noMatch();
  Value *value = buildReshape(rewriter, node->operand(0), result.shape(), &outer);
  if (!value)
    return rewriter.decline("the target depends on the shape in between");
  for (auto [step, index] : llvm::reverse(run)) {
    SmallVector<Value *> operands(step->operands());
    operands[index] = value;
    value = rewriter.recreate(*step, operands).result();
  }
  return rewriter.replaceIfSmaller(value);
}

// Reshape(f(Reshape(a), Reshape(b))) -> f(a, b), with one Reshape or none, for an elementwise f or a batched
// MatMul. Both operands must have been reshaped alike, so that the same elements still meet.
Outcome unwrapPair(Node &outer, Rewriter &rewriter) {
  const Node *node = producerOf(outer.operand(0));
  const bool isMatMul = node && node->opType() == "MatMul";
  if (!node || node->operands().size() != 2 || (!isMatMul && !ops::is(*node, ops::Kind::Broadcasting)))
    return rewriter.noMatch();
  const int64_t matrixRank = isMatMul ? 2 : 0;
  SmallVector<Value *, 2> sources;
  SmallVector<ArrayRef<Dim>, 2> before, after;
  for (Value *operand : node->operands()) {
    const Node *inner = producerOf(operand);
    if (!inner || !ops::is(*inner, ops::Kind::Reshaping))
      return rewriter.noMatch();
    const Type &source = rewriter.typeOf(inner->operand(0)), &wrapped = rewriter.typeOf(operand);
    if (std::min(source.rank(), wrapped.rank()) < matrixRank ||
        !provablyEqual(source.shape().take_back(matrixRank), wrapped.shape().take_back(matrixRank)))
      return rewriter.decline("a Reshape changes the matrices, or a rank is unknown");
    sources.push_back(inner->operand(0));
    before.push_back(source.shape().drop_back(matrixRank));
    after.push_back(wrapped.shape().drop_back(matrixRank));
  }
  const Type &result = rewriter.typeOf(outer.result());
  if (!provablyEqual(before[0], before[1]) || !provablyEqual(after[0], after[1]) || !result.hasRank())
    return rewriter.decline("the operands are not reshaped alike");
  Value *value = buildReshape(rewriter, rewriter.recreate(*node, sources).result(), result.shape(), &outer);
  return value ? rewriter.replaceIfSmaller(value) : rewriter.decline("the target depends on the shape in between");
}

// f(Unsqueeze(x), y) -> f(x, y), where only leading axes are added that broadcasting with y adds anyway.
Outcome dropLeadingAxes(Node &node, Rewriter &rewriter) {
  for (auto [index, operand] : llvm::enumerate(node.operands().take_front(maxOperandsSearched))) {
    const Node *reshape = producerOf(operand);
    if (!reshape || !ops::is(*reshape, ops::Kind::Reshaping) || !operand->hasOneUse())
      continue;
    const Type &narrow = rewriter.typeOf(reshape->operand(0)), &wide = rewriter.typeOf(operand);
    if (!narrow.hasRank() || narrow.rank() >= wide.rank() ||
        !product(wide.shape().drop_back(narrow.rank())).is(1) ||
        !provablyEqual(narrow.shape(), wide.shape().take_back(narrow.rank())))
      continue;
    SmallVector<Value *> operands(node.operands());
    operands[index] = reshape->operand(0);
    if (llvm::none_of(operands, [&](Value *other) { return rewriter.rankOf(other) >= wide.rank(); }))
      return rewriter.decline("no other operand has that rank");
    return rewriter.replaceWith(rewriter.recreate(node, operands));
  }
  return rewriter.noMatch();
}

} // namespace

Patterns reshapePatterns() {
  return {
      {"merge-reshapes",
       "Merge two of Reshape, Flatten, Squeeze and Unsqueeze",
       {ops::Kind::Reshaping},
       mergeReshapes},
      {"constant-reshape-target", "Give a Reshape a constant target under dynamic dims", "Reshape",
       constantReshapeTarget},
      {"unwrap-matmul",
       "Remove Reshapes that only flatten the rows of a MatMul or Gemm",
       {ops::Kind::Reshaping},
       unlessRoundingMatters(unwrapMatMul)},
      {"unwrap-elementwise", "Merge Reshapes across elementwise nodes", {ops::Kind::Reshaping}, unwrapElementwise},
      {"unwrap-pair",
       "Remove Reshapes around both operands of an elementwise node or MatMul",
       {ops::Kind::Reshaping},
       unwrapPair},
      {"drop-leading-axes",
       "Remove an Unsqueeze whose work a broadcast does",
       {ops::Kind::Broadcasting},
       dropLeadingAxes},
  };
}

} // namespace onnxopt
