// Algebra on elementwise operators. Nothing here assumes that a value is finite or not NaN.
#include "Patterns/Families.h"

#include <llvm/ADT/StringSwitch.h>

#include <algorithm>
#include <cmath>

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

/// Whether the sign of a zero in `value` could turn into that of an infinity.
bool isDividedBy(const Value &value) {
  return llvm::any_of(value.uses(), [](const Use &use) {
    const Node *user = use.user();
    const ops::Row *row = user ? ops::rowOf(*user) : nullptr;
    return row && (row->range == ops::Range::Reciprocal || row->roleOf(use.index()) == ops::Role::Divisor);
  });
}

bool hasNeutralElement(const ops::Row &row) { return row.neutral.has_value(); }

// x + 0, x - 0, x * 1, x / 1, x ^ 1, x and true, x or false -> x. The constant must be exact and must not widen x.
Outcome dropNeutral(Node &node, Rewriter &rewriter) {
  if (node.operands().size() != 2)
    return rewriter.noMatch();
  const double neutral = *ops::rowOf(node)->neutral;
  for (int side : {1, 0}) {
    Value *kept = node.operand(1 - side);
    if (fillOf(node.operand(side)) != neutral || (side == 0 && !ops::commutes(node)))
      continue;
    if (!keepsShapeOf(node, kept, rewriter))
      return rewriter.decline("the constant may widen the shape");
    if (node.opType() == "Add" && isReal(rewriter.elementTypeOf(kept)) && isDividedBy(*node.result()))
      return rewriter.decline("it turns -0 into +0 before a division");
    return rewriter.replaceWith(kept);
  }
  return rewriter.noMatch();
}

bool isFutileTwice(const ops::Row &row) { return row.has(ops::Property::Idempotent | ops::Property::Involution); }

// f(f(x)) -> f(x) for Relu and the like, and -> x for Neg and Not.
Outcome dropRepeated(Node &node, Rewriter &rewriter) {
  const Node *inner = ops::knownProducerOf(node.operand(0));
  if (!inner || ops::rowOf(*inner) != ops::rowOf(node) || inner->result() != node.operand(0))
    return rewriter.noMatch();
  auto isEqual = [](const Attribute &a, const Attribute &b) { return a.name() == b.name() && a.equals(b); };
  if (!llvm::equal(node.attributes(), inner->attributes(), isEqual) ||
      node.operands().drop_front() != inner->operands().drop_front())
    return rewriter.noMatch();
  return rewriter.replaceWith(ops::has(node, ops::Property::Idempotent) ? inner->result() : inner->operand(0));
}

Outcome swapWhereNot(Node &where, Rewriter &rewriter) {
  const Node *negation = producerOf(where.operand(0), "Not");
  if (!negation)
    return rewriter.noMatch();
  if (rewriter.target().has(targets::Quirk::WhereDropsSignOfZero) && isDividedBy(*where.result()))
    return rewriter.decline("the sign of a zero may matter");
  return rewriter.replaceWith(rewriter.create("Where", {negation->operand(0), where.operand(2), where.operand(1)}));
}

// Where with a constant condition, or the same value on both sides.
Outcome resolveWhere(Node &where, Rewriter &rewriter) {
  const auto condition = where.operand(1) == where.operand(2) ? 1.0 : fillOf(where.operand(0));
  if (!condition)
    return rewriter.noMatch();
  Value *chosen = where.operand(*condition != 0 ? 1 : 2);
  if (!keepsShapeOf(where, chosen, rewriter))
    return rewriter.decline("the other operands may widen the shape");
  return rewriter.replaceWith(chosen);
}

// a * (1 / b) -> a / b.
Outcome mulReciprocal(Node &mul, Rewriter &rewriter) {
  Value *dividend = nullptr, *divisor = nullptr;
  Node *reciprocal = nullptr;
  const auto one = m_Where([](const Value *value) { return scalarOf(value) == 1; });
  const auto inverse = m_AnyOf(m_Op("Reciprocal", m_Value(divisor)), m_Div(one, m_Value(divisor)));
  if (!matches(mul, m_Mul(m_Value(dividend), m_Node(reciprocal, inverse))))
    return rewriter.noMatch();
  if (!isReal(rewriter.elementTypeOf(divisor)))
    return rewriter.decline("integer division rounds");
  if (!keepsShapeOf(*reciprocal, divisor, rewriter))
    return rewriter.decline("the 1 may widen the shape");
  return rewriter.replaceIfSmaller(rewriter.create("Div", {dividend, divisor}));
}

// a + (-b) -> a - b, and a - (-b) -> a + b.
Outcome absorbNeg(Node &node, Rewriter &rewriter) {
  Value *a = nullptr, *b = nullptr;
  if (matches(node, m_Add(m_Value(a), m_Op("Neg", m_Value(b)))))
    return rewriter.replaceIfSmaller(rewriter.create("Sub", {a, b}));
  if (matches(node, m_Sub(m_Value(a), m_Op("Neg", m_Value(b)))))
    return rewriter.replaceIfSmaller(rewriter.create("Add", {a, b}));
  return rewriter.noMatch();
}

// Not(a < b) -> a >= b, for integers only: with a NaN both are false.
Outcome invertComparison(Node &negation, Rewriter &rewriter) {
  const Node *comparison = producerOf(negation.operand(0));
  const StringRef opposite = llvm::StringSwitch<StringRef>(comparison ? comparison->opType() : "")
                                 .Case("Less", "GreaterOrEqual")
                                 .Case("GreaterOrEqual", "Less")
                                 .Case("Greater", "LessOrEqual")
                                 .Case("LessOrEqual", "Greater")
                                 .Default("");
  if (opposite.empty())
    return rewriter.noMatch();
  const ElementType type = rewriter.elementTypeOf(comparison->operand(0));
  if (type != ElementType::Int64 && type != ElementType::Int32)
    return rewriter.decline("the operands are not int32 or int64");
  if (!opsetHas(negation.graph(), opposite, type))
    return rewriter.decline("the opset lacks " + opposite);
  return rewriter.replaceIfSmaller(rewriter.create(opposite, comparison->operands()));
}

/// `x * number` if `multiplies`, and else `x + number` or `x - number`, where the number adds no axis.
std::optional<WithScalar> asIntegerStep(const Node *node, bool multiplies, Rewriter &rewriter) {
  auto step = withScalar(node, multiplies ? "Mul" : "Add");
  if (const auto difference = multiplies ? std::nullopt : withScalar(node, "Sub"))
    step = WithScalar{difference->operand, -difference->number};
  return step && keepsShapeOf(*node, step->operand, rewriter) ? step : std::nullopt;
}

// (x + a) + b -> x + (a + b) for integer scalars, and likewise for Sub and Mul. Reals could cancel differently.
Outcome mergeIntegerSteps(Node &outer, Rewriter &rewriter) {
  const ElementType type = rewriter.elementTypeOf(outer.result());
  if (type != ElementType::Int64 && type != ElementType::Int32)
    return rewriter.noMatch();
  const bool isMul = outer.opType() == "Mul";
  const auto second = asIntegerStep(&outer, isMul, rewriter);
  const auto first = second ? asIntegerStep(producerOf(second->operand), isMul, rewriter) : std::nullopt;
  if (!first)
    return rewriter.noMatch();
  const double total = isMul ? first->number * second->number : first->number + second->number;
  if (std::abs(total) > INT32_MAX)
    return rewriter.decline("the constant would be too large");
  return rewriter.replaceIfSmaller(
      rewriter.create(isMul ? "Mul" : "Add", {first->operand, scalar(rewriter, type, total)}));
}

} // namespace

Patterns arithmeticPatterns() {
  return {
      {"drop-neutral", "x + 0, x * 1 and the like -> x", hasNeutralElement, dropNeutral},
      {"drop-repeated", "Relu(Relu(x)), Not(Not(x)) and the like", isFutileTwice, dropRepeated},
      {"swap-where-not", "Where(Not(c), a, b) -> Where(c, b, a)", "Where", swapWhereNot},
      {"resolve-where", "Remove a Where whose choice is known", "Where", resolveWhere},
      {"mul-reciprocal", "a * (1 / b) -> a / b", "Mul", unlessRoundingMatters(mulReciprocal)},
      {"absorb-neg", "a + (-b) -> a - b", "Add Sub", absorbNeg},
      {"invert-comparison", "Not(a < b) -> a >= b for integers", "Not", invertComparison},
      {"merge-integer-steps", "(x + a) + b -> x + (a + b) for integers, and likewise Mul", "Add Sub Mul",
       mergeIntegerSteps},
  };
}

} // namespace onnxopt
