// Conversions between element types.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;

namespace {

constexpr size_t maxNodesBetweenCasts = 4;

bool isPlain(ElementType type) { return isReal(type) || isInteger(type) || type == ElementType::Bool; }

// A Cast to a float8 type saturates, so it may change even a value of that type.
Outcome dropCast(const ops::Cast &cast, Rewriter &rewriter) {
  const bool isSame =
      cast.to == rewriter.elementTypeOf(cast.data()) && (isPlain(cast.to) || cast.to == ElementType::String);
  return isSame ? rewriter.replaceWith(cast.data()) : rewriter.noMatch();
}

// Cast(Cast(x)) -> Cast(x), if the middle type holds every value of x.
Outcome mergeCasts(const ops::Cast &outer, Rewriter &rewriter) {
  const auto inner = producerOf<ops::Cast>(outer.data());
  if (!inner || !isPlain(outer.to))
    return rewriter.noMatch();
  const ElementType source = rewriter.elementTypeOf(inner->data());
  if (!holdsExactly(inner->to, source))
    return rewriter.decline("the middle type does not hold every value");
  // Out of range, an integer wraps around and a float does not.
  if (isInteger(source) && isReal(inner->to) && isInteger(outer.to) && !holdsExactly(outer.to, source))
    return rewriter.decline("narrowing an integer is not the same as narrowing a float");
  return rewriter.replaceWith(rewriter.recreate(*outer.node, inner->data()));
}

Outcome resolveCastLike(Node &node, Rewriter &rewriter) {
  const ElementType type = rewriter.elementTypeOf(node.operand(1));
  if (type == ElementType::Unknown)
    return rewriter.decline("the target type is not known");
  SmallVector<Attribute> attributes(node.attributes());
  attributes.push_back(Attribute::ofInt("to", static_cast<int64_t>(type)));
  return rewriter.replaceWith(rewriter.create("Cast", node.operand(0), attributes));
}

// Cast(Rearrange(Cast(x))) -> Rearrange(x), where the two casts undo each other exactly.
Outcome cancelCasts(const ops::Cast &outer, Rewriter &rewriter) {
  SmallVector<Node *> between;
  Value *value = outer.data();
  while (between.size() < maxNodesBetweenCasts) {
    Node *node = producerOf(value);
    if (!node || !ops::rearranges(*node) || node->results().size() != 1)
      break;
    between.push_back(node);
    value = node->operand(0);
  }
  const auto inner = producerOf<ops::Cast>(value);
  if (between.empty() || !inner || rewriter.elementTypeOf(inner->data()) != outer.to)
    return rewriter.noMatch();
  if (!holdsExactly(inner->to, outer.to))
    return rewriter.decline("the middle type does not hold every value");
  value = inner->data();
  for (const Node *step : llvm::reverse(between)) {
    if (!targetRuns(step->opType(), outer.to, rewriter))
      return rewriter.decline(step->opType() + " may not run on that type");
    value = withFirstOperand(*step, value, rewriter).result();
  }
  return rewriter.replaceIfSmaller(value);
}

} // namespace

Patterns castPatterns() {
  return {
      {"drop-cast", "Remove a Cast to the type that a value has", "Cast", dropCast},
      {"merge-casts", "Cast(Cast(x)) -> Cast(x) where the first is exact", "Cast", mergeCasts},
      {"resolve-cast-like", "CastLike -> Cast once the type is known", "CastLike", resolveCastLike},
      {"cancel-casts", "Remove a pair of Casts around nodes that only move data", "Cast", cancelCasts},
  };
}

} // namespace onnxopt
