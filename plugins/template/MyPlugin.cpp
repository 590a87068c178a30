#include <onnxopt/Plugin.h>

using namespace onnxopt;
using namespace onnxopt::matchers;

/// x * x -> Pow(x, 2), for float types only.
static Outcome squareToPow(Node &mul, Rewriter &rewriter) {
  Value *x = nullptr;
  const ElementType type = rewriter.elementTypeOf(mul.result());
  if (!isReal(type) || !matches(mul, m_Mul(m_Value(x), m_Deferred(x))))
    return rewriter.noMatch();
  return rewriter.replaceWith(rewriter.create("Pow", {x, builders::scalar(rewriter, type, 2)}));
}

struct SquareToPow : GraphPass {
  static constexpr PassInfo info{"my.square-to-pow", "Write squares as powers", Numerics::Rounding};
  Error run(Graph &graph, PassContext &context) override {
    return applyPatterns(graph, Pattern("square-to-pow", "x * x -> Pow(x, 2)", "Mul", squareToPow), context);
  }
};

ONNXOPT_PLUGIN("my-plugin", "1.0.0", SquareToPow)
