// For a target without bools. A condition is a float that is 0 or 1. Each lowering casts its operands from bool and
// its result back to bool, and skip-inner-cast then removes those Casts in pairs.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

#include <cfloat>
#include <llvm/ADT/SetVector.h>

namespace onnxopt::lowerings {
namespace {

using enum ElementType;

void requireNoBools(const Site &site) { require(site.rewriter.target().needs().lacks(Bool)); }

/// 1 where a > b, and else 0.
Term exceeds(const Term &a, const Term &b) { return op("Relu", op("Sign", a - b)); }

Term compareBySign(const Site &site) {
  requireNoBools(site);
  const bool isLess = site.node.opType().starts_with("Less");
  require(site[0].value() != site[1].value(), "arithmetic cannot find a NaN");
  // Two infinities must not be subtracted.
  const bool areComputed = isReal(site[0].element()) && !site[0].tensor() && !site[1].tensor();
  auto operand = [&](size_t index) { return areComputed ? finite(inFloat(site[index])) : inFloat(site[index]); };
  const Term a = operand(isLess ? 1 : 0), b = operand(isLess ? 0 : 1);
  if (const auto bound = matchers::scalarOf(site[1].value()); site.is("Equal") && bound && std::isinf(*bound)) {
    const Term largest = a.numbers(site[1].staticShape(), *bound > 0 ? FLT_MAX : -FLT_MAX);
    return (*bound > 0 ? exceeds(a, largest) : exceeds(largest, a)).cast(Bool);
  }
  require(!holdsInfinity(site[0]) && !holdsInfinity(site[1]), "it compares with an infinity");
  if (site.is("Equal"))
    return (1 - op("Abs", op("Sign", a - b))).cast(Bool);
  return (site.node.opType().ends_with("OrEqual") ? 1 - exceeds(b, a) : exceeds(a, b)).cast(Bool);
}

Term logicByArithmetic(const Site &site) {
  requireNoBools(site);
  const Term a = site[0].cast(Float);
  if (site.is("Not"))
    return (1 - a).cast(Bool);
  const Term b = site[1].cast(Float);
  if (site.is("Xor"))
    return op("Abs", a - b).cast(Bool);
  return (site.is("And") ? a * b : op("Max", {a, b})).cast(Bool);
}

/// What a few steps back prove of a value: that it is at least 0, or even above it.
enum class Sign { Any, NotNegative, Positive };

Sign signOf(const Value *value, int steps = 8) {
  if (const Tensor tensor = constantOf(value)) {
    const double least = tensor.isNumeric() && tensor.numElements() > 0 ? std::ranges::min(tensor.reals()) : -1;
    if (least > 0)
      return Sign::Positive;
    return least == 0 ? Sign::NotNegative : Sign::Any;
  }
  const Node *node = steps > 0 ? producerOf(value) : nullptr;
  if (!node)
    return Sign::Any;
  auto ofOperand = [&](size_t index) { return signOf(node->operand(index), steps - 1); };
  const StringRef opType = node->opType();
  const bool squares = (opType == "Mul" && node->operand(0) == node->operand(1)) ||
                       (opType == "Pow" && matchers::scalarOf(node->operand(1)) == 2);
  if (squares || llvm::is_contained({"Abs", "Exp", "ReduceL2", "Relu", "Sigmoid", "Softplus"}, opType))
    return Sign::NotNegative;
  if (ops::rearranges(*node) || llvm::is_contained({"ReduceMean", "ReduceSum", "Sqrt"}, opType))
    return ofOperand(0);
  if (opType == "Clip" && node->operand(1))
    return ofOperand(1);
  if (node->operands().size() != 2 || (opType != "Add" && opType != "Max"))
    return Sign::Any;
  const auto [lower, higher] = std::minmax({ofOperand(0), ofOperand(1)});
  return opType == "Add" && lower == Sign::Any ? Sign::Any : higher;
}

/// Whether the node may get numbers for which it is undefined.
bool mayMakeNaN(const Node &node) {
  const StringRef opType = node.opType();
  if (opType == "Div" || opType == "Mod")
    return !constantOf(node.operand(1)) && signOf(node.operand(1)) != Sign::Positive;
  if (opType == "Pow") {
    const auto exponent = matchers::scalarOf(node.operand(1));
    const bool isProduct = exponent && *exponent >= 0 && *exponent == std::floor(*exponent);
    return !isProduct && signOf(node.operand(0)) != Sign::Positive;
  }
  if (opType == "Sqrt")
    return signOf(node.operand(0)) == Sign::Any;
  // The infinity of these at 0 is one step from a NaN.
  if (opType == "Log" || opType == "Reciprocal")
    return signOf(node.operand(0)) != Sign::Positive;
  return llvm::is_contained({"Acos", "Acosh", "Asin", "Atanh"}, opType);
}

/// Looks back as far as each element stays by itself. Behind a layer, no Where could pick a NaN out again.
bool mayHoldNaN(const Value *start) {
  constexpr size_t maxValues = 4096;
  llvm::SetVector<const Value *> values;
  values.insert(start);
  for (size_t next = 0; next < values.size(); ++next) {
    const Node *node = producerOf(values[next]);
    if (!node || !(ops::isElementwise(*node) || ops::rearranges(*node) || ops::is(*node, ops::Kind::Joining)))
      continue;
    if (mayMakeNaN(*node) || values.size() > maxValues)
      return true;
    insertAll(values, node->operands());
  }
  return false;
}

// Max(Min(yes, limit), Min(no, -limit)), where the limit is infinite and has the sign of the condition. Unlike a
// product by 0, that is right for infinities too.
Term chooseByClamps(const Site &site) {
  requireNoBools(site);
  const Term yes = site[1], no = site[2];
  require(isReal(yes.element()));
  auto isFiniteConstant = [](const Term &x) { return x.tensor() && !holdsInfinity(x); };
  require(!isFiniteConstant(yes) || !isFiniteConstant(no));
  require(!mayHoldNaN(yes.value()) && !mayHoldNaN(no.value()) && !producerOf(site[0].value(), "IsNaN"),
          "the values that it leaves out may be NaN");
  // The infinity is computed, since converters stumble over one that is a constant.
  const Term limit = (site[0].cast(Float) * 4 - 2) * FLT_MAX;
  auto clamped = [&](const Term &x, const Term &bound) -> Term {
    const bool isLowest = matchers::scalarOf(x.value()) == -INFINITY && x.rank() <= bound.rank();
    return isLowest ? Term() : op("Min", {inFloat(x), bound});
  };
  const Term first = clamped(yes, limit), second = clamped(no, -limit), either = first ? first : second;
  return (first && second ? op("Max", {first, second}) : either).cast(yes.element());
}

} // namespace

Term inFloat(const Term &x) {
  constexpr double maxWholeFloat = 1 << 24;
  const ElementType type = x.element();
  require(holdsExactly(Float, type) ||
              (isInteger(type) && Intervals(x.rewriter().shapes()).of(x.value()).magnitude() <= maxWholeFloat),
          "its values are not proved to fit in float", Refusal::Cause::Unproved);
  return x.cast(Float);
}

Term finite(const Term &x) { return x.clip(-FLT_MAX, FLT_MAX); }

bool holdsInfinity(const Term &x) {
  return x.tensor() && !llvm::all_of(x.tensor().reals(), [](double number) { return std::isfinite(number); });
}

Lowerings floatOnlyLowerings() {
  return {
      lowering("compare-by-sign", "Without bools: a comparison -> Sub and Sign",
               "Equal Greater GreaterOrEqual Less LessOrEqual", compareBySign),
      lowering("logic-by-arithmetic", "Without bools: And, Or, Xor and Not -> Mul, Max and Sub", "And Not Or Xor",
               logicByArithmetic),
      lowering("where-by-clamps", "Without bools: Where -> Min and Max", "Where", chooseByClamps),
  };
}

} // namespace onnxopt::lowerings
