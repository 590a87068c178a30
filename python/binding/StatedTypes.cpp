#include "StatedTypes.h"

#include "IR/Bookkeeping.h"

namespace onnxopt::python {

bool contradict(const Type &a, const Type &b) {
  if (!a.isKnown() || !b.isKnown())
    return false;
  const bool haveElementTypes = a.elementType() != ElementType::Unknown && b.elementType() != ElementType::Unknown;
  if (a.kind() != b.kind() || (haveElementTypes && a.elementType() != b.elementType()))
    return true;
  return a.hasRank() && b.hasRank() &&
         (a.rank() != b.rank() || llvm::any_of(llvm::seq(a.rank()), [&](int64_t axis) {
            return provablyDifferent(a.dim(axis), b.dim(axis));
          }));
}

namespace {

class Restater {
public:
  Restater(Shapes &shapes, llvm::DenseSet<unsigned> changed) : shapes(shapes), changed(std::move(changed)) {}

  /// Returns whether an output of the graph has changed.
  bool visit(Graph &graph) {
    for (Node &node : graph.nodes()) {
      bool hasChanged = false;
      node.forEachRead([&](Value &read) { hasChanged |= changed.contains(read.id()); });
      for (Graph *body : node.bodies()) {
        for (Value *input : hasChanged ? body->inputs() : ArrayRef<Value *>())
          changed.insert(input->id());
        hasChanged |= visit(*body);
      }
      for (Value *result : node.results())
        if (result && (hasChanged || changed.contains(result->id())))
          review(*result);
    }
    bool hasChangedOutput = false;
    for (auto [index, output] : llvm::enumerate(graph.outputs())) {
      if (!changed.contains(output->id()))
        continue;
      hasChangedOutput = true;
      if (contradict(graph.statedOutputType(index), shapes.typeOf(output)))
        outputs.emplace_back(&graph, index, shapes.typeOf(output));
    }
    return hasChangedOutput;
  }

  std::vector<Value *> unconfirmed;
  std::vector<std::tuple<Graph *, size_t, Type>> outputs;

private:
  void review(Value &value) {
    changed.insert(value.id());
    if (const Type *stated = typeInValueInfo(value); stated && !stated->saysSameAs(shapes.typeOf(&value)))
      unconfirmed.push_back(&value);
  }

  Shapes &shapes;
  llvm::DenseSet<unsigned> changed;
};

} // namespace

void restateTypes(PassContext &context, StringRef rewriteName, llvm::DenseSet<unsigned> changed) {
  Restater restater(context.shapes(), std::move(changed));
  context.model().walk([&](Graph &graph) {
    if (!graph.parentNode())
      restater.visit(graph);
  });
  context.rewrite(rewriteName, nullptr, [&](Rewriter &rewriter) {
    for (Value *value : restater.unconfirmed)
      rewriter.stateType(*value, Type());
    for (const auto &[graph, index, type] : restater.outputs)
      rewriter.stateOutputType(*graph, index, type);
    return rewriter.done();
  });
}

} // namespace onnxopt::python
