// Finds Softmax(scale * Q K' + mask) V, wherever the factors stand and however the mask is applied, and replaces it
// by the target's fused operator. Repeated key-value heads, a cache and the reshapes into heads are taken in.
// Blocks whose scores or weights are read elsewhere, or that cap their scores, stay as they are.
#include "Transformers/AttentionForms.h"
#include "Transformers/Mask.h"

#include <cmath>

namespace onnxopt {

using namespace matchers;

namespace {

/// The way from the Softmax to the product with the values.
struct Weights {
  Node *product = nullptr;
  bool isGuarded = false; ///< By Where(IsNaN(w), 0, w).
  bool isShared = false;
  SmallVector<Node *, 1> reshapes;
  SmallVector<ElementType, 1> types; ///< To which it is cast.
};

Weights weightsOf(Value *value) {
  Weights weights;
  for (Node *next = nullptr; value; value = next ? next->result() : nullptr) {
    next = nullptr;
    size_t ownUses = 1;
    for (const Use &use : value->uses()) {
      Node *user = use.user();
      if (!user || &user->graph() != &value->graph())
        continue;
      const Node *test = isOp(*user, "Where") && use.index() == 2 ? producerOf(user->operand(0), "IsNaN") : nullptr;
      if (test && test->operand(0) == value && fillOf(user->operand(1)) == 0) {
        weights.isGuarded = true;
        ownUses = 2;
        next = user;
      } else if (use.index() == 0 && isOp(*user, "MatMul")) {
        weights.product = user;
      } else if (use.index() == 0 && (isOp(*user, "Cast") || ops::is(*user, ops::Kind::Reshaping))) {
        next = user;
      }
    }
    weights.isShared |= value->uses().size() != ownUses;
    if (weights.product)
      break;
    if (next && ops::is(*next, ops::Kind::Reshaping))
      weights.reshapes.push_back(next);
    if (const auto cast = next ? ops::Cast::match(*next) : std::nullopt)
      weights.types.push_back(cast->to);
  }
  return weights;
}

/// The x of Gather<axis = 1>(x, [0, 0, 1, 1, ...]).
Value *repeatedByGather(const Node &gather, Rewriter &rewriter) {
  const auto indices = axisOf(gather, 0, rewriter) == 1 ? constantIntegers(gather.operand(1)) : std::nullopt;
  const int64_t heads = rewriter.typeOf(gather.operand(0)).dim(1).constant().value_or(0);
  if (!indices || indices->empty() || heads == 0 || std::ssize(*indices) % heads != 0)
    return nullptr;
  const int64_t repeats = std::ssize(*indices) / heads;
  for (auto [position, index] : llvm::enumerate(*indices))
    if (index != static_cast<int64_t>(position) / repeats)
      return nullptr;
  return gather.operand(0);
}

/// The x of Reshape(Expand(Unsqueeze(x, 2))), where only the new axis is expanded.
Value *repeatedByExpand(const Node &reshape, Rewriter &rewriter) {
  const Node *expand = producerOf(reshape.operand(0), "Expand");
  const Node *unsqueeze = expand ? producerOf(expand->operand(0)) : nullptr;
  if (!unsqueeze || !ops::is(*unsqueeze, ops::Kind::Reshaping) || rewriter.rankOf(unsqueeze->operand(0)) != 4)
    return nullptr;
  auto withRepeats = [&](const Dim &repeats) {
    Shape shape(rewriter.typeOf(unsqueeze->operand(0)).shape());
    shape.insert(shape.begin() + 2, repeats);
    return shape;
  };
  const Type narrow = rewriter.typeOf(expand->operand(0)), wide = rewriter.typeOf(expand->result());
  const bool fits =
      provablyEqual(narrow.shape(), withRepeats(1)) && provablyEqual(wide.shape(), withRepeats(wide.dim(2)));
  return fits ? unsqueeze->operand(0) : nullptr;
}

/// The heads of which `heads` has each several times in a row; else `heads` itself.
Heads withoutRepeats(const Heads &heads, Rewriter &rewriter, double *scale) {
  const Node *node = heads.perm.size() == 4 && heads.perm[1] == 1 ? producerOf(heads.base) : nullptr;
  if (!node)
    return heads;
  Value *source = nullptr;
  if (node->opType() == "Gather")
    source = repeatedByGather(*node, rewriter);
  else if (node->opType() == "Expand")
    source = node->operand(0);
  else if (node->opType() == "Reshape")
    source = repeatedByExpand(*node, rewriter);
  const Type &type = rewriter.typeOf(source);
  const bool fits = type.rank() == 4 && llvm::all_of(Integers{0, 2, 3}, [&](int64_t axis) {
                      return provablyEqual(type.dim(axis), heads.type.dim(axis));
                    });
  return fits ? Heads::of(source, heads.perm, rewriter, scale) : heads;
}

/// The Concat that appends the new positions to a cache, if that is an output.
Node *cacheOf(const Heads &heads, Rewriter &rewriter) {
  Node *concat = heads.perm == Integers{0, 1, 2, 3} ? producerOf(heads.base, "Concat") : nullptr;
  const bool fits = concat && concat->operands().size() == 2 && axisOf(*concat, 0, rewriter) == 2 &&
                    heads.base->isOutput() && &concat->graph() == &rewriter.graph();
  return fits ? concat : nullptr;
}

/// Whether the target lacks ONNX's Attention, whatever the model's opset is, and has an operator of ONNX Runtime's.
bool prefersVendorAttention(ElementType type, Rewriter &rewriter) {
  constexpr int64_t opsetOfAttention = 23;
  return !rewriter.target().runs({"", "Attention", opsetOfAttention, {type}}) &&
         runsVendorAttention(type, rewriter);
}

class Block {
public:
  Block(const AttentionScores &scores, const Weights &weights, AttentionForm form, bool seesToAll,
        Rewriter &rewriter)
      : scores(scores), weights(weights), form(form), seesToAll(seesToAll), rewriter(rewriter),
        scoreRank(rewriter.rankOf(scores.product->result())), valueRank(rewriter.rankOf(weights.product->result())),
        rank(std::max(scoreRank, valueRank)), scale(scores.scale) {}

  Outcome fuse() {
    Value *const operands[] = {scores.product->operand(0), scores.product->operand(1), weights.product->operand(1)};
    if (std::min(scoreRank, valueRank) < 3 || rank > 4 || rewriter.rankOf(operands[0]) != scoreRank ||
        rewriter.rankOf(operands[1]) != scoreRank || rewriter.rankOf(operands[2]) != valueRank)
      return rewriter.decline("the operands of a product are not both of rank 3 or both of rank 4");
    if (llvm::any_of(operands, [&](const Value *operand) { return rewriter.typeOf(operand).numElements().is(0); }))
      return rewriter.decline("an operand has no elements");
    const ElementType type = rewriter.elementTypeOf(operands[0]);
    const bool isStandard = !form && canFuseInto("Attention", type, rewriter);
    if (!(form || isStandard || prefersVendorAttention(type, rewriter)) ||
        rewriter.elementTypeOf(operands[2]) != type)
      return rewriter.decline("there is no Attention for these types");
    if (llvm::any_of(weights.types, [&](ElementType to) { return !holdsExactly(to, type); }))
      return rewriter.decline("the weights are rounded to a narrower type");
    rewriter.insertBefore(*weights.product);
    Integers swapped = allAxes(scoreRank);
    std::swap(swapped[scoreRank - 1], swapped[scoreRank - 2]);
    query = Heads::of(operands[0], allAxes(scoreRank), rewriter, &scale);
    key = Heads::of(operands[1], swapped, rewriter, &scale);
    value = Heads::of(operands[2], allAxes(valueRank), rewriter);
    if (!separateHeads() || !fitsOperator())
      return rewriter.decline("the batches or heads of queries, keys and values differ");

    Value *mask = scores.buildMask([&] { return shapeOfProduct(); }, rewriter);
    if (mask && valueRank < rank && rewriter.rankOf(scores.steps.back().node->result()) != rank)
      return rewriter.decline("its mask has the batch and the heads in one axis, but its queries do not");
    if (mask && rewriter.rankOf(mask) < 0)
      return rewriter.decline("the rank of the mask is unknown");
    const Dim side = rewriter.typeOf(mask).dim(-1);
    const bool hidesOnlyLater =
        isCausal(mask) && provablyEqual(query.dim(-2), side) && provablyEqual(key.dim(-2), side);
    mask = mask && !hidesOnlyLater ? withFourAxes(mask) : nullptr;
    const bool mayGroup = !isStandard || !mask || rewriter.typeOf(mask).dim(1).is(1) ||
                          !rewriter.target().has(targets::Quirk::GroupedAttentionSharesMask);
    if (rank == 4 && mayGroup)
      dropRepeats();
    if (rank == 4 && !mayGroup && !provablyEqual(query.dim(1), key.dim(1)))
      return rewriter.decline("the heads share their keys, but not their mask");
    if (!std::isnormal(static_cast<float>(scale)))
      return rewriter.decline("float32 does not hold the product of the factors");
    AttentionBlock block = {query, key, value, scale, mask, hidesOnlyLater, weights.isGuarded};
    const auto [keyCache, valueCache] = takeInCache(block);
    const auto usualForm = isStandard ? buildStandardAttention : buildVendorAttention;
    const FusedAttention fused = form ? form(block, rewriter) : usualForm(block, rewriter);
    if (keyCache) {
      rewriter.replace(*keyCache, fused.presentKey);
      rewriter.replace(*valueCache, fused.presentValue);
    }
    key = block.key;
    value = block.value;
    Value *result = fused.result;
    if (valueRank < rank)
      result = rewriter.create(
          "Reshape",
          {result, joined({batchTimesHeads(), query.buildLength(2, rewriter), value.buildLength(3, rewriter)})},
          Attribute::ofInt("allowzero", 1));
    rewriter.replace(*weights.product, result);
    return rewriter.done();
  }

private:
  /// One product may have the batch and the heads in one axis, where the other has them apart.
  bool separateHeads() {
    const Heads like = scoreRank < valueRank ? value : query;
    for (auto [heads, factor] : {std::pair(&query, &scale), {&key, &scale}, {&value, nullptr}}) {
      if (std::ssize(heads->perm) == rank)
        continue;
      if (!provablyEqual(heads->dim(0), like.dim(0) * like.dim(1)))
        return false;
      *heads = heads->withAxisOfHeads(like, rewriter, factor);
    }
    return true;
  }

  Value *joined(ArrayRef<Value *> lengths) const {
    return rewriter.create("Concat", lengths, Attribute::ofInt("axis", 0));
  }
  Value *batchTimesHeads() const {
    return rewriter.create("Mul", {query.buildLength(0, rewriter), query.buildLength(1, rewriter)});
  }
  Value *shapeOfProduct() const {
    return scoreRank == rank ? lengths(rank) : joined({batchTimesHeads(), lengths(2)});
  }

  bool fitsOperator() const {
    Type applied = rewriter.typeOf(weights.product->operand(0));
    if (valueRank < rank && applied.rank() == valueRank &&
        provablyEqual(applied.dim(0), query.dim(0) * query.dim(1)))
      applied = applied.withShape({query.dim(0), query.dim(1), applied.dim(1), applied.dim(2)});
    return provablyEqual(query.dim(0), key.dim(0)) && provablyEqual(key.dim(0), value.dim(0)) &&
           applied.rank() == rank && provablyEqual(applied.dim(0), query.dim(0)) &&
           provablyEqual(applied.dim(-2), query.dim(-2)) &&
           (rank == 3 || provablyEqual(applied.dim(1), query.dim(1))) &&
           (rank == 3 || (provablyEqual(key.dim(1), value.dim(1)) &&
                          (key.dim(1).is(1) || provablyEqual(query.dim(1), key.dim(1)))));
  }

  /// The last `count` lengths of the scores.
  Value *lengths(int64_t count) const {
    SmallVector<Value *> pieces;
    for (int64_t axis = -count; axis < -1; ++axis)
      pieces.push_back(query.buildLength(axis, rewriter));
    if (const Node *cache = producerOf(withoutRepeats(key, rewriter, nullptr).base, "Concat");
        cache && cache->result()->isOutput() && key.perm == Integers{0, 1, 2, 3} &&
        axisOf(*cache, 0, rewriter) == 2 && cache->operands().size() == 2) {
      // The cache may become a result of the new node.
      auto lengthOf = [&](Value *part) { return Heads::of(part, key.perm, rewriter).buildLength(2, rewriter); };
      pieces.push_back(rewriter.create("Add", {lengthOf(cache->operand(0)), lengthOf(cache->operand(1))}));
    } else {
      pieces.push_back(key.buildLength(-2, rewriter));
    }
    return joined(pieces);
  }

  Value *withFourAxes(Value *mask) const {
    if (const int64_t own = rewriter.rankOf(mask); own < rank)
      mask = ops::Unsqueeze::build(rewriter, mask, allAxes(rank - own));
    return rank == 3 ? ops::Unsqueeze::build(rewriter, mask, 1) : mask;
  }

  void dropRepeats() {
    double factor = 1;
    const Heads keys = withoutRepeats(key, rewriter, &factor), values = withoutRepeats(value, rewriter, nullptr);
    if (!provablyEqual(keys.dim(1), values.dim(1)))
      return;
    key = keys;
    value = values;
    scale *= factor;
  }

  /// Returns the Concats that the fused operator is then to replace, or nulls.
  std::pair<Node *, Node *> takeInCache(AttentionBlock &block) const {
    Node *keyCache = cacheOf(key, rewriter), *valueCache = cacheOf(value, rewriter);
    if (!keyCache || !valueCache || keyCache == valueCache || block.isCausal ||
        !provablyEqual(rewriter.typeOf(keyCache->operand(1)).dim(2),
                       rewriter.typeOf(valueCache->operand(1)).dim(2)))
      return {};
    // Any other reader might feed the new node.
    if (!seesToAll && (key.base->uses().size() != 2 || value.base->uses().size() != 2))
      return {};
    block.key = Heads::of(keyCache->operand(1), key.perm, rewriter);
    block.value = Heads::of(valueCache->operand(1), value.perm, rewriter);
    block.pastKey = keyCache->operand(0);
    block.pastValue = valueCache->operand(0);
    return {keyCache, valueCache};
  }

  const AttentionScores &scores;
  const Weights &weights;
  AttentionForm form;
  bool seesToAll;
  Rewriter &rewriter;
  int64_t scoreRank, valueRank, rank;
  double scale;
  Heads query = {}, key = {}, value = {};
};

} // namespace

Outcome fuseAttention(Node &softmax, Rewriter &rewriter) { return fuseAttentionAs(nullptr, softmax, rewriter); }

Outcome fuseAttentionAs(AttentionForm form, Node &softmax, Rewriter &rewriter, bool seesToAll) {
  auto scores = AttentionScores::of(softmax.operand(0), /*masksFit=*/seesToAll, rewriter);
  const Weights weights = weightsOf(softmax.result());
  if (!scores && !weights.product && !looksLikeAttention(softmax))
    return rewriter.noMatch();
  if (!scores)
    return rewriter.decline("the scores are not a product with factors and masks");
  if (!weights.product)
    return rewriter.decline("its result does not go straight into a product with the values");
  if (!form && rewriter.opset() < 23 && !prefersVendorAttention(rewriter.elementTypeOf(softmax.result()), rewriter))
    return rewriter.decline("Attention needs opset 23");
  if (!isAlongLastAxis(softmax, rewriter))
    return rewriter.decline("the Softmax is not over the keys");
  if (scores->refusal)
    return rewriter.decline(scores->refusal);
  if (weights.isShared || !softmax.operand(0)->hasOneUse())
    return rewriter.decline("something else reads the scores or the weights");
  // A reshape that keeps the rows could as well come before the Softmax.
  const bool joinsHeads = rewriter.rankOf(weights.product->result()) < rewriter.rankOf(softmax.result()) &&
                          sameShape(rewriter.typeOf(softmax.result()), rewriter.typeOf(scores->product->result()));
  for (Node *reshape : weights.reshapes) {
    if (!provablyEqual(rewriter.typeOf(reshape->operand(0)).dim(-1), rewriter.typeOf(reshape->result()).dim(-1)))
      return rewriter.decline("a reshape mixes the rows of the weights");
    if (!joinsHeads)
      scores->steps.push_back({reshape, 0});
  }
  return Block(*scores, weights, form, seesToAll, rewriter).fuse();
}

} // namespace onnxopt
