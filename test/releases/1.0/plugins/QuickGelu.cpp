// Fuses CLIP's activation into ONNX Runtime's operator:  x * Sigmoid(alpha * x) ->
// com.microsoft.QuickGelu<alpha>(x). The factor must be one float that does not add axes. A Sigmoid that something
// else reads stays as it is.
#include <onnxopt/Plugin.h>

using namespace onnxopt;

namespace {

struct FuseQuickGelu : GraphPass {
  static constexpr PassInfo info{"example.fuse-quick-gelu", "Fuse x * Sigmoid(alpha * x) for ONNX Runtime",
                                 Numerics::Rounding};
  Option<bool> silu{*this, "silu", true, "Also fuse x * Sigmoid(x), where alpha is 1"};

  /// The alpha for which `scaled` is `alpha * x`.
  std::optional<double> factorOf(Value *scaled, Value *x, Rewriter &rewriter) const {
    if (scaled == x)
      return *silu ? std::optional(1.0) : std::nullopt;
    const Node *mul = producerOf(scaled, "Mul");
    if (!mul || !llvm::is_contained(mul->operands(), x) || !sameShape(rewriter.typeOf(scaled), rewriter.typeOf(x)))
      return std::nullopt;
    return constantSplat(mul->operand(mul->operand(0) == x ? 1 : 0));
  }

  Outcome fuse(Node &mul, Rewriter &rewriter) const {
    for (int side : {0, 1}) {
      Value *x = mul.operand(side);
      const Node *sigmoid = producerOf(mul.operand(1 - side), "Sigmoid");
      const auto alpha = sigmoid ? factorOf(sigmoid->operand(0), x, rewriter) : std::nullopt;
      if (!alpha)
        continue;
      if (rewriter.elementTypeOf(x) != ElementType::Float)
        return rewriter.decline("the runtime has QuickGelu only for float");
      rewriter.importOpset("com.microsoft", 1);
      const Attribute factor = Attribute::ofFloat("alpha", static_cast<float>(*alpha));
      return rewriter.replaceIfSmaller(rewriter.createNode("com.microsoft", "QuickGelu", x, factor).results());
    }
    return rewriter.noMatch();
  }

  Error run(Graph &graph, PassContext &context) override {
    const Pattern pattern("quick-gelu", "", "Mul",
                          [&](Node &mul, Rewriter &rewriter) { return fuse(mul, rewriter); });
    return applyPatterns(graph, pattern, context);
  }
};

} // namespace

ONNXOPT_PLUGIN("quick-gelu", "1.0.0", FuseQuickGelu)
