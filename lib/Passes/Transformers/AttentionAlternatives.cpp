// The forms of attention that `tune` times: fused, spelt out, and in pieces whose scores stay in the processor's
// caches.
#include "Transformers/AttentionForms.h"

namespace onnxopt {

using namespace builders;

namespace {

/// One of `count` stretches of the queries' axis, whatever its length is.
Term stretchOf(const Term &x, int64_t index, int64_t count) {
  if (count == 1)
    return x;
  Rewriter &rewriter = x.rewriter();
  auto bound = [&](int64_t part) { return (x.length(2) * part).asVector(rewriter) / static_cast<double>(count); };
  return op("Slice", {x, bound(index), bound(index + 1), Length(2).asVector(rewriter)});
}

FusedAttention inPieces(int64_t numStretches, const AttentionBlock &block, Rewriter &rewriter) {
  require(block.query.perm.size() == 4 && !block.isCausal && !block.pastKey && !block.zeroesEmptyRows);
  const int64_t numHeads = numHeadsOf(block.query), numShared = numHeadsOf(block.key);
  require(numShared > 0 && numHeads % numShared == 0 && numHeads > 1);
  auto termOf = [&](const Heads &heads) { return Term(rewriter, heads.build(rewriter)); };
  const Term queries = termOf(block.query) * block.scale, keys = termOf(block.key).transpose({0, 1, 3, 2});
  const Term values = termOf(block.value), mask(rewriter, block.mask);
  const bool hasRows = mask && !mask.length(2).dim.is(1), hasHeads = mask && !mask.length(1).dim.is(1);
  require((!hasRows || numStretches == 1 || provablyEqual(mask.length(2).dim, queries.length(2).dim)) &&
              (!hasHeads || mask.length(1).dim.is(numHeads)),
          "its mask may be broadcast");

  Terms heads;
  for (const int64_t head : llvm::seq(numHeads)) {
    const int64_t owner = head / (numHeads / numShared);
    const Term query = queries.part(1, head, numHeads), key = keys.part(1, owner, numShared);
    const Term value = values.part(1, owner, numShared), ownMask = hasHeads ? mask.part(1, head, numHeads) : mask;
    Terms stretches;
    for (const int64_t index : llvm::seq(numStretches)) {
      const Term product = op("MatMul", {stretchOf(query, index, numStretches), key});
      const Term scores = plusOptional(product, hasRows ? stretchOf(ownMask, index, numStretches) : ownMask);
      stretches.push_back(op("MatMul", {op("Softmax", scores, Attribute::ofInt("axis", 3)), value}));
    }
    heads.push_back(concat(stretches, 2));
  }
  return {concat(heads, 1).value(), nullptr, nullptr};
}

/// Heads that are a linear layer of [batch, positions, features].
struct Projection {
  Projection(const Heads &heads, Rewriter &rewriter) {
    const Node *reshape = producerOf(heads.base, "Reshape");
    require(heads.isPacked() && reshape && heads.base->hasOneUse());
    Value *product = reshape->operand(0);
    if (const Node *add = producerOf(product, "Add")) {
      const unsigned side = constantOf(add->operand(0)) ? 0 : 1;
      std::tie(bias, product) = std::pair(Term(rewriter, add->operand(side)), add->operand(1 - side));
    }
    const Node *layer = producerOf(product, "MatMul");
    require(layer && constantOf(layer->operand(1)) && rewriter.rankOf(layer->operand(1)) == 2);
    const int64_t count = heads.dim(1).lowerBound(), size = heads.dim(3).lowerBound();
    input = {rewriter, layer->operand(0)};
    weights = {rewriter, layer->operand(1)};
    require(input.rank() == 3 && weights.staticLength(1) == count * size &&
            provablyEqual(input.length(1).dim, heads.dim(2)) &&
            (!bias || (bias.tensor() && bias.staticShape() == Integers{count * size})));
    weights = weights.reshape({weights.length(0), count, size});
    bias = bias ? bias.reshape({count, 1, size}) : bias;
  }

  /// The weights are [features, heads, features of a head].
  Term input, weights, bias;
};

/// For one query, it is cheaper to apply the keys' weights to that, and the values' weights after mixing:
///   Softmax(q (x K)') x V  =  Softmax((q K') x') x V.
/// The bias of the keys adds the same to each score, and so drops out.
FusedAttention withoutProjecting(const AttentionBlock &block, Rewriter &rewriter) {
  require(block.query.perm.size() == 4 && block.query.dim(2).is(1) && !block.key.dim(2).is(1) && !block.pastKey &&
          !block.zeroesEmptyRows && numHeadsOf(block.key) == numHeadsOf(block.query) &&
          bitWidth(block.query.type.elementType()) >= 32);
  const Projection keys(block.key, rewriter), values(block.value, rewriter);
  // The heads take the place of the queries.
  auto swapped = [](const Term &x) { return x ? x.transpose({0, 2, 1, 3}) : x; };
  const Term queries =
      op("MatMul", {Term(rewriter, block.query.build(rewriter)) * block.scale, keys.weights.transpose({1, 2, 0})});
  const Term product = op("MatMul", {swapped(queries), keys.input.unsqueeze(1).transpose({0, 1, 3, 2})});
  const Term shares =
      op("Softmax", plusOptional(product, swapped({rewriter, block.mask})), Attribute::ofInt("axis", 3));
  const Term mixed = swapped(op("MatMul", {shares, values.input.unsqueeze(1)}));
  // The shares add up to 1, unless there are no keys.
  const Term bias = values.bias ? values.bias * swapped(shares.reduce("ReduceSum", 3)) : Term();
  return {plusOptional(op("MatMul", {mixed, values.weights.transpose({1, 0, 2})}), bias).value(), nullptr, nullptr};
}

Outcome attendWithoutProjecting(Node &softmax, Rewriter &rewriter) {
  return fuseAttentionAs(withoutProjecting, softmax, rewriter);
}

Pattern inPiecesPattern(StringRef name, StringRef summary, int64_t numStretches) {
  return {name, summary, "Softmax", [=](Node &softmax, Rewriter &rewriter) {
            return fuseAttentionAs(std::bind_front(inPieces, numStretches), softmax, rewriter);
          }};
}

Outcome fuseForVendor(Node &softmax, Rewriter &rewriter) {
  require(!rewriter.target().isAssumed() &&
          runsVendorAttention(rewriter.elementTypeOf(softmax.result()), rewriter));
  return fuseAttentionAs(buildVendorAttention, softmax, rewriter);
}

Outcome fuseAsStandard(Node &softmax, Rewriter &rewriter) {
  require(canFuseInto("Attention", rewriter.elementTypeOf(softmax.result()), rewriter));
  return fuseAttention(softmax, rewriter);
}

Outcome spellOut(Node &attention, Rewriter &rewriter) {
  const StringRef name = isOp(attention, "Attention") ? "by-definition" : "lower-multi-head-attention";
  return rewriter.context().registry().findPatterns(name).front().apply(attention, rewriter);
}

} // namespace

void registerAttentionAlternatives(Registry &registry) {
  constexpr int64_t numStretches = 4;
  std::vector<Pattern> patterns = {
      Pattern("attention-in-one-node", "Attention that is spelt out -> ONNX's Attention, from opset 23 on",
              "Softmax", fuseAsStandard),
      Pattern("attention-in-vendor-node", "The same -> MultiHeadAttention or GroupQueryAttention", "Softmax",
              fuseForVendor),
      inPiecesPattern("attention-by-heads", "The same -> one head after the other", 1),
      inPiecesPattern("attention-in-tiles", "The same -> one head, and a quarter of its queries, after the other",
                      numStretches),
      Pattern("attention-spelt-out", "Attention and MultiHeadAttention -> MatMul and Softmax",
              "Attention com.microsoft.MultiHeadAttention", spellOut)};
  for (Pattern &pattern : patterns)
    pattern.allowGrowth().believeNames();
  registry.addPatterns("alternatives", patterns);
  registry.addPatterns(
      "less-work",
      Pattern("attend-without-projecting",
              "For a single query, apply the weights of the keys and values to that, and not to all positions",
              "Softmax", attendWithoutProjecting)
          .allowGrowth()
          .believeNames());
}

} // namespace onnxopt
