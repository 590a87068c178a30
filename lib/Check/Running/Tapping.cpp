#include "Check/Running/Tapping.h"

#include "onnxopt/Ops/Operators.h"

namespace onnxopt {

void forEachTappable(const Model &model, Shapes &shapes, function_ref<void(const Value &)> visit) {
  model.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      for (const Value *result : node.results())
        if (result && result->isUsed() && node.opType() != "Constant" && runtime::canTap(shapes.typeOf(result)))
          visit(*result);
  });
}

void roundHalves(const Model &model, Shapes &shapes, runtime::TappedCopy &copy) {
  forEachTappable(model, shapes, [&](const Value &value) {
    if (shapes.elementTypeOf(&value) == ElementType::Float16)
      copy.round(value);
  });
}

bool mayRound(const Node &node) {
  using enum ops::Kind;
  return !llvm::is_contained({Reshaping, Movement, Joining, Generator, Container, Ranking}, ops::kindOf(node));
}

} // namespace onnxopt
