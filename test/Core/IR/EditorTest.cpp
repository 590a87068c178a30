#include "Harness.h"
#include "IR/Impl.h"

using namespace onnxopt;
using namespace onnxopt::test;

namespace {

constexpr const char *chain = "g (float[2] x) => (float[2] y) { t = Neg(x) [abs] u = Abs(t) y = Exp(u) }";

TEST(Editor, ReplacementInheritsNameAndOriginAndTheRestIsErased) {
  auto model = parse(chain);
  Value &x = valueNamed(*model, "x");
  EXPECT_EQ(rewrite(*model, "u", [&](Rewriter &r) { return r.replaceWith(r.create("Abs", &x)); }), "");
  EXPECT_EQ(nodesOf(*model), "[abs] u = Abs(x); y = Exp(u);");
  EXPECT_EQ(valueNamed(*model, "u").origin(), "u");
}

TEST(Editor, AnOutputKeepsItsName) {
  auto model = parse(chain);
  Value &t = valueNamed(*model, "t"), &x = valueNamed(*model, "x");
  EXPECT_EQ(rewrite(*model, "y", [&](Rewriter &r) { return r.replaceWith(&t); }), "");
  EXPECT_EQ(nodesOf(*model), "y = Neg(x);");
  EXPECT_EQ(rewrite(*model, "y", [&](Rewriter &r) { return r.replaceWith(&x); }), "");
  EXPECT_EQ(nodesOf(*model), "y = Identity(x);");
}

TEST(Editor, ANewNodeMayReadWhatItReplaces) {
  auto model = parse(chain);
  Value &t = valueNamed(*model, "t");
  auto wrap = [&](Rewriter &r) {
    r.replace(t, *r.create("Relu", &t));
    return r.done();
  };
  EXPECT_EQ(rewrite(*model, "y", wrap), "");
  EXPECT_EQ(nodesOf(*model), "t = Neg(x); t_1 = Relu(t); [abs] u = Abs(t_1); y = Exp(u);");
}

TEST(Editor, ADeclinedRewriteLeavesNoTrace) {
  auto model = parse(chain);
  const std::string before = dump(*model);
  Value &x = valueNamed(*model, "x");
  auto giveUp = [&](Rewriter &r) {
    r.importOpset("com.acme", 1);
    EXPECT_TRUE(r.replaceWith(r.create("Add", {&x, r.int64s({1})})).applied());
    EXPECT_EQ(r.nodeGrowth(), -2);
    return r.decline("on second thoughts");
  };
  EXPECT_EQ(rewrite(*model, "y", giveUp), "");
  EXPECT_EQ(dump(*model), before);
  EXPECT_TRUE(x.hasOneUse());
}

TEST(Editor, ARewriteThatTouchesWhatIsKeptIsUndoneWhole) {
  auto model = parse(chain);
  Value &t = valueNamed(*model, "t"), &x = valueNamed(*model, "x");
  keep(valueNamed(*model, "u"));
  const std::string before = dump(*model);
  auto both = [&](Rewriter &r) {
    r.replace(t, x);
    return r.replaceWith(&x);
  };
  EXPECT_EQ(rewrite(*model, "u", both), "");
  EXPECT_EQ(dump(*model), before);
}

TEST(Editor, RefusesACycleAndAUsedErasure) {
  auto model = parse(chain);
  Value &t = valueNamed(*model, "t"), &y = valueNamed(*model, "y");
  EXPECT_EQ(rewrite(*model, "t", [&](Rewriter &r) { return r.replaceWith(&y); }),
            "the rewrite 'edit' is faulty: Abs 'abs' would depend on its own result");
  auto erase = [&](Rewriter &r) {
    r.erase(*t.producer());
    return r.done();
  };
  EXPECT_EQ(rewrite(*model, "t", erase),
            "the rewrite 'edit' is faulty: Neg 't' was erased while its result is used");
}

TEST(Editor, CapturesAreUsesAndClashesAreRenamed) {
  auto model = parse(R"(g (bool p, float[2] x) => (float[2] y) {
    t = Neg(x)
    y = If(p) <then_branch = a () => (float[2] r) { k = Abs(t) r = Exp(k) },
               else_branch = b () => (float[2] r) { r = Exp(t) }>
    k = Sin(x) })");
  EXPECT_EQ(valueNamed(*model, "t").uses().size(), 2U);
  const Graph &branch = *valueNamed(*model, "y").producer()->graphAttribute("then_branch");
  EXPECT_EQ(rewrite(*model, "y", [&](Rewriter &r) { return r.replaceWith(r.inlineGraph(branch, {})); }), "");
  EXPECT_EQ(nodesOf(*model), "t = Neg(x); k = Abs(t); y = Exp(k); k_1 = Sin(x);");
}

TEST(Editor, OrderSurvivesManyInsertionsAtOnePlace) {
  auto model = parse(chain);
  Value *last = &valueNamed(*model, "u");
  auto grow = [&](Rewriter &r) {
    for (int i = 0; i < 5000; ++i)
      last = r.create("Neg", last);
    return r.replaceWith(last);
  };
  EXPECT_EQ(rewrite(*model, "y", grow), "");
  EXPECT_EQ(model->graph().numNodes(), 5002U);
}

TEST(Model, ACloneIsIndependent) {
  auto model = parse(chain);
  const std::string before = dump(*model);
  const std::unique_ptr<Model> copy = model->clone();
  Value &x = valueNamed(*model, "x");
  EXPECT_EQ(rewrite(*model, "u", [&](Rewriter &r) { return r.replaceWith(&x); }), "");
  model.reset();
  EXPECT_EQ(dump(*copy), before);
}

TEST(Verifier, FindsAUseBeforeItsDefinition) {
  auto model = parse(chain);
  impl(*valueNamed(*model, "t").producer()).setOperand(0, &valueNamed(*model, "y"));
  EXPECT_EQ(llvm::toString(model->verify()), "Neg 't' reads 'y', which is defined later");
}

} // namespace
