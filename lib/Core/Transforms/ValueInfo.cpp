#include "onnxopt/Transforms/ValueInfo.h"

namespace onnxopt {

Type mapDims(const Type &type, function_ref<Dim(const Dim &)> map) {
  if (type.hasRank())
    return type.withShape(llvm::map_to_vector(type.shape(), map));
  return Type::of(type.kind(), type.elementType(), type.inner().isKnown() ? mapDims(type.inner(), map) : Type());
}

Type bindDims(const Type &type, const DimBindings &bindings) {
  return mapDims(type,
                 [&](const Dim &dim) { return bindings.contains(dim.name()) ? bindings.lookup(dim.name()) : dim; });
}

void forEachInnerValue(Graph &root, function_ref<void(Value &)> visit) {
  root.walk([&](Graph &graph) {
    if (!graph.isMain())
      for (Value *input : graph.inputs())
        visit(*input);
    for (Node &node : graph.nodes())
      for (Value *result : node.results())
        if (result)
          visit(*result);
  });
}

void restateInner(Rewriter &rewriter, function_ref<Type(const Type &)> change) {
  Graph &main = rewriter.model().graph();
  forEachInnerValue(main, [&](Value &value) {
    if (const Type stated = value.statedType(); stated.isKnown() && !change(stated).saysSameAs(stated))
      rewriter.stateType(value, change(stated));
  });
  main.walk([&](Graph &graph) {
    for (size_t index = 0; index < graph.outputs().size(); ++index)
      rewriter.stateOutputType(graph, index, change(graph.statedOutputType(index)));
  });
}

void restateAll(Rewriter &rewriter, function_ref<Type(const Type &)> change) {
  for (Value *input : rewriter.model().graph().inputs())
    rewriter.stateType(*input, change(input->statedType()));
  restateInner(rewriter, change);
}

bool mayDecideShapes(const Value &value, const Tensor &tensor) {
  return (tensor.elementType() == ElementType::Int64 && tensor.numElements() <= Shapes::maxContents) ||
         llvm::any_of(value.uses(), [](const Use &use) {
           return use.user() && ops::hasRole(*use.user(), use.index(), ops::Role::Sizes);
         });
}

Error inferAgain(PassContext &context, StringRef rewriteName) {
  auto withoutSizes = [](const Type &type) {
    return mapDims(type, [](const Dim &dim) { return dim.isConstant() ? Dim() : dim; });
  };
  return context.rewriteOrFail(rewriteName, [&](Rewriter &rewriter) {
    // The analysis believes what is stated of a custom operator's results, so it is made first.
    rewriter.shapes();
    restateInner(rewriter, withoutSizes);
    context.model().graph().walk(
        [&](Graph &graph) { annotate(graph, rewriter, {.names = true, .nameless = true}); });
    return rewriter.done();
  });
}

} // namespace onnxopt
