#include "Harness.h"

#include <llvm/ADT/StringExtras.h>

using namespace onnxopt;
using namespace onnxopt::test;

namespace {

/// The inferred type of the output `y`.
std::string typeOfY(const std::string &graph) {
  auto model = parse(graph);
  std::string type;
  runPass(*model, [&](PassContext &context) { type = context.shapes().typeOf(&valueNamed(*model, "y")).str(); });
  return type;
}

TEST(Shapes, CarriesArithmeticOnDims) {
  EXPECT_EQ(typeOfY(R"(g (float[a] x, float[b] z) => (y) <int64[1] two = {2}> {
    p = Shape(x) q = Shape(z) s = Add(p, q) t = Mul(s, two) y = ConstantOfShape(t) })"),
            R"(float["2*a + 2*b"])");
}

TEST(Shapes, LearnsEqualitiesOnlyFromNodesThatMustRun) {
  const std::string inputs = "g (bool p, float[2,a] x, float[b,2] z) => ";
  EXPECT_EQ(typeOfY(inputs + "(y, m) { y = Relu(z) m = MatMul(x, z) }"), "float[a,2]");
  EXPECT_EQ(typeOfY(inputs + "(y) { y = Relu(z) dead = MatMul(x, z) }"), "float[b,2]");
  EXPECT_EQ(typeOfY(inputs + R"((y, m) { y = Relu(z) m = If(p) <then_branch = t () => (r) { r = MatMul(x, z) },
                                                                else_branch = e () => (r) { r = Neg(x) }> })"),
            "float[b,2]");
}

TEST(Shapes, ARuntimeZeroInAReshapeTargetCopiesADim) {
  EXPECT_EQ(typeOfY("g (float[a,b] x, float[c,d] z) => (y) { s = Shape(z) y = Reshape(x, s) }"), "float[?,?]");
  EXPECT_EQ(typeOfY("g (float[a,b] x, float[c,d] z) => (y) { s = Shape(z) y = Reshape<allowzero = 1>(x, s) }"),
            "float[c,d]");
}

TEST(Shapes, DoesNotBelieveStaleOrMeaninglessStatements) {
  EXPECT_EQ(typeOfY("g (float[n] x) => (y) <float[7] t> { t = Neg(x) y = Neg(t) }"), "float[n]");
  EXPECT_EQ(typeOfY("g (float[None,n,n,-1] x) => (y) { y = Neg(x) }"), "float[?,?,?,?]");
}

TEST(Shapes, WeakensWhatALoopChanges) {
  EXPECT_EQ(
      typeOfY(R"(g (int64 n, float[a,1] x) => (y) { y = Loop(n, "", x) <body = b (int64 i, bool c, v) => (d, w) {
    d = Identity(c) w = Concat<axis = 1>(v, x) }> })"),
      "float[a,?]");
}

TEST(Shapes, FollowsAnEditThatChangesAType) {
  auto model = parse("g (float[n] x) => (y) { t = Cast<to = 7>(x) y = Neg(t) }");
  Node &cast = *valueNamed(*model, "t").producer();
  runPass(*model, [&](PassContext &context) {
    EXPECT_EQ(context.shapes().typeOf(model->graph().outputs()[0]).str(), "int64[n]");
    context.rewrite("retype", &cast, [&](Rewriter &rewriter) {
      rewriter.setAttribute(cast, Attribute::ofInt("to", 11));
      return rewriter.done();
    });
    EXPECT_EQ(context.shapes().typeOf(model->graph().outputs()[0]).str(), "double[n]");
  });
}

TEST(Shapes, TellsApartLikeNodesWhoseConstantsDiffer) {
  EXPECT_EQ(typeOfY(R"(g (float[1,4] x) => (t, y) <float[2] twice = {1, 2}, float[2] thrice = {1, 3}> {
    t = Resize(x, "", twice) y = Resize(x, "", thrice) })"),
            "float[1,12]");
  // More pads than the analysis follows as contents.
  auto listOf = [](const std::string &entry, size_t count) { return llvm::join(std::vector(count, entry), ","); };
  EXPECT_EQ(typeOfY("g (float[" + listOf("1", 33) + "] x) => (t, y) <int64[66] none = {" + listOf("0", 66) +
                    "}, int64[66] some = {" + listOf("0", 65) + ",2}> { t = Pad(x, none) y = Pad(x, some) }"),
            "float[" + listOf("1", 32) + ",3]");
}

TEST(Shapes, GivesLikeNodesTheirOwnUnknownLengths) {
  auto model = parse("g (float[4] x, int64[1] a, int64[1] b) => (t, y) { t = Slice(x, a, b) y = Slice(x, b, a) }");
  runPass(*model, [&](PassContext &context) {
    const ArrayRef<Value *> outputs = model->graph().outputs();
    EXPECT_FALSE(sameShape(context.shapes().typeOf(outputs[0]), context.shapes().typeOf(outputs[1])));
  });
}

TEST(Shapes, LearnsFromANodeThatMustRunAfterItsLikeThatNeedNot) {
  const std::string start = "g (float[2,a] x, float[b,2] z) => (y, m) { y = Relu(z) dead = MatMul(x, z) ";
  EXPECT_EQ(typeOfY(start + "m = MatMul(x, z) }"), "float[a,2]");
  EXPECT_EQ(typeOfY(start + "again = MatMul(x, z) m = Neg(x) }"), "float[b,2]");
}

TEST(Shapes, ForgetsWhatOnlyARemovedNodeRequired) {
  auto model = parse("g (float[2,a] x, float[b,2] z) => (y, m) { y = Relu(z) t = MatMul(x, z) m = Neg(t) }");
  runPass(*model, [&](PassContext &context) {
    const Value *y = model->graph().outputs()[0];
    EXPECT_EQ(context.shapes().typeOf(y).str(), "float[a,2]");
    Node &reader = *valueNamed(*model, "m").producer();
    context.rewrite("bypass", &reader, [&](Rewriter &rewriter) {
      rewriter.setOperand(reader, 0, model->graph().inputs()[0]);
      return rewriter.done();
    });
    static_cast<Session &>(context).forgetShapes();
    EXPECT_EQ(context.shapes().typeOf(y).str(), "float[b,2]");
  });
}

TEST(Shapes, SurvivesNodesThatCrashLibonnx) {
  EXPECT_EQ(typeOfY("g (float[2,2] x, int64[2,1] i) => (y) { y = GatherND<batch_dims = -5>(x, i) }"), "float[]");
  EXPECT_EQ(typeOfY("g (x) => (y) { y = EyeLike(x) }"), "undefined[]");
}

} // namespace
