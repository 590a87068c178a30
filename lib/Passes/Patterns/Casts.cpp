// Conversions between element types.
#include "Patterns/Families.h"

namespace onnxopt {
namespace {

ElementType targetOf(const Node &cast) { return static_cast<ElementType>(cast.intAttribute("to", 0)); }
bool isPlain(ElementType type) { return isReal(type) || isInteger(type) || type == ElementType::Bool; }

Outcome dropCast(Node &cast, Rewriter &rewriter) {
  const bool isSame = targetOf(cast) == rewriter.elementTypeOf(cast.operand(0)) &&
                      (isPlain(targetOf(cast)) || targetOf(cast) == ElementType::String);
  return isSame ? rewriter.replaceWith(cast.operand(0)) : rewriter.noMatch();
}

// Cast(Cast(x)) -> Cast(x), if the middle type holds every value of x.
Outcome mergeCasts(Node &outer, Rewriter &rewriter) {
  const Node *inner = producerOf(outer.operand(0), "Cast");
  if (!inner || !isPlain(targetOf(outer)))
    return rewriter.noMatch();
  const ElementType source = rewriter.elementTypeOf(inner->operand(0)), middle = targetOf(*inner);
  if (!holdsExactly(middle, source))
    return rewriter.decline("the middle type does not hold every value");
  // Out of range, an integer wraps around and a real does not.
  if (isInteger(source) && isReal(middle) && isInteger(targetOf(outer)) && !holdsExactly(targetOf(outer), source))
    return rewriter.decline("narrowing an integer is not the same as narrowing a real");
  return rewriter.replaceWith(rewriter.recreate(outer, inner->operand(0)));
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
Outcome cancelCasts(Node &outer, Rewriter &rewriter) {
  SmallVector<Node *> between;
  Node *node = producerOf(outer.operand(0));
  for (; node && between.size() < 4 && hasTrait(*node, Trait::Rearranging) && node->results().size() == 1;
       node = producerOf(node->operand(0)))
    between.push_back(node);
  if (between.empty() || !node || node->opType() != "Cast" ||
      rewriter.elementTypeOf(node->operand(0)) != targetOf(outer))
    return rewriter.noMatch();
  if (!holdsExactly(targetOf(*node), targetOf(outer)))
    return rewriter.decline("the middle type does not hold every value");
  Value *value = node->operand(0);
  for (const Node *step : llvm::reverse(between)) {
    if (!runsOn(step->opType(), targetOf(outer), rewriter))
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
