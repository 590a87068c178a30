// Patterns that pass their own lit test, test/Verify/plugin.onnxtxt, and an analysis.
#include <onnxopt/Plugin.h>

using namespace onnxopt;
using namespace onnxopt::matchers;

namespace {

/// Forgets that the zero may broadcast x.
Outcome dropZero(Node &add, Rewriter &rewriter) {
  Value *x = nullptr;
  Tensor constant;
  if (!matches(add, m_Add(m_Value(x), m_Constant(constant))) || constant.splat() != 0)
    return rewriter.noMatch();
  return rewriter.replaceWith(x);
}

Outcome dropSecondAbs(Node &abs, Rewriter &rewriter) {
  if (!matches(abs, m_Op("Abs", m_Op("Abs", m_Any()))))
    return rewriter.noMatch();
  return rewriter.replaceWith(abs.operand(0));
}

struct NodeCount : Analysis {
  static constexpr AnalysisInfo info{"test.node-count", "How many nodes the main graph has"};
  explicit NodeCount(AnalysisManager &analyses) : count(llvm::range_size(analyses.model().graph().nodes())) {}
  void print(const Model &, llvm::raw_ostream &out) override { out << count << " nodes\n"; }
  size_t count;
};

struct Patterns {
  static void registerWith(Registry &registry) {
    registry.addPatterns("test", {Pattern("test.drop-zero", "x + 0 -> x", "Add", dropZero),
                                  Pattern("test.drop-abs", "Abs(Abs(x)) -> Abs(x)", "Abs", dropSecondAbs)});
  }
};

} // namespace

ONNXOPT_PLUGIN("unsound", "1.0.0", Patterns, NodeCount)
