#include "Harness.h"

#include "onnxopt/Driver/Run.h"

namespace onnxopt::test {
namespace {

/// ONNX Runtime under another name, which notes what it is asked for.
class NotingBackend final : public runtime::Backend {
public:
  using Modes = std::set<runtime::Mode>;

  NotingBackend(std::string name, Modes &modes) : name(std::move(name)), modes(modes) {}

  Expected<Description> describe() override { return Description{name, true, true}; }
  std::unique_ptr<runtime::Runner> open(std::shared_ptr<const runtime::ModelFile> file,
                                        const runtime::LoadSettings &settings) override {
    modes.insert(settings.mode);
    return inner->open(std::move(file), settings);
  }
  std::shared_ptr<Backend> clone() const override { return std::make_shared<NotingBackend>(name, modes); }

private:
  std::string name;
  Modes &modes;
  std::shared_ptr<Backend> inner = runtime::onnxRuntime();
};

class Waves final : public samples::Source {
public:
  size_t size() const override { return 4; }
  std::string nameOf(size_t index) const override { return "wave " + std::to_string(index); }
  Expected<Feed> read(size_t index) override { return Feed{{"x", of({8, 64}, 1 + static_cast<double>(index))}}; }

  static Tensor of(ArrayRef<int64_t> dims, double frequency) {
    std::vector<double> numbers(productOf(dims));
    for (auto [index, number] : llvm::enumerate(numbers))
      number = std::sin(frequency * static_cast<double>(index * index));
    return Tensor::ofReals(ElementType::Float, dims, numbers);
  }
};

class Backends : public testing::Test {
protected:
  driver::Request requestFor(const Model &model, const std::string &passes) {
    driver::Request request;
    request.model = &model;
    request.pipeline.steps = {driver::Step::passes(passes)};
    request.running.backends = {std::make_shared<NotingBackend>("the reference", ofReference),
                                std::make_shared<NotingBackend>("the deployment", ofDeployment)};
    return request;
  }

  NotingBackend::Modes ofReference, ofDeployment;
};

using enum runtime::Mode;

TEST_F(Backends, FoldInTheReference) {
  const auto model = parse("g () => (float[1] y) <float[1] c = {0}> { y = Erf(c) }");
  ASSERT_EQ(driver::run(requestFor(*model, "constant-fold")).status, driver::Status::Done);
  EXPECT_EQ(ofReference, NotingBackend::Modes{Literal});
  EXPECT_TRUE(ofDeployment.empty());
}

TEST_F(Backends, CompareLastAndTimeInTheDeployment) {
  const auto model = parse("g (float[2] x) => (float[2] y) { t = Identity(x) y = Erf(t) }");
  driver::Request request = requestFor(*model, "simplify");
  request.check = request.bench = true;
  const driver::Result result = driver::run(request);
  ASSERT_EQ(result.status, driver::Status::Done);
  EXPECT_EQ(ofReference, NotingBackend::Modes{Literal});
  EXPECT_EQ(ofDeployment, (NotingBackend::Modes{Optimized, Timed, Profiled}));
  EXPECT_NE(result.json().find("the deployment"), std::string::npos);
}

TEST_F(Backends, CalibrateInTheReferenceAndSearchInTheDeployment) {
  const auto model = parse("g (float[8,64] x) => (float[8,64] y) <float[1] w = {0}> { y = MatMul(x, w) }");
  ASSERT_EQ(rewrite(*model, "y",
                    [&](Rewriter &rewriter) {
                      rewriter.setInitializer(valueNamed(*model, "w"), Waves::of({64, 64}, 0.3));
                      return rewriter.done();
                    }),
            "");
  driver::Request request = requestFor(*model, "compress: {goal: speed, min-snr: 20, formats: [w8, float]}");
  request.running.samples = std::make_shared<Waves>();
  ASSERT_EQ(driver::run(request).status, driver::Status::Done);
  EXPECT_EQ(ofReference, NotingBackend::Modes{Literal});
  EXPECT_EQ(ofDeployment, (NotingBackend::Modes{Optimized, Timed}));
}

TEST(Backend, RefusesAModelThatItCannotLoad) {
  const auto model = parse("g (float[2] x) => (float[2] y) { y = Unheard(x) }");
  EXPECT_NE(llvm::toString(runtime::onnxRuntime()->load(*model).takeError()).find("Unheard"), std::string::npos);
}

} // namespace
} // namespace onnxopt::test
