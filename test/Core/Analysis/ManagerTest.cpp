#include "Harness.h"

namespace onnxopt::test {
namespace {

struct NodeCount : Analysis {
  static constexpr AnalysisInfo info{"node-count", ""};
  explicit NodeCount(AnalysisManager &analyses) : count(llvm::range_size(analyses.model().graph().nodes())) {}
  size_t count;
};

struct Circular : Analysis {
  static constexpr AnalysisInfo info{"circular", ""};
  explicit Circular(AnalysisManager &analyses) { analyses.get<Circular>(); }
};

constexpr const char *chain = "g (float[N] x) => (y) { t = Neg(x) y = Abs(t) }";

TEST(Manager, KeepsAResultUntilTheModelChanges) {
  const auto model = parse(chain);
  const std::string error = runPass(*model, [&](PassContext &context) {
    const auto first = context.analyses().get<NodeCount>();
    EXPECT_EQ(context.analyses().get<NodeCount>(), first);
    context.rewrite("edit", valueNamed(*model, "t").producer(),
                    [&](Rewriter &rewriter) { return rewriter.replaceWith(&valueNamed(*model, "x")); });
    EXPECT_EQ(first->count, 2U);
    EXPECT_EQ(context.analyses().get<NodeCount>()->count, 1U);
  });
  EXPECT_EQ(error, "");
}

TEST(Manager, ForgetsWhatItSawOfARewriteThatWasUndone) {
  const auto model = parse(chain);
  const std::string error = runPass(*model, [&](PassContext &context) {
    context.rewrite("edit", valueNamed(*model, "t").producer(), [&](Rewriter &rewriter) {
      EXPECT_EQ(rewriter.analyses().get<NodeCount>()->count, 2U);
      rewriter.create("Exp", &valueNamed(*model, "x"));
      EXPECT_EQ(rewriter.analyses().get<NodeCount>()->count, 3U);
      return rewriter.decline("it was only a try");
    });
    EXPECT_EQ(context.analyses().get<NodeCount>()->count, 2U);
  });
  EXPECT_EQ(error, "");
}

TEST(Manager, NamesAnAnalysisThatNeedsItself) {
  const auto model = parse(chain);
  const std::string error = runPass(*model, [](PassContext &context) { context.analyses().get<Circular>(); });
  EXPECT_TRUE(StringRef(error).contains("circular")) << error;
}

} // namespace
} // namespace onnxopt::test
