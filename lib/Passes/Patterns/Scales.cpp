// Carries a scalar factor back through linear nodes until constants absorb it. Not in 16-bit types, where a model
// places its factors to keep values in range.
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

// How far back a factor is carried.
constexpr int maxScaleDepth = 12;
constexpr size_t maxUses = 4, maxScaledOperands = 8, maxMovesBeforeMatMul = 4;
/// A constant that others read too is copied only up to this size.
constexpr uint64_t maxCopiedBytes = 256;
/// A factor from 2^-20 to 2^20 does not bring ordinary values near the ends of float32's range.
constexpr double maxExponent = 20;

using Operands = SmallVector<size_t, 2>;

Operands operandsWith(const Node &node, std::initializer_list<ops::Role> roles) {
  Operands operands;
  for (size_t index = 0; index < node.operands().size(); ++index)
    if (node.operand(index) && llvm::is_contained(roles, ops::rowOf(node)->roleOf(index)))
      operands.push_back(index);
  return operands;
}

/// Rebuilds a value times a factor, without a node for the multiplication.
class ScaleAbsorber {
public:
  ScaleAbsorber(double factor, Rewriter &rewriter) : factor(factor), rewriter(rewriter) {}

  bool canAbsorb(const Value *value, int depth = 0) {
    if (const Tensor tensor = constantOf(value))
      return isReal(tensor.elementType()) && (value->hasOneUse() || tensor.byteSize() <= maxCopiedBytes);
    const Node *node = ops::knownProducerOf(value);
    if (!node || value->isOutput() || depth > maxScaleDepth || value->uses().size() > maxUses)
      return false;
    if (plans.contains(node))
      return !plans[node].empty();
    const auto plan = planFor(*node, depth + 1);
    plans[node] = plan;
    return !plan.empty();
  }

  /// Null if a constant would overflow.
  Value *scaled(Value *value) {
    if (const Tensor tensor = constantOf(value)) {
      const Tensor result = scaledTensor(tensor, factor);
      return result ? rewriter.constant(result) : nullptr;
    }
    const Node &node = *value->producer();
    if (!rebuilt.contains(&node)) {
      SmallVector<Value *> operands(node.operands());
      for (size_t index : plans.lookup(&node)) {
        operands[index] = scaled(operands[index]);
        if (!operands[index])
          return nullptr;
      }
      rebuilt[&node] = &rewriter.recreate(node, operands);
    }
    return rebuilt[&node]->result(llvm::find(node.results(), value) - node.results().begin());
  }

private:
  /// The operands to scale; none if the node is not linear in any that can be.
  Operands planFor(const Node &node, int depth) {
    auto ifAllAbsorb = [&](const Operands &indices) {
      auto absorbs = [&](size_t index) { return canAbsorb(node.operand(index), depth); };
      return indices.size() <= maxScaledOperands && llvm::all_of(indices, absorbs) ? indices : Operands();
    };
    const ops::Row &row = *ops::rowOf(node);
    const bool isLayer = row.kind == ops::Kind::LinearLayer;
    const bool isProductOfTwo = isOp(node, "Mul") || (isLayer && row.roles.size() == 2 && node.operand(1));
    if (isProductOfTwo) {
      const size_t preferred = constantOf(node.operand(1)) ? 1 : 0;
      const Operands plan = ifAllAbsorb({preferred});
      return plan.empty() && !constantOf(node.operand(preferred)) ? ifAllAbsorb({1 - preferred}) : plan;
    }
    if (isLayer || row.kind == ops::Kind::Normalization) {
      const bool hasWeight = !operandsWith(node, {ops::Role::Weight}).empty();
      if (!hasWeight || node.results().size() != 1)
        return {};
      return ifAllAbsorb(operandsWith(node, {ops::Role::Weight, ops::Role::Bias}));
    }
    if (row.has(ops::Property::Homogeneous) || (factor > 0 && row.has(ops::Property::PositivelyHomogeneous)))
      return ifAllAbsorb(operandsWith(node, {ops::Role::Data}));
    return {};
  }

  double factor;
  Rewriter &rewriter;
  llvm::SmallDenseMap<const Node *, Operands> plans;
  llvm::SmallDenseMap<const Node *, Node *> rebuilt;
};

/// A scaling in a wide type, by a factor that keeps clear of overflow, which adds no axis.
std::optional<WithScalar> movableScaling(const Node *node, Rewriter &rewriter) {
  const auto scaling = asScaling(node);
  const bool movable = scaling &&
                       bitWidth(rewriter.elementTypeOf(node->result())) >= bitWidth(ElementType::Float) &&
                       std::abs(std::log2(std::abs(scaling->number))) <= maxExponent &&
                       keepsShapeOf(*node, scaling->operand, rewriter);
  return movable ? scaling : std::nullopt;
}

Outcome absorbScale(Node &node, Rewriter &rewriter) {
  const auto scaling = movableScaling(&node, rewriter);
  if (!scaling || constantOf(scaling->operand) || !scaling->operand->hasOneUse())
    return rewriter.noMatch();
  ScaleAbsorber absorber(scaling->number, rewriter);
  if (!absorber.canAbsorb(scaling->operand))
    return rewriter.noMatch();
  Value *value = absorber.scaled(scaling->operand);
  return value ? rewriter.replaceIfSmaller(value) : rewriter.decline("a constant would overflow");
}

// MatMul(a * s, b) -> MatMul(a, b * s), and the other way round, where the other side can absorb the factor: as a
// weight can, or the queries of an attention whose keys go to a cache.
Outcome moveScaleAcross(Node &matMul, Rewriter &rewriter) {
  for (int side : {1, 0}) {
    SmallVector<const Node *> between;
    const Node *node = producerOf(matMul.operand(side));
    for (; node && between.size() < maxMovesBeforeMatMul &&
           (ops::is(*node, ops::Kind::Reshaping) || node->opType() == "Transpose");
         node = producerOf(node->operand(0)))
      between.push_back(node);
    const auto scaling = movableScaling(node, rewriter);
    if (!scaling)
      continue;
    ScaleAbsorber absorber(scaling->number, rewriter);
    if (!absorber.canAbsorb(matMul.operand(1 - side)))
      continue;
    if (endsFusedActivation(*node, rewriter))
      return rewriter.decline("runtimes fuse it into the activation before it");
    Value *operands[2] = {scaling->operand, scaling->operand};
    for (const Node *step : llvm::reverse(between))
      operands[side] = withFirstOperand(*step, operands[side], rewriter).result();
    operands[1 - side] = absorber.scaled(matMul.operand(1 - side));
    if (!operands[1 - side])
      return rewriter.decline("a constant would overflow");
    return rewriter.replaceIfSmaller(rewriter.create("MatMul", operands));
  }
  return rewriter.noMatch();
}

} // namespace

Patterns scalePatterns() {
  return {
      {"absorb-scale", "Carry a scalar factor back into the constants that a value is linear in", "Mul Div",
       unlessRoundingMatters(absorbScale)},
      {"move-scale-across", "Move a scalar factor to the side of a MatMul that can absorb it", "MatMul",
       unlessRoundingMatters(moveScaleAcross)},
  };
}

} // namespace onnxopt
