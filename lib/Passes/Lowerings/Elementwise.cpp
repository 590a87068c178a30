// Arithmetic, comparisons and logic, each in terms of the others.
#include "Lowerings/Families.h"

#include "Lowerings/Formulas.h"
#include <cfloat>
#include <cmath>

namespace onnxopt::lowerings {
namespace {

Term swapComparison(const Site &site) {
  StringRef name = site.node.opType();
  const bool isLess = name.consume_front("Less");
  name.consume_front("Greater");
  return op(((isLess ? "Greater" : "Less") + name).str(), {site[1], site[0]});
}

Term equalByOrder(const Site &site) {
  const Term a = site[0], b = site[1];
  if (a.element() == ElementType::Bool)
    return ~op("Xor", {a, b});
  if (isInteger(a.element()))
    return ~((a > b) | (b > a));
  return op("GreaterOrEqual", {a, b}) & op("GreaterOrEqual", {b, a});
}

Term orderOrEqual(const Site &site) {
  const Term high = site[site.is("LessOrEqual") ? 1 : 0], low = site[site.is("LessOrEqual") ? 0 : 1];
  return isInteger(high.element()) ? ~(low > high) : (high > low) | op("Equal", {high, low});
}

// Only a NaN is neither above -1 nor below 1.
Term isNotANumber(const Site &site) {
  require(!site.rewriter.target().needs().lacks(ElementType::Bool), "arithmetic cannot find a NaN");
  return ~((site[0] > -1) | (site[0] < 1));
}

Term logicByDuality(const Site &site) { return ~op(site.is("Or") ? "And" : "Or", {~site[0], ~site[1]}); }

Term isInfinite(const Site &site) {
  const Term x = site[0].widened();
  const double largest = x.element() == ElementType::Double ? DBL_MAX : FLT_MAX;
  return (x > (site.integer("detect_positive", 1) != 0 ? largest : INFINITY)) |
         (x < (site.integer("detect_negative", 1) != 0 ? -largest : -INFINITY));
}

// [1, 1, n] -> [n], which broadcasts alike beside an operand of the full rank.
Term trimConstantRank(const Site &site) {
  Terms operands = site.operands();
  require(operands.size() == 2 && site.cause() == Refusal::Cause::Form);
  const size_t side = operands[1].tensor() ? 1 : 0;
  const Tensor tensor = operands[side].tensor();
  require(tensor && tensor.rank() > 1 && tensor.rank() <= operands[1 - side].rank() && tensor.dims()[0] == 1);
  operands[side] = site.constant(tensor.reshaped(tensor.dims().drop_while([](int64_t dim) { return dim == 1; })));
  return site.same(operands)[0];
}

// OpenCV takes an Add straight after a MatMul for its bias. A Sub it leaves alone.
Term addBySub(const Site &site) {
  const size_t side = site[1].tensor() ? 1 : 0;
  require(site[side].tensor() && isReal(site[side].element()));
  return site[1 - side] - -site[side];
}

Term expandOperands(const Site &site) {
  require(site.cause() == Refusal::Cause::Form || site.cause() == Refusal::Cause::Rank);
  const Type full = site.resultType();
  Terms operands = site.operands();
  requireStatic(full.hasRank(), "a rank is unknown");
  Lengths lengths;
  for (const int64_t axis : llvm::seq(-full.rank(), int64_t(0))) {
    const auto *owner =
        llvm::find_if(operands, [&](const Term &x) { return provablyEqual(x.type().dim(axis), full.dim(axis)); });
    requireStatic(owner != operands.end(), "a length is dynamic, and may be broadcast");
    lengths.push_back(owner->length(axis));
  }
  // The first operands are expanded only if that of the last is not enough.
  for (Term &operand : llvm::reverse(operands)) {
    if (operand.type().numElements().is(1))
      continue;
    operand = operand.expand(lengths);
    const Term result = site.same(operands)[0];
    if (!site.rewriter.target().objectionTo(*result.value()->producer(), site.rewriter.shapes()))
      return result;
  }
  decline();
}

Term chainOperands(const Site &site) {
  const bool adds = site.is("Sum") || site.is("Mean");
  const Terms operands = site.operands();
  require(adds || operands.size() != 2);
  Term total = operands[0];
  for (const Term &operand : llvm::drop_begin(operands))
    total = op(adds ? "Add" : site.node.opType(), {total, operand});
  return site.is("Mean") ? total / static_cast<double>(operands.size()) : total;
}

Term extremeByChoice(const Site &site) {
  require(site.node.operands().size() == 2);
  const Term a = site[0], b = site[1];
  const Term takesFirst = site.is("Max") ? a > b : a < b;
  return where(isReal(a.element()) ? takesFirst | op("IsNaN", a) : takesFirst, a, b);
}

Term clipByExtremes(const Site &site) {
  Term x = site[0], low = site.is("Relu") ? x.number(0) : site[1], high = site[2];
  if (site.node.attribute("min"))
    low = x.number(site.number("min", 0));
  if (site.node.attribute("max"))
    high = x.number(site.number("max", 0));
  if (low && constantSplat(low.value()) != -INFINITY)
    x = op("Max", {x, low});
  return high && constantSplat(high.value()) != INFINITY ? op("Min", {x, high}) : x;
}

Term absByRelu(const Site &site) {
  require(isReal(site[0].element()));
  return op("Relu", site[0]) + op("Relu", -site[0]);
}

// Without an upper bound, a Clip stops at the largest finite number.
Term reluByClip(const Site &site) {
  return site[0].clip(0, isReal(site[0].element()) ? std::optional<double>(INFINITY) : std::nullopt);
}

Term chooseWithoutWhere(const Site &site) {
  const Term condition = site[0], yes = site[1], no = site[2];
  if (yes.element() == ElementType::Bool)
    return (condition & yes) | (~condition & no);
  // An infinity times 0 would be a NaN.
  auto isFinite = [](const Term &x) { return x.tensor() && !holdsInfinity(x); };
  require(isInteger(yes.element()) || (isReal(yes.element()) && isFinite(yes) && isFinite(no)),
          "the values that it leaves out may be infinite");
  const Term share = condition.cast(yes.element());
  return share * yes + (1 - share) * no;
}

Term simpleArithmetic(const Site &site) {
  const Term x = site[0];
  if (site.is("Neg"))
    return x * -1;
  if (site.is("Sub"))
    return x + -site[1];
  if (site.is("Reciprocal"))
    return 1 / x;
  if (site.is("Ceil"))
    return -op("Floor", -x);
  if (site.is("Abs"))
    return isReal(x.element()) || isSignedInteger(x.element()) ? op("Max", {x, -x}) : x;
  if (site.is("Sign"))
    return where(x > 0, x.number(1), where(x < 0, x.number(-1), x));
  if (site.is("Tan"))
    return op("Sin", x) / op("Cos", x);
  if (site.is("Xor"))
    return (x | site[1]) & ~(x & site[1]);
  require(isSignedInteger(x.element()));
  return -1 - x;
}

Term multiplyByReciprocal(const Site &site) {
  const Tensor divisor = site[1].tensor();
  require(divisor && isReal(divisor.elementType()));
  std::vector<double> factors = divisor.reals();
  for (double &factor : factors)
    factor = 1 / factor;
  const Tensor tensor = builders::finiteTensor(divisor.elementType(), divisor.dims(), factors);
  require(tensor && !matchers::magnifierOfRounding(site.node.result()),
          "the reciprocal of its divisor is not exact enough");
  return site[0] * site.constant(tensor);
}

// (u * c) * x, or (u * x) * c -> (x * c) * u, where u is 1 + Tanh or 1 + Erf. That is how most exporters write a
// Gelu.
Term scaleOtherFactor(const Site &site) {
  require(site.cause() == Refusal::Cause::Form && isReal(site[0].element()));
  for (const size_t side : {0, 1}) {
    const Node *inner = producerOf(site.node.operand(side), "Mul");
    if (!inner)
      continue;
    Terms factors = {site.term(inner->operand(0)), site.term(inner->operand(1)), site[1 - side]};
    const auto *scale = llvm::find_if(factors, [](const Term &each) { return matchers::scalarOf(each.value()); });
    auto isSumOfCurve = [](const Term &each) {
      const Node *add = producerOf(each.value(), "Add");
      return add && llvm::any_of(add->operands(), [](const Value *term) {
               return producerOf(term, "Tanh") || producerOf(term, "Erf");
             });
    };
    const auto *sum = llvm::find_if(factors, isSumOfCurve);
    const auto *other = llvm::find_if(factors, [&](const Term &each) { return &each != scale && &each != sum; });
    if (scale != factors.end() && sum != factors.end() && std::abs(*matchers::scalarOf(scale->value())) <= 1)
      return *other * *scale * *sum;
  }
  decline();
}

// Log(x * c + b) -> Log(x * (c / s) + b / s) + Log(s), for a c that would overflow a 16-bit float. Spectrograms are
// compressed in this way.
Outcome scaleAfterLog(Node &product, Rewriter &rewriter) {
  const auto scaling = matchers::withScalar(&product, "Mul");
  Node *sum = product.result()->soleUser();
  const auto shift = matchers::withScalar(sum, "Add");
  Node *logarithm = shift ? sum->result()->soleUser() : nullptr;
  if (!scaling || scaling->number <= Interval::of(ElementType::Float16).high || !logarithm ||
      !isOp(*logarithm, "Log"))
    return rewriter.noMatch();
  if (!matchers::keepsShapeOf(*logarithm, scaling->operand, rewriter))
    return rewriter.decline("a constant may add axes");
  constexpr double smallScale = 128;
  const Term x(rewriter, scaling->operand);
  const double excess = scaling->number / smallScale;
  rewriter.replace(*logarithm, (op("Log", x * smallScale + shift->number / excess) + std::log(excess)).value());
  return rewriter.done();
}

Term powerByProducts(const Site &site) {
  constexpr double maxFactors = 8;
  const double exponent = required(matchers::scalarOf(site.node.operand(1)));
  const Term x = site[0];
  require(matchers::keepsShapeOf(site.node, x.value(), site.rewriter));
  if (exponent == 0.5 && isReal(x.element()))
    return op("Sqrt", x);
  require(exponent == std::floor(exponent) && exponent >= 1 && exponent <= maxFactors);
  Term result = x;
  for (int count = 1; count < static_cast<int>(exponent); ++count)
    result = result * x;
  return result;
}

// A half goes to the even neighbour.
Term roundByFloor(const Site &site) {
  const Term x = site[0], below = op("Floor", x), rest = x - below;
  const Term isOdd = below - op("Floor", below * 0.5) * 2 > 0.5;
  return below + ((rest > 0.5) | (~(rest < 0.5) & isOdd)).cast(x.element());
}

Term remainderByDivision(const Site &site) {
  const Term a = site[0], b = site[1];
  require(isInteger(a.element()), "no formula gives the exact remainder of floats");
  const Term rest = a - a / b * b;
  if (site.flag("fmod") || !isSignedInteger(a.element()))
    return rest;
  return rest + b * (((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0))).cast(a.element());
}

Term passOn(const Site &site) {
  require(!site.is("Cast") || site[0].element() == site.resultType().elementType());
  require(site.rewriter.context().isPure(site.node), "it may be in training mode");
  return site[0];
}

} // namespace

Lowerings elementwiseLowerings() {
  return {
      lowering("trim-constant-rank", "Drop the leading axes of length 1 of a constant that is broadcast",
               {ops::Kind::Broadcasting}, trimConstantRank),
      lowering("expand-operands", "Expand the operands that a node would broadcast", {ops::Kind::Broadcasting},
               expandOperands),
      lowering("add-by-sub", "Add of a constant -> Sub", "Add", addBySub),
      lowering("swap-comparison", "Less(a, b) -> Greater(b, a), and the like",
               "Less LessOrEqual Greater GreaterOrEqual", swapComparison),
      lowering("equal-by-order", "Equal -> two comparisons", "Equal", equalByOrder),
      lowering("order-or-equal", "GreaterOrEqual and LessOrEqual -> Greater and Equal",
               "GreaterOrEqual LessOrEqual", orderOrEqual),
      lowering("logic-by-duality", "Or -> Not and And, and the other way round", "And Or", logicByDuality),
      lowering("is-nan-by-order", "IsNaN -> two comparisons", "IsNaN", isNotANumber),
      lowering("is-inf-by-order", "IsInf -> two comparisons", "IsInf", isInfinite),
      lowering("chain-operands", "Sum, Mean, Max and Min -> nodes of two operands", "Sum Mean Max Min",
               chainOperands),
      lowering("extreme-by-where", "Max and Min -> Where", "Max Min", extremeByChoice),
      lowering("relu-by-clip", "Relu -> Clip", "Relu", reluByClip),
      lowering("clip-by-extremes", "Clip and Relu -> Max and Min", "Clip Relu", clipByExtremes),
      lowering("where-by-arithmetic", "Where on bools, integers or finite constants -> logic or products", "Where",
               chooseWithoutWhere),
      lowering("lower-arithmetic",
               "Neg, Sub, Reciprocal, Ceil, Abs, Sign, Tan, Xor and BitwiseNot -> their neighbours",
               "Neg Sub Reciprocal Ceil Abs Sign Tan Xor BitwiseNot", simpleArithmetic),
      lowering("abs-by-relu", "Abs -> Relu", "Abs", absByRelu),
      lowering("div-by-reciprocal", "Div by a constant -> Mul", "Div", multiplyByReciprocal),
      lowering("scale-other-factor", "Regroup the last two products of a Gelu that is spelt out", "Mul",
               scaleOtherFactor),
      Pattern("scale-after-log", "Log(x * c + b) with a huge c -> the same with a small one, plus a constant",
              "Mul", scaleAfterLog)
          .allowGrowth(),
      lowering("pow-by-products", "Pow with a small constant exponent -> Mul or Sqrt", "Pow", powerByProducts),
      lowering("round-by-floor", "Round -> Floor", "Round", roundByFloor),
      lowering("mod-by-division", "Mod of integers -> Div", "Mod", remainderByDivision),
      lowering("pass-on", "Remove an Identity, a Cast to the same type, or a Dropout outside training",
               "Cast Identity Dropout", passOn),
  };
}

} // namespace onnxopt::lowerings
