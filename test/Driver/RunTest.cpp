#include "onnxopt/Driver/Run.h"
#include "Harness.h"

#include <csignal>
#include <future>

using namespace onnxopt;
using namespace onnxopt::test;

namespace {

constexpr const char *foldable =
    "g (float[2] x) => (float[2] y) <float[2] w = {4, 9}> { r = Sqrt(w) i = Identity(x) y = Add(i, r) }";

driver::Result shrinkAndCheck(const Model &model) {
  driver::Request request;
  request.model = &model;
  request.pipeline.steps = {driver::Step::pipeline("shrink")};
  request.check = true;
  return driver::run(request);
}

TEST(Driver, ReturnsAModelAndAReportAndLeavesItsInputAlone) {
  const auto model = parse(foldable);
  const std::string before = dump(*model);
  const driver::Result result = shrinkAndCheck(*model);
  ASSERT_EQ(result.status, driver::Status::Done);
  EXPECT_EQ(nodesOf(*result.model), "y = Add(x, r);");
  EXPECT_TRUE(StringRef(result.json()).contains("\"check\""));
  EXPECT_EQ(dump(*model), before);
}

TEST(Driver, ChecksTheResultOfAnEarlierRunAgainstItself) {
  const driver::Result first =
      shrinkAndCheck(*parse("g (float[2] x) => (float[2] y) { n = Neg(x) y = Identity(n) }"));
  const driver::Result second = shrinkAndCheck(*first.model);
  EXPECT_EQ(second.status, driver::Status::Done);
  EXPECT_TRUE(second.diagnostics.empty());
}

#ifndef _WIN32
TEST(Driver, LeavesTheHostsSignalHandlersAlone) {
  const auto previous = std::signal(SIGUSR1, SIG_IGN);
  shrinkAndCheck(*parse(foldable));
  EXPECT_EQ(std::signal(SIGUSR1, previous), SIG_IGN);
}
#endif

TEST(Driver, ServesSeveralThreadsAtOnce) {
  std::vector<std::future<std::string>> runs(4);
  for (std::future<std::string> &run : runs)
    run = std::async(std::launch::async, [] {
      const driver::Result result = shrinkAndCheck(*parse(foldable));
      return result.model ? nodesOf(*result.model) : "";
    });
  for (std::future<std::string> &run : runs)
    EXPECT_EQ(run.get(), "y = Add(x, r);");
}

TEST(Driver, ReturnsErrorsAndGoesOnAfterThem) {
  const auto model = parse(foldable);
  driver::Request request;
  request.model = model.get();
  request.pipeline.steps = {driver::Step::passes("csee")};
  const driver::Result failed = driver::run(request);
  ASSERT_EQ(failed.status, driver::Status::Failed);
  EXPECT_EQ(failed.model, nullptr);
  EXPECT_EQ(failed.diagnostics.at(0).message, "unknown pass 'csee'; did you mean 'cse'?");
  EXPECT_EQ(shrinkAndCheck(*model).status, driver::Status::Done);
}

TEST(Driver, AsksTheTargetThatItIsGiven) {
  Registry registry;
  registerBuiltins(registry);
  registry.addTarget("without-gemm", "{extends: onnxruntime, operators: {Gemm: false}}");
  driver::PipelineRequest aimed;
  aimed.target = "without-gemm";
  const Pipeline forTarget = llvm::cantFail(driver::buildPipeline(aimed, registry));
  const auto model = parse("g (float[2,2] x) => (y) { m = MatMul(x, x) y = Add(m, x) }");
  driver::Request request;
  request.model = model.get();
  request.pipeline.steps = {driver::Step::pipeline("shrink")};
  EXPECT_EQ(nodesOf(*driver::run(request).model), "y = Gemm(x, x, x);");
  request.running.target = forTarget.target();
  EXPECT_EQ(nodesOf(*driver::run(request).model), nodesOf(*model));
}

TEST(Driver, AvoidsAQuirkThatAPluginHasAdded) {
  Registry registry;
  registerBuiltins(registry);
  registry.addQuirk(
      {"no-gemm", [](const Node &node, Shapes &) { return Refusal::unless(!isOp(node, "Gemm"), "a bug"); }});
  registry.addTarget("buggy", "{extends: onnxruntime, quirks: [no-gemm]}");
  const auto model = parse("g (float[2,2] x) => (y) { y = Gemm(x, x, x) }");
  driver::Request request;
  request.model = model.get();
  request.pipeline.target = "buggy";
  const Pipeline pipeline = llvm::cantFail(driver::buildPipeline(request.pipeline, registry));
  EXPECT_EQ(nodesOf(*driver::run(request, registry, pipeline).model).find("Gemm"), std::string::npos);
}

TEST(Driver, KnowsThatNumericsDependOnOptions) {
  Registry registry;
  registerBuiltins(registry);
  auto numericsOf = [&](const char *passes) {
    driver::PipelineRequest request;
    request.steps = {driver::Step::passes(passes)};
    return llvm::cantFail(driver::buildPipeline(request, registry)).numerics();
  };
  EXPECT_EQ(numericsOf("strip"), Numerics::Exact);
  EXPECT_EQ(numericsOf("strip: {weights: true}"), Numerics::Lossy);
}

} // namespace
