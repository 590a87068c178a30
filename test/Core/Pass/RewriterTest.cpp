#include "Harness.h"

using namespace onnxopt;
using namespace onnxopt::test;

namespace {

constexpr const char *negation = "g (float[2] x, int16[2] n) => (y) { y = Neg(x) }";

bool mentions(const std::string &message, StringRef words) { return StringRef(message).contains(words); }

TEST(Rewriter, ReportsReplaceWithWhereThereIsNoNodeToReplace) {
  const auto model = parse(negation);
  const std::string message = runPass(*model, [&](PassContext &context) {
    llvm::consumeError(context.rewriteOrFail(
        "edit", [&](Rewriter &rewriter) { return rewriter.replaceWith(model->graph().inputs()[0]); }));
  });
  EXPECT_PRED2(mentions, message, "has no node to replace");
  EXPECT_EQ(nodesOf(*model), "y = Neg(x);");
}

TEST(Rewriter, ReportsAndUndoesOtherMisuse) {
  const auto other = parse(negation);
  const std::function<Outcome(Rewriter &, Node &)> misuses[] = {

      [&](Rewriter &rewriter, Node &) { return rewriter.replaceWith(other->graph().inputs()[0]); },
      [](Rewriter &rewriter, Node &) { return rewriter.replaceWith(rewriter.constant(Tensor())); },
      [](Rewriter &rewriter, Node &node) { return rewriter.replaceWith(rewriter.inlineCall(node)); },
      [](Rewriter &rewriter, Node &node) { return rewriter.replaceWith(rewriter.inlineGraph(node.graph(), {})); },
      [](Rewriter &rewriter, Node &) {
        return rewriter.replaceWith(builders::scalar(rewriter, ElementType::String, 1));
      },
      [](Rewriter &rewriter, Node &) { return rewriter.replaceWith(rewriter.int64s(inversePermutation({0, 7}))); },
      [](Rewriter &rewriter, Node &) {
        rewriter.createFunction("local", "F", {}, {nullptr}, {}, {});
        return rewriter.done();
      },
      [](Rewriter &rewriter, Node &node) {
        rewriter.setOperand(node, 0, node.result());
        return rewriter.done();
      }};
  for (const auto &misuse : misuses) {
    const auto model = parse(negation);
    Node &node = *valueNamed(*model, "y").producer();
    EXPECT_PRED2(mentions, rewrite(*model, "y", [&](Rewriter &rewriter) { return misuse(rewriter, node); }),
                 "'edit' is faulty");
    EXPECT_EQ(nodesOf(*model), "y = Neg(x);");
  }
}

/// The nodes after a rewrite that puts `opType`, on the input of that name, in the place of the Neg.
std::string afterBuilding(StringRef opType, const std::string &input, bool waivesTarget = false) {
  const auto model = parse(negation);
  EXPECT_EQ("", rewrite(*model, "y", [&](Rewriter &rewriter) {
              if (waivesTarget)
                rewriter.waiveTarget();
              return rewriter.replaceWith(rewriter.create(opType, &valueNamed(*model, input)));
            }));
  return nodesOf(*model);
}

TEST(Gate, UndoesWhatTheSchemaForbids) {
  EXPECT_EQ(afterBuilding("Abs", "x"), "y = Abs(x);");
  EXPECT_EQ(afterBuilding("Gelu", "x"), "y = Neg(x);") << "not in opset 18";
  EXPECT_EQ(afterBuilding("Sqrt", "n"), "y = Neg(x);") << "not for integers";
  EXPECT_EQ(afterBuilding("Add", "x"), "y = Neg(x);") << "an operand is missing";
  EXPECT_EQ(afterBuilding("Concat", "x"), "y = Neg(x);") << "an attribute is missing";
}

TEST(Gate, UndoesWhatTheTargetCannotRun) {
  EXPECT_EQ(afterBuilding("Relu", "n"), "y = Neg(x);");
  EXPECT_EQ(afterBuilding("Relu", "n", /*waivesTarget=*/true), "y = Relu(n);");
}

TEST(Pattern, TakesOnlyWholeWordsForRoots) {
  const Pattern pattern("p", "", "Expand Tile ReduceSum",
                        [](Node &, Rewriter &rewriter) { return rewriter.noMatch(); });
  auto model = parse(negation);
  rewrite(*model, "y", [&](Rewriter &rewriter) {
    for (const char *root : {"Expand", "Tile", "ReduceSum"})
      EXPECT_TRUE(pattern.appliesTo(rewriter.createNode("", root, {}))) << root;
    for (const char *other : {"Expand Tile", "Sum", "Reduce", " "})
      EXPECT_FALSE(pattern.appliesTo(rewriter.createNode("", other, {}))) << other;
    return rewriter.noMatch();
  });
}

TEST(Target, AnswersByOperatorOpsetAndType) {
  using enum ElementType;
  const targets::Target &target = targets::defaultTarget();
  EXPECT_TRUE(target.runs({"", "Relu", 18, {Float}}));
  EXPECT_FALSE(target.runs({"", "Relu", 18, {Int16}}));
  EXPECT_TRUE(target.runs({"", "Gemm", 13, {Float, Float}}));
  EXPECT_FALSE(target.runs({"", "Gemm", 6, {Float, Float}}));
  EXPECT_TRUE(target.runs({"acme", "Anything", 1, {Int16}}));
}

} // namespace
