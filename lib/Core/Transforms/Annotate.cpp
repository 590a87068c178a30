#include "onnxopt/Transforms/ValueInfo.h"

#include "onnxopt/Ops/Operators.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// Longer expressions help no reader.
constexpr size_t maxDimText = 48;

/// A file holds an expression only as a name. Empty if it would mean nothing to a reader.
std::string asName(const Dim &dim) {
  if (!dim.name().empty())
    return dim.name().str();
  return dim.isNameable() ? byNames(dim).str() : "";
}

Dim bestDim(const Dim &stated, const Dim &inferred, KeptDims keep) {
  if (keep.names && !stated.name().empty())
    return stated;
  if (inferred.isConstant())
    return inferred;
  const std::string text = asName(inferred);
  // A runtime that works its own shapes out, as tract does, may not see that the two names mean the same.
  if (keep.nameless && !keep.names && !stated.name().empty() && !text.empty() && text != stated.name())
    return {};
  if (text.empty() || text.size() > maxDimText || (keep.names && stated.isKnown()) ||
      (keep.nameless && !stated.isKnown()))
    return stated;
  return Dim::named(text);
}

} // namespace

bool isComplete(const Type &type) {
  if (type.kind() == Type::Kind::Tensor || type.kind() == Type::Kind::SparseTensor)
    return type.elementType() != ElementType::Unknown;
  return type.kind() == Type::Kind::Opaque || (type.isKnown() && isComplete(type.inner()));
}

Type bestType(const Type &stated, const Type &inferred, KeptDims keep) {
  if (!isComplete(inferred) || (!inferred.isTensor() && stated.isKnown()))
    return stated;
  if (!inferred.hasRank())
    return stated.isTensor() ? stated.withElementType(inferred.elementType()) : inferred.withoutShape();
  Shape shape;
  for (int64_t axis = 0; axis < inferred.rank(); ++axis)
    shape.push_back(bestDim(stated.rank() == inferred.rank() ? stated.dim(axis) : Dim(), inferred.dim(axis), keep));
  return inferred.withShape(shape);
}

void annotate(Graph &graph, Rewriter &rewriter, KeptDims keep) {
  for (Node &node : graph.nodes())
    for (Value *result : node.results()) {
      if (!result)
        continue;
      const Type type = bestType(result->statedType(), rewriter.typeOf(result), {.nameless = keep.nameless});
      if (isComplete(type) || result->isOutput())
        rewriter.stateType(*result, result->isOutput() ? Type() : type);
    }
  for (Value *initializer : graph.initializers())
    if (!initializer->isInput() && initializer->initializer())
      rewriter.stateType(*initializer, {});
  // A runtime shapes the empty scan outputs of a loop by what its body states.
  if (graph.parentNode() && !isOp(*graph.parentNode(), "If"))
    return;
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    rewriter.stateOutputType(graph, index, bestType(graph.statedOutputType(index), rewriter.typeOf(output), keep));
}

} // namespace onnxopt
