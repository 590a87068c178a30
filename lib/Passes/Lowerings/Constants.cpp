// A node, or an operand, that the target refuses may be constant, and then it can be computed here.
#include "Lowerings/Constants.h"
#include "Constants/Folder.h"
#include "Lowerings/Routes.h"

#include <climits>

namespace onnxopt::lowering {
namespace {

using Cause = targets::Objection::Cause;

constexpr int64_t smallBytes = 64 << 10, maxBytes = int64_t(1) << 30;
constexpr int maxDepth = 32;

int64_t bytesOf(ArrayRef<Value *> values, Shapes &shapes) {
  Dim bits = 0;
  for (const Value *value : values)
    if (value)
      bits = bits + shapes.typeOf(value).numElements() * bitWidth(shapes.elementTypeOf(value));
  return bits.constant().value_or(INT64_MAX) / CHAR_BIT;
}

class Evaluator {
public:
  Evaluator(Rewriter &rewriter, int64_t byteLimit)
      : rewriter(rewriter), shapes(rewriter.shapes()), byteLimit(byteLimit) {}

  /// Null if it cannot be computed through `depth` nodes.
  Tensor valueOf(const Value *value, int depth) {
    if (Tensor tensor = constantOf(value))
      return tensor;
    if (Tensor tensor = value->isKept() ? Tensor() : knownContentsOf(value, shapes))
      return tensor;
    const Node *node = depth > 0 ? producerOf(value) : nullptr;
    if (node && computed.try_emplace(value).second)
      for (auto [result, tensor] : llvm::zip(node->results(), resultsOf(*node, depth)))
        computed[result] = tensor;
    return computed.lookup(value);
  }

private:
  SmallVector<Tensor> resultsOf(const Node &node, int depth) {
    if (!node.bodies().empty() || !rewriter.context().isPure(node) || bytesOf(node.results(), shapes) > byteLimit)
      return {};
    SmallVector<Tensor> operands;
    for (const Value *operand : node.operands())
      if (!operands.emplace_back(operand ? valueOf(operand, depth - 1) : Tensor()) && operand)
        return {};
    const Type &type = shapes.typeOf(node.result());
    if (hasTrait(node, Trait::Reshaping) && type.numElements().is(operands[0].numElements()))
      return {operands[0].reshaped(*type.staticShape())};
    return llvm::expectedToOptional(evaluate(node, operands)).value_or(SmallVector<Tensor>());
  }

  Rewriter &rewriter;
  Shapes &shapes;
  int64_t byteLimit;
  llvm::DenseMap<const Value *, Tensor> computed;
};

Outcome fold(Node &node, Rewriter &rewriter, int64_t byteLimit, int depth) {
  if (standardOp(node).empty() || isOp(node, "Constant"))
    return rewriter.noMatch();
  Evaluator evaluator(rewriter, byteLimit);
  SmallVector<Value *> results;
  for (const Value *result : node.results()) {
    const bool isUsed = result && result->isUsed();
    const Tensor tensor = isUsed ? evaluator.valueOf(result, depth) : Tensor();
    if (isUsed && !tensor)
      return rewriter.noMatch();
    results.push_back(isUsed ? rewriter.constant(tensor) : nullptr);
  }
  return rewriter.replaceWith(results);
}

Outcome foldRefusedNode(Node &node, Rewriter &rewriter) {
  const Cause cause = Site(node, rewriter).cause();
  return cause == Cause::None || cause == Cause::Slow ? rewriter.noMatch()
                                                      : fold(node, rewriter, maxBytes, maxDepth);
}

Terms withConstantOperands(const Site &site) {
  require(site.cause() == Cause::Computed);
  Evaluator evaluator(site.rewriter, maxBytes);
  Terms operands = site.operands();
  for (Term &operand : operands)
    if (const Tensor tensor =
            operand && !operand.tensor() ? evaluator.valueOf(operand.value(), maxDepth) : Tensor())
      operand = site.constant(tensor);
  require(ArrayRef(valuesOf(operands)) != site.node.operands());
  return site.same(operands);
}

} // namespace

Outcome foldIfSmall(Node &node, Rewriter &rewriter) {
  if (hasTrait(node, Trait::Quantization))
    return rewriter.noMatch();
  // ONNX's definitions give each of their numbers the right type in this way.
  if (isOp(node, "CastLike") && constantOf(node.operand(0)) && isReal(rewriter.elementTypeOf(node.result()))) {
    const Tensor tensor = constantOf(node.operand(0));
    if (tensor.isNumeric())
      return rewriter.replaceWith(
          rewriter.constant(Tensor::ofReals(rewriter.elementTypeOf(node.result()), tensor.dims(), tensor.reals())));
  }
  const int64_t operandBytes = std::min(bytesOf(node.operands(), rewriter.shapes()), maxBytes);
  return fold(node, rewriter, std::max(smallBytes, operandBytes), 1);
}

Routes constantRoutes() {
  return {
      Pattern("precompute-node", "Replace a node that the target refuses by its constant results", "*",
              foldRefusedNode)
          .allowGrowth(),
      route("precompute-operands", "Give a node as constants the operands that follow from constants and shapes",
            "*", withConstantOperands),
  };
}

} // namespace onnxopt::lowering
