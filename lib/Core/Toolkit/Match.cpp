#include "onnxopt/Toolkit/Match.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace onnxopt::matchers {
namespace {

/// How many scalings, masks, casts and reshapes may lie between a Softmax and either product.
constexpr int maxSteps = 8;

bool isProductOfActivations(const Node &node) {
  return (isOp(node, "MatMul") || isOp(node, "Einsum")) && node.operands().size() == 2 &&
         llvm::none_of(node.operands(), [](const Value *operand) { return operand->isInitializer(); });
}

bool passesScoresOn(const Node &node) {
  return ops::isElementwise(node) || ops::is(node, ops::Kind::Reshaping) || isOp(node, "Dropout");
}

bool comesFromProduct(const Value *value, int stepsLeft) {
  const Node *node = value ? value->producer() : nullptr;
  if (!node || isProductOfActivations(*node))
    return node != nullptr;
  return stepsLeft > 0 && passesScoresOn(*node) &&
         llvm::any_of(node->operands().take_front(3),
                      [&](const Value *operand) { return comesFromProduct(operand, stepsLeft - 1); });
}

bool goesIntoProduct(const Value *value, int stepsLeft) {
  constexpr size_t maxUses = 3;
  return value && llvm::any_of(value->uses().take_front(maxUses), [&](const Use &use) {
           const Node *node = use.user();
           return node && (isProductOfActivations(*node) || (stepsLeft > 0 && passesScoresOn(*node) &&
                                                             goesIntoProduct(node->result(), stepsLeft - 1)));
         });
}

} // namespace

std::optional<double> scalarOf(const Value *value) {
  const Tensor tensor = constantOf(value);
  return tensor && tensor.numElements() == 1 ? tensor.splat() : std::nullopt;
}

std::optional<double> fillOf(const Value *value) {
  constexpr int maxRearrangements = 8;
  for (int depth = 0; depth < maxRearrangements; ++depth) {
    const Node *node = producerOf(value);
    if (node && node->opType() == "ConstantOfShape")
      return node->attribute("value") ? node->attribute("value")->tensors()[0].splat() : 0.0;
    if (!node || !ops::rearranges(*node))
      break;
    value = node->operand(0);
  }
  return constantSplat(value);
}

bool isAbout(std::optional<double> actual, double ideal, ElementType type) {
  // A 16-bit type has no digits to spare.
  double tolerance = 0;
  if (type == ElementType::Double)
    tolerance = 1e-12;
  else if (type == ElementType::Float)
    tolerance = 2e-6;
  return actual && isReal(type) &&
         std::abs(*actual - Tensor::ofReals(type, {}, ideal).reals()[0]) <= tolerance * std::abs(ideal);
}

std::optional<WithScalar> withScalar(const Node *node, StringRef opType) {
  if (!node || !isOp(*node, opType) || node->operands().size() != 2)
    return std::nullopt;
  if (auto number = scalarOf(node->operand(1)))
    return WithScalar{node->operand(0), *number};
  auto number = ops::commutes(*node) ? scalarOf(node->operand(0)) : std::nullopt;
  return number ? std::optional(WithScalar{node->operand(1), *number}) : std::nullopt;
}

std::optional<WithScalar> asScaling(const Node *node) {
  auto match = node && node->opType() == "Div" ? withScalar(node, "Div") : withScalar(node, "Mul");
  if (!match || !std::isnormal(match->number) ||
      !isReal(constantOf(otherOperand(node, match->operand)).elementType()))
    return std::nullopt;
  return WithScalar{match->operand, node->opType() == "Div" ? 1 / match->number : match->number};
}

Value *otherOperand(const Node *node, const Value *known) {
  if (!node || node->operands().size() != 2)
    return nullptr;
  if (node->operand(0) == known)
    return node->operand(1);
  return node->operand(1) == known ? node->operand(0) : nullptr;
}

std::optional<Shape> broadcastShapeOf(ArrayRef<Value *> values, Rewriter &rewriter) {
  Shape shape;
  for (Value *value : values) {
    const Type &type = rewriter.typeOf(value);
    if (!type.hasRank())
      return std::nullopt;
    shape.insert(shape.begin(), std::max<int64_t>(type.rank() - std::ssize(shape), 0), 1);
    for (auto [dim, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(type.shape())))
      dim = broadcast(dim, other);
  }
  return shape;
}

bool keepsShapeOf(const Node &node, const Value *operand, Rewriter &rewriter) {
  return sameShape(rewriter.typeOf(node.result()), rewriter.typeOf(operand)) ||
         llvm::all_of(node.operands(),
                      [&](Value *other) { return other == operand || rewriter.rankOf(other) == 0; });
}

Value *squaredValue(const Value *value, Rewriter &rewriter) {
  const Node *node = producerOf(value);
  if (node && node->opType() == "Mul")
    return node->operand(0) == node->operand(1) ? node->operand(0) : nullptr;
  const auto power = withScalar(node, "Pow");
  return power && power->number == 2 && keepsShapeOf(*node, power->operand, rewriter) ? power->operand : nullptr;
}

SmallVector<Type> operandTypesOf(const Node &node, Shapes &shapes) {
  return llvm::map_to_vector(node.operands(), [&](Value *operand) { return shapes.typeOf(operand); });
}

bool looksLikeAttention(const Node &node) {
  return node.opType() == "Softmax" && goesIntoProduct(node.result(), maxSteps) &&
         comesFromProduct(node.operand(0), maxSteps);
}

Integers permuted(ArrayRef<int64_t> values, ArrayRef<int64_t> perm) {
  return llvm::map_to_vector(perm, [&](int64_t axis) { return values[axis]; });
}

bool isIdentity(ArrayRef<int64_t> perm) { return llvm::is_sorted(perm); }

std::optional<int64_t> axisOf(const Node &node, int64_t fallback, Rewriter &rewriter) {
  return normalizeAxis(node.intAttribute("axis", fallback), rewriter.rankOf(node.operand(0)));
}

} // namespace onnxopt::matchers
