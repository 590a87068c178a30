#include "Transformers/Heads.h"

#include "Transformers/AttentionForms.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

Heads Heads::of(Value *value, ArrayRef<int64_t> perm, Rewriter &rewriter, double *scale) {
  Heads heads{value, Integers(perm), {}};
  for (;;) {
    const auto transpose = producerOf<ops::Transpose>(heads.base);
    const auto scaling = scale ? asScaling(producerOf(heads.base)) : std::nullopt;
    if (const auto inner = transpose ? transpose->perm(std::ssize(perm)) : std::nullopt) {
      heads = {transpose->data(), permuted(*inner, heads.perm), {}};
    } else if (scaling && scaling->number > 0 && rewriter.rankOf(scaling->operand) == std::ssize(perm)) {
      heads.base = scaling->operand;
      *scale *= scaling->number;
    } else {
      heads.type = rewriter.typeOf(heads.base);
      return heads;
    }
  }
}

Heads Heads::withAxisOfHeads(const Heads &like, Rewriter &rewriter, double *scale) const {
  const Heads joined =
      perm[0] == 0 ? *this : Heads{build(rewriter), {0, 1, 2}, type.withShape({dim(0), dim(1), dim(2)})};
  const Integers wider = {0, 1, joined.perm[1] + 1, joined.perm[2] + 1};
  const Shape apart = {like.dim(0), like.dim(1), joined.type.dim(1), joined.type.dim(2)};
  const Node *reshape = producerOf(joined.base);
  if (reshape && ops::is(*reshape, ops::Kind::Reshaping) &&
      provablyEqual(rewriter.typeOf(reshape->operand(0)).shape(), apart))
    return of(reshape->operand(0), wider, rewriter, scale);
  Value *matrix = rewriter.create("Shape", joined.base, Attribute::ofInt("start", 1));
  Value *shape = rewriter.create("Concat", {like.buildLength(0, rewriter), like.buildLength(1, rewriter), matrix},
                                 Attribute::ofInt("axis", 0));
  return {rewriter.create("Reshape", {joined.base, shape}, Attribute::ofInt("allowzero", 1)), wider,
          type.withShape(apart)};
}

Value *Heads::build(Rewriter &rewriter) const {
  return isIdentity(perm) ? base : ops::Transpose::build(rewriter, base, perm);
}

Value *Heads::buildPacked(Rewriter &rewriter) const {
  return rewriter.create("Reshape", {base, rewriter.int64s({0, 0, (dim(1) * dim(3)).lowerBound()})});
}

Value *Heads::buildLength(int64_t axis, Rewriter &rewriter) const {
  if (const auto length = dim(axis).constant())
    return rewriter.int64s(*length);
  const int64_t own = perm[axis < 0 ? axis + std::ssize(perm) : axis];
  return rewriter.create("Shape", base, {Attribute::ofInt("start", own), Attribute::ofInt("end", own + 1)});
}

Value *unpack(Value *packed, int64_t heads, int64_t features, Rewriter &rewriter) {
  return rewriter.create("Reshape", {packed, rewriter.int64s({0, 0, heads, features})});
}

bool canFuseInto(StringRef opType, ElementType type, Rewriter &rewriter) {
  return type != ElementType::Double && targetRuns(opType, type, rewriter);
}

void registerTransformerPatterns(Registry &registry) {
  registry.addPatterns(
      "transformer",
      {Pattern("fuse-rotary-embedding", "Recognise RotaryEmbedding", "Add Concat Reshape",
               unlessRoundingMatters(fuseRotaryEmbedding))
           .allowGrowth()
           .believeNames(),
       Pattern("fuse-attention", "Recognise Attention, or the target's operator for it", "Softmax", fuseAttention)
           .allowGrowth()
           .believeNames()});
  registry.addPatterns("lowerings",
                       {lowering("attention-to-vendor", "Attention -> GroupQueryAttention or MultiHeadAttention",
                                 "Attention", toVendorAttention)});
}

} // namespace onnxopt
