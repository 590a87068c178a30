// Carries a scalar factor back through linear nodes until constants absorb it. Not in 16-bit types, where a model
// places its factors to keep values in range.
#include "Patterns/Families.h"

#include <llvm/ADT/DenseMap.h>

#include <cmath>

namespace onnxopt {
namespace {

/// Rebuilds a value times a factor, without a node for the multiplication.
class Absorber {
public:
  Absorber(double factor, Rewriter &rewriter) : factor(factor), rewriter(rewriter) {}

  bool canAbsorb(const Value *value, int depth = 0) {
    if (const Tensor tensor = constantOf(value))
      return isReal(tensor.elementType()) && (value->hasOneUse() || tensor.byteSize() <= 256);
    const Node *node = producerOf(value);
    if (!node || value->isOutput() || depth > 12 || value->uses().size() > 4)
      return false;
    if (plans.contains(node))
      return !plans[node].empty();
    const auto plan = planFor(*node, depth + 1);
    return !(plans[node] = plan).empty();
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
      for (size_t index : plans.lookup(&node))
        if (!(operands[index] = scaled(operands[index])))
          return nullptr;
      rebuilt[&node] = &rewriter.recreate(node, operands);
    }
    return rebuilt[&node]->result(llvm::find(node.results(), value) - node.results().begin());
  }

private:
  /// The operands to scale; none if the node is not linear in any that can be.
  SmallVector<size_t, 2> planFor(const Node &node, int depth) {
    auto all = [&](SmallVector<size_t, 2> indices) {
      llvm::erase_if(indices, [&](size_t index) { return !node.operand(index); });
      const bool can = llvm::all_of(indices, [&](size_t index) { return canAbsorb(node.operand(index), depth); });
      return can ? indices : SmallVector<size_t, 2>();
    };
    const StringRef op = node.opType();
    if (op == "Mul" || op == "MatMul") {
      const size_t preferred = constantOf(node.operand(1)) ? 1 : 0;
      const auto plan = all({preferred});
      return plan.empty() && !constantOf(node.operand(preferred)) ? all({1 - preferred}) : plan;
    }
    if (op == "Add" || op == "Sub" || (op == "Concat" && node.operands().size() <= 8))
      return all(llvm::to_vector<2>(llvm::seq(node.operands().size())));
    if (op == "Conv" || op == "ConvTranspose" || op == "Gemm" || op == "LayerNormalization")
      return node.results().size() == 1 ? all({1, 2}) : SmallVector<size_t, 2>();
    const bool commutes = hasTrait(node, Trait::Rearranging) || op == "Neg" || (op == "Relu" && factor > 0);
    return commutes ? all({0}) : SmallVector<size_t, 2>();
  }

  double factor;
  Rewriter &rewriter;
  llvm::SmallDenseMap<const Node *, SmallVector<size_t, 2>> plans;
  llvm::SmallDenseMap<const Node *, Node *> rebuilt;
};

/// A scaling in a wide type, by a factor that keeps clear of overflow, which adds no axis.
std::optional<WithScalar> movableScaling(const Node *node, Rewriter &rewriter) {
  const auto scaling = asScaling(node);
  const bool movable = scaling && bitWidth(rewriter.elementTypeOf(node->result())) >= 32 &&
                       std::abs(std::log2(std::abs(scaling->number))) <= 20 &&
                       keepsShapeOf(*node, scaling->operand, rewriter);
  return movable ? scaling : std::nullopt;
}

Outcome absorbScale(Node &node, Rewriter &rewriter) {
  const auto scaling = movableScaling(&node, rewriter);
  if (!scaling || constantOf(scaling->operand) || !scaling->operand->hasOneUse())
    return rewriter.noMatch();
  Absorber absorber(scaling->number, rewriter);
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
    for (; node && between.size() < 4 && (hasTrait(*node, Trait::Reshaping) || node->opType() == "Transpose");
         node = producerOf(node->operand(0)))
      between.push_back(node);
    const auto scaling = movableScaling(node, rewriter);
    if (!scaling)
      continue;
    Absorber absorber(scaling->number, rewriter);
    if (!absorber.canAbsorb(matMul.operand(1 - side)))
      continue;
    if (endsActivation(*node))
      return rewriter.decline("runtimes fuse it into the activation before it");
    Value *operands[2] = {scaling->operand, scaling->operand};
    for (const Node *step : llvm::reverse(between))
      operands[side] = withFirstOperand(*step, operands[side], rewriter).result();
    if (!(operands[1 - side] = absorber.scaled(matMul.operand(1 - side))))
      return rewriter.decline("a constant would overflow");
    return rewriter.replaceIfSmaller(rewriter.create("MatMul", operands));
  }
  return rewriter.noMatch();
}

} // namespace

Patterns scalePatterns() {
  return {
      {"absorb-scale", "Carry a scalar factor back into the constants that a value is linear in", "Mul Div",
       absorbScale},
      {"move-scale-across", "Move a scalar factor to the side of a MatMul that can absorb it", "MatMul",
       moveScaleAcross},
  };
}

} // namespace onnxopt
