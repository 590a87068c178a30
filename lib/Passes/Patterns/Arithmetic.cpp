// Algebra on elementwise operators. Nothing here assumes that a value is finite or not NaN.
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {
namespace {

/// Whether the sign of a zero in `value` could turn into that of an infinity.
bool isDividedBy(const Value &value) {
  return llvm::any_of(value.uses(), [](const Use &use) {
    const Node *user = use.user();
    return user && (user->opType() == "Reciprocal" || (user->opType() == "Div" && use.index() == 1));
  });
}

// x + 0, x - 0, x * 1, x / 1, x ^ 1, x and true, x or false -> x. The constant must be exact and must not widen x.
Outcome dropNeutral(Node &node, Rewriter &rewriter) {
  const double neutral = llvm::is_contained({"Mul", "Div", "Pow", "And"}, node.opType()) ? 1 : 0;
  for (int side : {1, 0}) {
    Value *kept = node.operand(1 - side);
    if (fillOf(node.operand(side)) != neutral || (side == 0 && !hasTrait(node, Trait::Commutative)))
      continue;
    if (!keepsShapeOf(node, kept, rewriter))
      return rewriter.decline("the constant may widen the shape");
    if (node.opType() == "Add" && isReal(rewriter.elementTypeOf(kept)) && isDividedBy(*node.result()))
      return rewriter.decline("it turns -0 into +0 before a division");
    return rewriter.replaceWith(kept);
  }
  return rewriter.noMatch();
}

// f(f(x)) -> f(x) for Relu and the like, and -> x for Neg and Not.
Outcome dropRepeated(Node &node, Rewriter &rewriter) {
  const Node *inner = producerOf(node.operand(0), node.opType());
  if (!inner)
    return rewriter.noMatch();
  return rewriter.replaceWith(hasTrait(node, Trait::Idempotent) ? inner->result() : inner->operand(0));
}

Outcome swapWhereNot(Node &where, Rewriter &rewriter) {
  const Node *negation = producerOf(where.operand(0), "Not");
  if (!negation)
    return rewriter.noMatch();
  // ONNX Runtime drops the sign of a zero that the first branch gives.
  if (isDividedBy(*where.result()))
    return rewriter.decline("the sign of a zero may matter");
  return rewriter.replaceWith(rewriter.create("Where", {negation->operand(0), where.operand(2), where.operand(1)}));
}

// Where with a constant condition, or the same value on both sides.
Outcome resolveWhere(Node &where, Rewriter &rewriter) {
  const auto condition = where.operand(1) == where.operand(2) ? 1.0 : fillOf(where.operand(0));
  if (!condition)
    return rewriter.noMatch();
  Value *chosen = where.operand(*condition != 0 ? 1 : 2);
  return keepsShapeOf(where, chosen, rewriter) ? rewriter.replaceWith(chosen)
                                               : rewriter.decline("the other operands may widen the shape");
}

// a * (1 / b) -> a / b.
Outcome mulReciprocal(Node &mul, Rewriter &rewriter) {
  for (int side : {1, 0}) {
    const Node *node = producerOf(mul.operand(side));
    if (!node || (node->opType() != "Reciprocal" && (node->opType() != "Div" || scalarOf(node->operand(0)) != 1)))
      continue;
    Value *divisor = node->operands().back();
    if (!isReal(rewriter.elementTypeOf(divisor)))
      return rewriter.decline("integer division rounds");
    if (!keepsShapeOf(*node, divisor, rewriter))
      return rewriter.decline("the 1 may widen the shape");
    return rewriter.replaceIfSmaller(rewriter.create("Div", {mul.operand(1 - side), divisor}));
  }
  return rewriter.noMatch();
}

// a + (-b) -> a - b, and a - (-b) -> a + b.
Outcome absorbNeg(Node &node, Rewriter &rewriter) {
  const bool isAdd = node.opType() == "Add";
  for (int side : {1, 0})
    if (const Node *neg = producerOf(node.operand(side), "Neg"); neg && (isAdd || side == 1))
      return rewriter.replaceIfSmaller(
          rewriter.create(isAdd ? "Sub" : "Add", {node.operand(1 - side), neg->operand(0)}));
  return rewriter.noMatch();
}

// Not(a < b) -> a >= b, for integers only: with a NaN both are false.
Outcome invertComparison(Node &negation, Rewriter &rewriter) {
  static constexpr const char *opposites[] = {"Less", "GreaterOrEqual", "Greater", "LessOrEqual"};
  const Node *comparison = producerOf(negation.operand(0));
  const auto *found = comparison ? llvm::find(opposites, comparison->opType()) : std::end(opposites);
  if (found == std::end(opposites))
    return rewriter.noMatch();
  const ElementType type = rewriter.elementTypeOf(comparison->operand(0));
  const char *opposite = opposites[(found - opposites) ^ 1];
  if (type != ElementType::Int64 && type != ElementType::Int32)
    return rewriter.decline("the operands are not int32 or int64");
  if (!opsetHas(negation.graph(), opposite, type))
    return rewriter.decline(Twine("the opset lacks ") + opposite);
  return rewriter.replaceIfSmaller(rewriter.create(opposite, comparison->operands()));
}

// (x + a) + b -> x + (a + b) for integer scalars, and likewise for Sub and Mul. Reals could cancel differently.
Outcome mergeIntegerSteps(Node &outer, Rewriter &rewriter) {
  auto step = [&](const Node *node) {
    auto match = node && (node->opType() == "Mul") == (outer.opType() == "Mul") &&
                         llvm::is_contained({"Add", "Sub", "Mul"}, node->opType())
                     ? withScalar(node, node->opType())
                     : std::nullopt;
    if (match && node->opType() == "Sub")
      match->number = -match->number;
    return match && keepsShapeOf(*node, match->operand, rewriter) ? match : std::nullopt;
  };
  const ElementType type = rewriter.elementTypeOf(outer.result());
  const auto second = type == ElementType::Int64 || type == ElementType::Int32 ? step(&outer) : std::nullopt;
  const auto first = second ? step(producerOf(second->operand)) : std::nullopt;
  if (!first)
    return rewriter.noMatch();
  const bool isMul = outer.opType() == "Mul";
  const double total = isMul ? first->number * second->number : first->number + second->number;
  if (std::abs(total) > INT32_MAX)
    return rewriter.decline("the constant would be too large");
  return rewriter.replaceIfSmaller(
      rewriter.create(isMul ? "Mul" : "Add", {first->operand, scalar(rewriter, type, total)}));
}

} // namespace

Patterns arithmeticPatterns() {
  return {
      {"drop-neutral", "x + 0, x * 1 and the like -> x", "Add Sub Mul Div Pow And Or Xor", dropNeutral},
      {"drop-repeated", "Relu(Relu(x)), Not(Not(x)) and the like", {{Trait::Idempotent}, "Neg Not"}, dropRepeated},
      {"swap-where-not", "Where(Not(c), a, b) -> Where(c, b, a)", "Where", swapWhereNot},
      {"resolve-where", "Remove a Where whose choice is known", "Where", resolveWhere},
      {"mul-reciprocal", "a * (1 / b) -> a / b", "Mul", mulReciprocal},
      {"absorb-neg", "a + (-b) -> a - b", "Add Sub", absorbNeg},
      {"invert-comparison", "Not(a < b) -> a >= b for integers", "Not", invertComparison},
      {"merge-integer-steps", "(x + a) + b -> x + (a + b) for integers, and likewise Mul", "Add Sub Mul",
       mergeIntegerSteps},
  };
}

} // namespace onnxopt
