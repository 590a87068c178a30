// Activations that are spelt out, where the model's opset has an operator for them.
#include "Patterns/Families.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace onnxopt {

using namespace builders;
using namespace matchers;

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
  static constexpr int maxDepth = 5;

  void add(Value *value, int depth) {
    // A value that something else reads, as the activation's argument is, is a factor and is not taken apart.
    const Node *node = depth < maxDepth && (depth == 0 || value->hasOneUse()) ? producerOf(value) : nullptr;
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
  if (type == ElementType::Double)
    return rewriter.decline(opType + " has its constants in float32");
  if (!targetRuns(opType, type, rewriter))
    return rewriter.decline(rewriter.target().name() + " cannot run " + opType + " on that type");
  if (!sameShape(rewriter.typeOf(root.result()), rewriter.typeOf(x)))
    return rewriter.decline("a constant may widen the shape");
  return rewriter.replaceIfSmaller(rewriter.create(opType, x, attributes));
}

/// Whether `value` is x / sqrt(2).
bool isErfArgument(Value *value, Value *x, ElementType type) {
  const Product argument(value);
  if (argument.factors != SmallVector<Value *, 4>{x})
    return false;
  return isAbout(argument.coefficient, std::sqrt(0.5), type) ||
         isAbout(1 / argument.coefficient, std::numbers::sqrt2, type);
}

/// Whether `value` is sqrt(2 / pi) * (x + 0.044715 * x^3), or that with x taken out of the brackets.
bool isTanhArgument(Value *value, Value *x, ElementType type) {
  constexpr double cubicFactor = 0.044715;
  const Product outer(value);
  const auto *bracket = llvm::find_if(outer.factors, [&](Value *factor) { return factor != x; });
  if (bracket == outer.factors.end() || !isAbout(outer.coefficient, std::sqrt(2 / std::numbers::pi), type))
    return false;
  Value *term = nullptr;
  if (outer.factors.size() == 1)
    return matches(*bracket, m_Add(m_Specific(x), m_Value(term))) && Product(term).is(cubicFactor, x, 3, type);
  return outer.factors.size() == 2 && llvm::is_contained(outer.factors, x) &&
         matches(*bracket, m_Add(m_Value(term), m_Number(1))) && Product(term).is(cubicFactor, x, 2, type);
}

// 0.5 * x * (1 + Erf(x / sqrt(2))) -> Gelu(x), with the factors in any order, and likewise the tanh form.
Outcome fuseGelu(Node &root, Rewriter &rewriter) {
  const Product product(root.result());
  if (product.factors.size() != 2)
    return rewriter.noMatch();
  const ElementType type = rewriter.elementTypeOf(root.result());
  for (int side : {0, 1}) {
    Value *x = product.factors[side], *gate = product.factors[1 - side], *argument = nullptr;
    double offset = 0;
    const bool isErf = matches(gate, m_Add(m_Op("Erf", m_Value(argument)), m_Scalar(offset)));
    if (!isErf && !matches(gate, m_Add(m_Op("Tanh", m_Value(argument)), m_Scalar(offset))))
      continue;
    const bool hasRightArgument = isErf ? isErfArgument(argument, x, type) : isTanhArgument(argument, x, type);
    if (offset != 1 || product.coefficient != 0.5 || !hasRightArgument)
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
  if (product.factors.size() > 2 || product.coefficient == 1)
    return rewriter.noMatch();
  for (size_t side = 0; side < product.factors.size(); ++side) {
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
    if (type == ElementType::Double || !targetRuns("HardSigmoid", type, rewriter))
      return rewriter.decline("there is no HardSigmoid for that type");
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
  Value *x = nullptr;
  Node *gate = nullptr;
  if (matches(mul, m_Mul(m_Value(x), m_Op("Sigmoid", m_Deferred(x)))))
    return finish(mul, "Swish", x, {}, rewriter);
  if (matches(mul, m_Mul(m_Value(x), m_Op("Tanh", m_Op("Softplus", m_Deferred(x))))))
    return finish(mul, "Mish", x, {}, rewriter);
  if (!matches(mul, m_Mul(m_Value(x), m_Node(gate, m_Op("HardSigmoid", m_Deferred(x))))))
    return rewriter.noMatch();
  if (!isAbout(gate->floatAttribute("alpha", 0.2F), 1.0 / 6, ElementType::Float) ||
      gate->floatAttribute("beta", 0.5) != 0.5)
    return rewriter.decline("the constants are not those of HardSwish");
  return finish(mul, "HardSwish", x, {}, rewriter);
}

/// Where a Clip has no bound, it clamps to the largest finite number of its type. This stands for that number.
constexpr double largestFinite = DBL_MAX;

struct Clamp {
  Value *data;
  double low = -INFINITY, high = INFINITY;
  bool isClip = false;
};

/// Relu, Clip, or Min or Max with a number.
std::optional<Clamp> asClamp(Node *node, Rewriter &rewriter) {
  if (!node)
    return std::nullopt;
  if (isOp(*node, "Relu"))
    return Clamp{.data = node->operand(0), .low = 0};
  if (const auto clip = ops::Clip::match(*node))
    return Clamp{clip->data(), clip->low.value_or(-largestFinite), clip->high.value_or(largestFinite), true};
  Clamp clamp{nullptr};
  const bool isClamp = matches(*node, m_Op("Max", m_Value(clamp.data), m_Scalar(clamp.low))) ||
                       matches(*node, m_Op("Min", m_Value(clamp.data), m_Scalar(clamp.high)));
  if (!isClamp || std::isnan(clamp.low) || std::isnan(clamp.high) || !keepsShapeOf(*node, clamp.data, rewriter))
    return std::nullopt;
  return clamp;
}

// Two clamps in a row are one Clip.
Outcome mergeClamps(Node &node, Rewriter &rewriter) {
  const auto outer = asClamp(&node, rewriter);
  const auto inner = outer ? asClamp(producerOf(outer->data), rewriter) : std::nullopt;
  if (!inner)
    return rewriter.noMatch();
  const double low = std::max(inner->low, outer->low), high = std::min(inner->high, outer->high);
  const ElementType type = rewriter.elementTypeOf(inner->data);
  if (low > high || inner->low > inner->high || outer->low > outer->high)
    return rewriter.decline("the ranges do not overlap");
  // Before opset 11 the bounds are float32 attributes.
  if (!targetRuns("Clip", type, rewriter) || (type == ElementType::Double && rewriter.opset() < 11))
    return rewriter.decline("there is no Clip for that type");
  if ((std::isinf(low) || std::isinf(high)) && !inner->isClip && !outer->isClip)
    return rewriter.decline("one side is left open");
  auto bound = [&](double number) -> std::optional<double> {
    if (std::abs(number) == largestFinite || (std::isinf(number) && !isReal(type)))
      return std::nullopt;
    return number;
  };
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

bool endsFusedActivation(const Node &root, Rewriter &rewriter) {
  if (!rewriter.target().fuses(targets::Fusion::SpeltOutActivations))
    return false;
  // Two or three steps of arithmetic lie between the curve, or the root of a variance, and the last node.
  constexpr int minSteps = 2, maxSteps = 3;
  SmallVector<std::pair<const Node *, int>> pending = {{&root, 0}};
  while (!pending.empty()) {
    const auto [node, steps] = pending.pop_back_val();
    if (steps >= minSteps && (isOp(*node, "Erf") || isOp(*node, "Tanh") || isOp(*node, "Sqrt")))
      return true;
    if (steps == maxSteps || !(isOp(*node, "Add") || isOp(*node, "Mul") || isOp(*node, "Div")))
      continue;
    for (const Value *operand : node->operands())
      if (const Node *producer = producerOf(operand))
        pending.emplace_back(producer, steps + 1);
  }
  return false;
}

Patterns activationPatterns() {
  return {
      {"fuse-gelu", "Recognise Gelu in its erf and tanh forms", "Mul Div", unlessRoundingMatters(fuseGelu)},
      {"fuse-hard-sigmoid", "Recognise HardSigmoid", "Mul Div", unlessRoundingMatters(fuseHardSigmoid)},
      {"fuse-gated", "Recognise HardSwish, Swish and Mish", "Mul", unlessRoundingMatters(fuseGated)},
      {"merge-clamps", "Merge two of Relu, Clip, Min and Max into a Clip", "Relu Clip Min Max", mergeClamps},
      {"fuse-log-softmax", "Log(Softmax(x)) -> LogSoftmax(x)", "Log", unlessRoundingMatters(fuseLogSoftmax)},
  };
}

} // namespace onnxopt
