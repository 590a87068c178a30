// Fuses CLIP's activation into ONNX Runtime's operator:  x * Sigmoid(alpha * x) -> QuickGelu<alpha>(x).
// The factor must be one float that does not add axes. A Sigmoid that something else reads stays as it is.
#include <onnxopt/Plugin.h>

using namespace onnxopt;
using namespace onnxopt::matchers;

namespace {

struct FuseQuickGelu : GraphPass {
  static constexpr PassInfo info{"example.fuse-quick-gelu", "Fuse x * Sigmoid(alpha * x) for ONNX Runtime",
                                 Numerics::Rounding};
  Option<bool> silu{*this, "silu", true, "Also fuse x * Sigmoid(x), where alpha is 1"};

  Outcome fuse(Node &mul, Rewriter &rewriter) const {
    Value *x = nullptr;
    double alpha = 1;
    const bool isSilu = *silu && matches(mul, m_Mul(m_Value(x), m_Op("Sigmoid", m_Deferred(x))));
    if (!isSilu && !matches(mul, m_Mul(m_Value(x), m_Op("Sigmoid", m_Mul(m_Deferred(x), m_Scalar(alpha))))))
      return rewriter.noMatch();
    if (!keepsShapeOf(mul, x, rewriter))
      return rewriter.decline("the factor adds axes");
    if (rewriter.elementTypeOf(x) != ElementType::Float)
      return rewriter.decline("the runtime has QuickGelu only for float");
    const Attribute factor = Attribute::ofFloat("alpha", static_cast<float>(alpha));
    return rewriter.replaceIfSmaller(
        builders::customNode(rewriter, "com.microsoft.QuickGelu", x, factor).results());
  }

  Error run(Graph &graph, PassContext &context) override {
    return applyPatterns(graph, Pattern("quick-gelu", "", "Mul", std::bind_front(&FuseQuickGelu::fuse, this)),
                         context);
  }
};

} // namespace

ONNXOPT_PLUGIN("quick-gelu", "1.0.0", FuseQuickGelu)
