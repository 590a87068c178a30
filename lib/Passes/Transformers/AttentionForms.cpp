#include "Transformers/AttentionForms.h"

#include "Transformers/Mask.h"

namespace onnxopt {

using namespace builders;

namespace {

constexpr StringRef multiHead = "com.microsoft.MultiHeadAttention",
                    groupQuery = "com.microsoft.GroupQueryAttention";

bool runsVendors(StringRef qualifiedOpType, ElementType type, Rewriter &rewriter) {
  // The formulas around them read parts of a Shape.
  constexpr int64_t oldestOpset = 15;
  const auto [domain, opType] = qualifiedOpType.rsplit('.');
  return rewriter.opset() >= oldestOpset && (type == ElementType::Float || type == ElementType::Float16) &&
         rewriter.target().runs({domain, opType, 1, {type}});
}

Length lengthOf(const Heads &heads, int64_t axis, Rewriter &rewriter) {
  return {heads.dim(axis), [heads, axis, &rewriter] { return Term(rewriter, heads.buildLength(axis, rewriter)); }};
}

/// With those of the cache.
Length numKeysOf(const AttentionBlock &block, Rewriter &rewriter) {
  const Length fresh = lengthOf(block.key, -2, rewriter);
  return block.pastKey ? lengthOf(Heads::of(block.pastKey, {0, 1, 2, 3}, rewriter), 2, rewriter) + fresh : fresh;
}

/// The mask with a row for each query and a column for each key.
Value *inFull(Value *mask, const AttentionBlock &block, Rewriter &rewriter) {
  const Type type = rewriter.typeOf(block.mask);
  const Lengths lengths = {lengthOf(block.query, -2, rewriter), numKeysOf(block, rewriter)};
  if (provablyEqual(type.dim(-2), lengths[0].dim) && provablyEqual(type.dim(-1), lengths[1].dim))
    return mask;
  return rewriter.create("Expand", {mask, vectorOf(rewriter, lengths).value()});
}

bool hasMaskPerHead(const AttentionBlock &block, Rewriter &rewriter) {
  return block.mask && !rewriter.typeOf(block.mask).dim(1).is(1);
}

/// `result` has the axes of the queries.
Value *timesRowFactors(Value *result, Value *factors, Rewriter &rewriter) {
  if (!factors)
    return result;
  return rewriter.create(
      "Mul", {result, rewriter.rankOf(result) == 3 ? ops::Squeeze::build(rewriter, factors, 1) : factors});
}

// GroupQueryAttention is always causal, which means nothing to a single query. It takes heads of 8 features at a
// time.
bool fitsGroupQuery(const AttentionBlock &block) {
  const int64_t features = block.key.dim(-1).constant().value_or(0);
  const bool isCausal = block.isCausal || (block.pastKey && block.query.dim(-2).is(1) && block.key.dim(-2).is(1));
  return isCausal && features > 0 && features % 8 == 0 && block.value.dim(-1).is(features);
}

Node &buildGroupQuery(const AttentionBlock &block, Value *bias, Rewriter &rewriter) {
  const Term total = numKeysOf(block, rewriter).asScalar(rewriter).cast(ElementType::Int32);
  const Term lastPlaces = (total - 1).expand(lengthOf(block.query, 0, rewriter));
  SmallVector<Value *> operands = {packed(block.query, rewriter),
                                   packed(block.key, rewriter),
                                   packed(block.value, rewriter),
                                   block.pastKey,
                                   block.pastValue,
                                   lastPlaces.value(),
                                   total.value()};
  if (bias)
    operands.append({nullptr, nullptr, nullptr, bias});
  return customNode(rewriter, groupQuery, operands,
                    {Attribute::ofInt("num_heads", numHeadsOf(block.query)),
                     Attribute::ofInt("kv_num_heads", numHeadsOf(block.key)),
                     Attribute::ofFloat("scale", static_cast<float>(block.scale))},
                    3);
}

// Each head needs keys of its own, so shared ones are appended to their cache and then repeated.
FusedAttention buildMultiHead(const AttentionBlock &block, Value *bias, Rewriter &rewriter) {
  const int64_t numHeads = numHeadsOf(block.query), numShared = numHeadsOf(block.key);
  require(numShared > 0 && numHeads % numShared == 0, "its heads cannot be cut into groups");
  SmallVector<Attribute> attributes = {Attribute::ofInt("num_heads", numHeads),
                                       Attribute::ofFloat("scale", static_cast<float>(block.scale))};
  if (block.isCausal)
    attributes.push_back(Attribute::ofInt("unidirectional", 1));
  if (numShared == numHeads) {
    const Node &node =
        customNode(rewriter, multiHead,
                   {packed(block.query, rewriter), packed(block.key, rewriter), packed(block.value, rewriter),
                    nullptr, nullptr, bias, block.pastKey, block.pastValue},
                   attributes, block.pastKey ? 3 : 1);
    return {node.result(), node.result(1), node.result(2)};
  }
  const Integers owners =
      llvm::map_to_vector(allAxes(numHeads), [&](int64_t head) { return head / (numHeads / numShared); });
  auto appended = [&](Value *past, const Heads &fresh) {
    const Term heads(rewriter, fresh.build(rewriter));
    return past ? concat({{rewriter, past}, heads}, 2) : heads;
  };
  auto repeated = [&](const Term &heads) {
    return packed(Heads::of(heads.gather(1, owners).value(), {0, 1, 2, 3}, rewriter), rewriter);
  };
  const Term keys = appended(block.pastKey, block.key), values = appended(block.pastValue, block.value);
  const Node &node = customNode(
      rewriter, multiHead,
      {packed(block.query, rewriter), repeated(keys), repeated(values), nullptr, nullptr, bias}, attributes);
  return {node.result(), keys.value(), values.value()};
}

} // namespace

int64_t numHeadsOf(const Heads &heads) {
  return heads.perm.size() == 3 ? 1 : requiredStatic(heads.dim(1).constant(), "the number of heads is dynamic");
}

Value *packed(const Heads &heads, Rewriter &rewriter) {
  if (heads.perm.size() == 3)
    return heads.build(rewriter);
  requireStatic(heads.dim(1).isConstant() && heads.dim(3).isConstant(), "the size of a head is dynamic");
  const Term sideBySide = Term(rewriter, heads.base).transpose(matchers::permuted(heads.perm, {0, 2, 1, 3}));
  return Heads{sideBySide.value(), {0, 2, 1, 3}, sideBySide.type()}.buildPacked(rewriter);
}

Value *unpacked(Value *result, const AttentionBlock &block, Rewriter &rewriter) {
  if (block.query.perm.size() == 3)
    return result;
  return ops::Transpose::build(
      rewriter, unpack(result, block.query.dim(1).lowerBound(), block.value.dim(3).lowerBound(), rewriter),
      {0, 2, 1, 3});
}

FusedAttention buildStandardAttention(const AttentionBlock &block, Rewriter &rewriter) {
  const targets::Target &target = rewriter.target();
  PortableMask portable = {block.mask};
  if (block.mask && target.has(targets::Quirk::AttentionDropsLowestMask))
    portable = PortableMask::of(block.mask, block.zeroesEmptyRows, rewriter);
  if (block.mask && target.has(targets::Quirk::AttentionNeedsFullMask))
    portable.mask = inFull(portable.mask, block, rewriter);

  const bool isPacked = block.query.isPacked() && block.key.isPacked() && block.value.isPacked() &&
                        !(portable.rowFactors && hasMaskPerHead(block, rewriter));
  SmallVector<Value *> operands;
  for (const Heads *each : {&block.query, &block.key, &block.value})
    operands.push_back(isPacked ? each->buildPacked(rewriter) : each->build(rewriter));
  operands.append({portable.mask, block.pastKey, block.pastValue});
  SmallVector<Attribute> attributes;
  if (block.isCausal)
    attributes.push_back(Attribute::ofInt("is_causal", 1));
  if (isPacked || block.query.perm.size() == 3) {
    attributes.push_back(Attribute::ofInt("q_num_heads", numHeadsOf(block.query)));
    attributes.push_back(Attribute::ofInt("kv_num_heads", numHeadsOf(block.key)));
  }
  attributes.push_back(Attribute::ofFloat("scale", static_cast<float>(block.scale)));
  const Node &node = rewriter.createNode("", "Attention", operands, attributes, block.pastKey ? 3 : 1);
  Value *result = timesRowFactors(node.result(), portable.rowFactors, rewriter);
  return {isPacked ? unpacked(result, block, rewriter) : result, node.result(1), node.result(2)};
}

bool runsVendorAttention(ElementType type, Rewriter &rewriter) {
  return runsVendors(multiHead, type, rewriter) || runsVendors(groupQuery, type, rewriter);
}

FusedAttention buildVendorAttention(const AttentionBlock &block, Rewriter &rewriter) {
  const ElementType type = block.query.type.elementType();
  const bool hasMultiHead = runsVendors(multiHead, type, rewriter);
  const bool prefersGroupQuery = !hasMultiHead || numHeadsOf(block.key) != numHeadsOf(block.query);
  const bool usesGroupQuery = prefersGroupQuery && fitsGroupQuery(block) && runsVendors(groupQuery, type, rewriter);
  require(usesGroupQuery || hasMultiHead,
          "GroupQueryAttention needs a causal mask, and heads of a multiple of 8 features");
  const PortableMask portable =
      block.mask ? PortableMask::of(block.mask, block.zeroesEmptyRows, rewriter) : PortableMask{nullptr};
  Value *bias = block.mask ? inFull(portable.mask, block, rewriter) : nullptr;
  FusedAttention fused = {};
  if (usesGroupQuery) {
    const Node &node = buildGroupQuery(block, bias, rewriter);
    fused = {node.result(), node.result(1), node.result(2)};
  } else {
    fused = buildMultiHead(block, bias, rewriter);
  }
  fused.result = timesRowFactors(unpacked(fused.result, block, rewriter), portable.rowFactors, rewriter);
  return fused;
}

Terms toVendorAttention(const Site &site) {
  Rewriter &rewriter = site.rewriter;
  require(runsVendorAttention(site[0].element(), rewriter));
  site.requireOnly(6, {"is_causal", "kv_num_heads", "q_num_heads", "scale"});
  require(site[2].element() == site[0].element() && site.number("scale", 1) > 0 && !site[4] == !site[5]);
  auto headsOf = [&](const Term &x, StringRef count) {
    if (x.rank() == 4)
      return Heads::of(x.value(), {0, 1, 2, 3}, rewriter);
    const int64_t number = site.integer(count, 0);
    require(number > 0 && x.staticLength(2) % number == 0, "its features cannot be cut into its heads");
    return Heads::of(unpack(x.value(), number, x.staticLength(2) / number, rewriter), {0, 2, 1, 3}, rewriter);
  };
  AttentionBlock block = {headsOf(site[0], "q_num_heads"), headsOf(site[1], "kv_num_heads"),
                          headsOf(site[2], "kv_num_heads"), 1};
  block.scale =
      site.number("scale", 1 / std::sqrt(static_cast<double>(requiredStatic(block.query.dim(3).constant()))));
  block.isCausal = site.flag("is_causal");
  block.zeroesEmptyRows = true;
  block.pastKey = site[4].value();
  block.pastValue = site[5].value();
  require(!block.isCausal || (!site[3] && !site[4] && provablyEqual(block.query.dim(2), block.key.dim(2))),
          "it is causal beside a mask or a cache, or between sequences of two lengths");
  if (Term mask = site[3]) {
    // ONNX pads a mask that is shorter than the keys.
    const Dim numKeys = numKeysOf(block, rewriter).dim;
    requireStatic(mask.rank() <= 4 && provablyEqual(byNames(mask.length(-1).dim), byNames(numKeys)),
                  "its mask is not proved to be as long as its keys");
    if (mask.element() == ElementType::Bool)
      mask = where(mask, site[0].number(0), site[0].number(-INFINITY));
    block.mask = mask.cast(site[0].element()).unsqueeze(allAxes(4 - mask.rank())).value();
  }
  const FusedAttention fused = buildVendorAttention(block, rewriter);
  Value *result =
      site[0].rank() == 4 ? fused.result : packed(Heads::of(fused.result, {0, 1, 2, 3}, rewriter), rewriter);
  auto presentOf = [&](Value *present, const Heads &fresh) {
    return site.term(block.pastKey ? present : fresh.build(rewriter));
  };
  return {site.term(result), presentOf(fused.presentKey, block.key), presentOf(fused.presentValue, block.value)};
}

} // namespace onnxopt
