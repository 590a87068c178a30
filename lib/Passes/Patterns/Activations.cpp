// Activations that are spelt out, where the model's opset has an operator for them.
#include "Patterns/Families.h"

#include <cmath>
#include <numbers>

namespace onnxopt {
namespace {

/// A tree of Mul, of Div by numbers and of small whole powers: `coefficient` times all `factors`.
struct Product {
  explicit Product(Value *value, bool isRoot = true) { add(value, isRoot ? 0 : 1); }
  /// Whether this is about `ideal` times `x` to the power `power`.
  bool is(double ideal, const Value *x, size_t power, ElementType type) const {
    return factors.size() == power && std::cmp_equal(llvm::count(factors, x), power) &&
           isAbout(coefficient, ideal, type);
  }

  double coefficient = 1;
  SmallVector<Value *, 4> factors;

private:
  void add(Value *value, int depth) {
    // A value that something else reads, as the activation's argument is, is a factor and is not taken apart.
    const Node *node = depth < 5 && (depth == 0 || value->hasOneUse()) ? producerOf(value) : nullptr;
    if (const auto scaling = asScaling(node)) {
      coefficient *= scaling->number;
      add(scaling->operand, depth + 1);
    } else if (const auto power = withScalar(node, "Pow"); power && (power->number == 2 || power->number == 3)) {
      factors.append(static_cast<size_t>(power->number), power->operand);
    } else if (node && node->opType() == "Mul") {
      add(node->operand(0), depth + 1);
      add(node->operand(1), depth + 1);
    } else {
      factors.push_back(value);
    }
  }
};

/// Ends a fusion, provided that no constant in it added an axis.
Outcome finish(Node &root, StringRef opType, Value *x, ArrayRef<Attribute> attributes, Rewriter &rewriter) {
  const ElementType type = rewriter.elementTypeOf(x);
  if (!opsetHas(root.graph(), opType, type))
    return rewriter.decline("the opset lacks " + opType);
  if (type != ElementType::Float && type != ElementType::Float16)
    return rewriter.decline("runtimes may lack " + opType + " for that type");
  if (!sameShape(rewriter.typeOf(root.result()), rewriter.typeOf(x)))
    return rewriter.decline("a constant may widen the shape");
  return rewriter.replaceIfSmaller(rewriter.create(opType, x, attributes));
}

/// Whether `value` is sqrt(2 / pi) * (x + 0.044715 * x^3), or that with x taken out of the brackets.
bool isTanhArgument(Value *value, Value *x, ElementType type) {
  Product outer(value);
  const auto *bracket = llvm::find_if(outer.factors, [&](Value *factor) { return factor != x; });
  const Node *sum = bracket != outer.factors.end() ? producerOf(*bracket, "Add") : nullptr;
  if (!sum || !isAbout(outer.coefficient, std::sqrt(2 / std::numbers::pi), type))
    return false;
  if (const auto plusOne = withScalar(sum, "Add"))
    return outer.factors.size() == 2 && llvm::is_contained(outer.factors, x) && plusOne->number == 1 &&
           Product(plusOne->operand).is(0.044715, x, 2, type);
  Value *cubic = otherOperand(sum, x);
  return outer.factors.size() == 1 && cubic && Product(cubic).is(0.044715, x, 3, type);
}

// 0.5 * x * (1 + Erf(x / sqrt(2))) -> Gelu(x), with the factors in any order, and likewise the tanh form.
Outcome fuseGelu(Node &root, Rewriter &rewriter) {
  const Product product(root.result());
  const ElementType type = rewriter.elementTypeOf(root.result());
  for (int side = 0; side < 2 && product.factors.size() == 2; ++side) {
    Value *x = product.factors[side];
    const auto gate = withScalar(producerOf(product.factors[1 - side]), "Add");
    const Node *curve = gate ? producerOf(gate->operand) : nullptr;
    if (!curve || (curve->opType() != "Erf" && curve->opType() != "Tanh"))
      continue;
    const bool isErf = curve->opType() == "Erf";
    const Product argument(curve->operand(0));
    const bool scalesRight =
        argument.is(std::sqrt(0.5), x, 1, type) || (argument.factors == SmallVector<Value *, 4>{x} &&
                                                    isAbout(1 / argument.coefficient, std::numbers::sqrt2, type));
    if (gate->number != 1 || product.coefficient != 0.5 ||
        !(isErf ? scalesRight : isTanhArgument(curve->operand(0), x, type)))
      return rewriter.decline("the constants are not those of Gelu");
    if (isErf)
      return finish(root, "Gelu", x, {}, rewriter);
    return finish(root, "Gelu", x, Attribute::ofString("approximate", "tanh"), rewriter);
  }
  return rewriter.noMatch();
}

// Clip(x + b, 0, k) / k -> HardSigmoid(x), also where x or something else is multiplied in before the division.
Outcome fuseHardSigmoid(Node &root, Rewriter &rewriter) {
  const Product product(root.result());
  const ElementType type = rewriter.elementTypeOf(root.result());
  for (size_t side = 0; side < product.factors.size() && product.factors.size() <= 2 && product.coefficient != 1;
       ++side) {
    const auto clip = producerOf<ops::Clip>(product.factors[side]);
    const auto shift = clip ? withScalar(producerOf(clip->data()), "Add") : std::nullopt;
    if (!shift || clip->low != 0 || clip->high.value_or(0) <= 0)
      continue;
    if (!isAbout(product.coefficient, 1 / *clip->high, type) &&
        !isAbout(1 / product.coefficient, *clip->high, type))
      return rewriter.decline("the divisor is not the upper bound");
    const Attribute attributes[] = {Attribute::ofFloat("alpha", static_cast<float>(1 / *clip->high)),
                                    Attribute::ofFloat("beta", static_cast<float>(shift->number / *clip->high))};
    if (product.factors.size() == 1)
      return finish(root, "HardSigmoid", shift->operand, attributes, rewriter);
    if (type != ElementType::Float && type != ElementType::Float16)
      return rewriter.decline("runtimes may lack HardSigmoid for that type");
    Value *gated = rewriter.create(
        "Mul", {product.factors[1 - side], rewriter.create("HardSigmoid", shift->operand, attributes)});
    if (!sameShape(rewriter.typeOf(gated), rewriter.typeOf(root.result())))
      return rewriter.decline("a constant may widen the shape");
    return rewriter.replaceIfSmaller(gated);
  }
  return rewriter.noMatch();
}

// x * HardSigmoid(x) -> HardSwish(x), x * Sigmoid(x) -> Swish(x), and x * Tanh(Softplus(x)) -> Mish(x).
Outcome fuseGated(Node &mul, Rewriter &rewriter) {
  for (int side : {0, 1}) {
    Value *x = mul.operand(side);
    const Node *gate = producerOf(mul.operand(1 - side));
    const Node *softplus = gate && gate->opType() == "Tanh" ? producerOf(gate->operand(0), "Softplus") : nullptr;
    if (!gate || (softplus ? softplus : gate)->operand(0) != x)
      continue;
    if (softplus || gate->opType() == "Sigmoid")
      return finish(mul, softplus ? "Mish" : "Swish", x, {}, rewriter);
    if (gate->opType() != "HardSigmoid")
      continue;
    if (!isAbout(gate->floatAttribute("alpha", 0.2F), 1.0 / 6, ElementType::Float) ||
        gate->floatAttribute("beta", 0.5) != 0.5)
      return rewriter.decline("the constants are not those of HardSwish");
    return finish(mul, "HardSwish", x, {}, rewriter);
  }
  return rewriter.noMatch();
}

struct Clamp {
  const Node *node;
  Value *data;
  std::optional<double> low, high;
};

/// Relu, Clip, or Min or Max with a number.
std::optional<Clamp> asClamp(Node *node, Rewriter &rewriter) {
  if (const auto clip = node ? ops::Clip::match(*node) : std::nullopt)
    return Clamp{node, clip->data(), clip->low, clip->high};
  if (!node || (node->opType() != "Min" && node->opType() != "Max") || node->operands().size() != 2)
    return std::nullopt;
  const int side = scalarOf(node->operand(1)) ? 1 : 0;
  const auto bound = scalarOf(node->operand(side));
  if (!bound || !std::isfinite(*bound) || !keepsShapeOf(*node, node->operand(1 - side), rewriter))
    return std::nullopt;
  Clamp clamp{node, node->operand(1 - side), {}, {}};
  (node->opType() == "Max" ? clamp.low : clamp.high) = bound;
  return clamp;
}

// Two clamps in a row are one Clip.
Outcome mergeClamps(Node &node, Rewriter &rewriter) {
  const auto outer = asClamp(&node, rewriter),
             inner = outer ? asClamp(producerOf(outer->data), rewriter) : std::nullopt;
  if (!inner)
    return rewriter.noMatch();
  const double low = std::max(inner->low.value_or(-INFINITY), outer->low.value_or(-INFINITY));
  const double high = std::min(inner->high.value_or(INFINITY), outer->high.value_or(INFINITY));
  const ElementType type = rewriter.elementTypeOf(inner->data);
  if (low > high)
    return rewriter.decline("the ranges do not overlap");
  if (type != ElementType::Float && (rewriter.opset() < 12 || !runsOn("Clip", type, rewriter)))
    return rewriter.decline("runtimes may lack Clip for that type");
  // A Clip without a bound clamps to the largest finite number, so that would lose infinities.
  auto isOpen = [](const Clamp &clamp) { return clamp.node->opType() != "Clip"; };
  if ((std::isinf(low) || std::isinf(high)) && isOpen(*inner) && isOpen(*outer))
    return rewriter.decline("one side is left open");
  auto bound = [](double number) { return std::isinf(number) ? std::nullopt : std::optional(number); };
  return rewriter.replaceIfSmaller(ops::Clip::build(rewriter, inner->data, type, bound(low), bound(high)));
}

// Log(Softmax(x)) -> LogSoftmax(x), which stays finite where Softmax underflows.
Outcome fuseLogSoftmax(Node &log, Rewriter &rewriter) {
  const Node *softmax = producerOf(log.operand(0), "Softmax");
  if (!softmax)
    return rewriter.noMatch();
  return rewriter.replaceIfSmaller(rewriter.create("LogSoftmax", softmax->operands(), softmax->attributes()));
}

} // namespace

Patterns activationPatterns() {
  return {
      {"fuse-gelu", "Recognise Gelu in its erf and tanh forms", "Mul Div", fuseGelu},
      {"fuse-hard-sigmoid", "Recognise HardSigmoid", "Mul Div", fuseHardSigmoid},
      {"fuse-gated", "Recognise HardSwish, Swish and Mish", "Mul", fuseGated},
      {"merge-clamps", "Merge two of Relu, Clip, Min and Max into a Clip", "Relu Clip Min Max", mergeClamps},
      {"fuse-log-softmax", "Log(Softmax(x)) -> LogSoftmax(x)", "Log", fuseLogSoftmax},
  };
}

} // namespace onnxopt
