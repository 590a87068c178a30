#include "onnxopt/Transforms/Fold.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Runtime/Evaluate.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <climits>

namespace onnxopt {
namespace {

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
    return llvm::expectedToOptional(computeResults(node, operands, shapes)).value_or(SmallVector<Tensor>());
  }

  Rewriter &rewriter;
  Shapes &shapes;
  int64_t byteLimit;
  llvm::DenseMap<const Value *, Tensor> computed;
};

Outcome foldWithin(Node &node, Rewriter &rewriter, int64_t byteLimit, int depth) {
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

} // namespace

Tensor knownContentsOf(const Value *value, Shapes &shapes) {
  const Shape *contents = shapes.contentsOf(value);
  const auto numbers = contents ? constants(*contents) : std::nullopt;
  const Type &type = shapes.typeOf(value);
  const auto shape = type.staticShape();
  return numbers && shape ? Tensor::ofIntegers(type.elementType(), *shape, *numbers) : Tensor();
}

Expected<SmallVector<Tensor>> computeResults(const Node &node, ArrayRef<Tensor> operands, Shapes &shapes) {
  if (Tensor known = node.result(1) ? Tensor() : knownContentsOf(node.result(), shapes))
    return SmallVector<Tensor>{known};
  const Type &type = shapes.typeOf(node.result());
  const auto shape = type.staticShape();
  const bool keepsBytes = ops::is(node, ops::Kind::Reshaping) || isOp(node, "Identity") ||
                          (isOp(node, "Cast") && type.elementType() == operands[0].elementType());
  if (keepsBytes && shape && type.numElements().is(operands[0].numElements()))
    return SmallVector<Tensor>{operands[0].reshaped(*shape)};
  auto results = evaluate(node, operands);
  // The runtime gets some shapes wrong, such as that of a reduction of nothing over a negative axis.
  if (results && shape && results->front() && !results->front().type().saysSameAs(type))
    return fail("the runtime yields " + results->front().type().str() + " where the specification has " +
                type.str());
  return results;
}

Tensor computeConstant(const Value *value, Rewriter &rewriter) {
  return Evaluator(rewriter, maxBytes).valueOf(value, maxDepth);
}

Outcome foldWithOperands(Node &node, Rewriter &rewriter) { return foldWithin(node, rewriter, maxBytes, maxDepth); }

Outcome foldIfSmall(Node &node, Rewriter &rewriter) {
  if (ops::is(node, ops::Kind::Quantization))
    return rewriter.noMatch();
  // ONNX's definitions give each of their numbers the right type in this way.
  if (isOp(node, "CastLike") && constantOf(node.operand(0)) && isReal(rewriter.elementTypeOf(node.result()))) {
    const Tensor tensor = constantOf(node.operand(0));
    if (tensor.isNumeric())
      return rewriter.replaceWith(
          rewriter.constant(Tensor::ofReals(rewriter.elementTypeOf(node.result()), tensor.dims(), tensor.reals())));
  }
  const int64_t operandBytes = std::min(bytesOf(node.operands(), rewriter.shapes()), maxBytes);
  return foldWithin(node, rewriter, std::max(smallBytes, operandBytes), 1);
}

} // namespace onnxopt
