#include "Check/Deployment/Versions.h"

#include "onnxopt/Ops/Specification.h"

namespace onnxopt::deployment {
namespace {

constexpr int64_t oldestOpset = 7, usualOpset = 13, oldestIrVersion = 4;

class VersionSearch {
public:
  explicit VersionSearch(TargetRuntime &runtime) : runtime(runtime) {}

  Expected<std::vector<Lesson>> run(int64_t opset, int64_t irVersion) {
    std::vector<Lesson> lessons;
    if (takes(opset, irVersion))
      return lessons;
    const std::optional<int64_t> nearest = nearestOpset(opset);
    if (!nearest) {
      // The last refusal was of the newest opset, and may only say that.
      takes(usualOpset, irVersionFor(usualOpset));
      return fail("it does not run even a model of one Relu or one Add: " + refusal.reason);
    }
    auto number = [](int64_t value) { return Setting::scalar(std::to_string(value)); };
    if (*nearest < opset)
      lessons.push_back(Lesson::ofKey("opsets", Setting::list({number(oldestOpset), number(*nearest)}),
                                      "opsets after " + Twine(*nearest)));
    if (*nearest > opset)
      lessons.push_back(Lesson::ofKey("opsets", Setting::list({number(*nearest), number(newestOpset())}),
                                      "opsets before " + Twine(*nearest)));
    int64_t newest = irVersion;
    while (newest > irVersionFor(*nearest) && !takes(*nearest, newest))
      --newest;
    if (newest < irVersion)
      lessons.push_back(Lesson::ofKey("ir-version", number(newest), "IR versions after " + Twine(newest)));
    return lessons;
  }

private:
  /// That of the release of ONNX which brought the opset, as far as old runtimes may insist on it.
  static int64_t irVersionFor(int64_t opset) {
    constexpr int64_t firstOpsetsOfLaterVersions[] = {10, 11, 12, 15, 19, 21};
    return oldestIrVersion +
           llvm::count_if(firstOpsetsOfLaterVersions, [&](int64_t first) { return first <= opset; });
  }

  std::optional<int64_t> nearestOpset(int64_t own) {
    for (const int64_t opset : llvm::reverse(llvm::seq_inclusive(oldestOpset, own)))
      if (takes(opset, irVersionFor(opset)))
        return opset;
    for (const int64_t opset : llvm::seq_inclusive(own, std::max(own, newestOpset())))
      if (takes(opset, irVersionFor(opset)))
        return opset;
    return std::nullopt;
  }

  bool takes(int64_t opset, int64_t irVersion) {
    const Feed feed = {{"x", Tensor::ofReals(ElementType::Float, {1, 1, 2, 2}, {-1, 0, 1, 2})}};
    return llvm::any_of(std::array{"Relu(x)", "Add(x, x)"}, [&](const char *node) {
      // Waiting for a hang again and again would show nothing.
      if (refusal.cause == Refusal::Cause::Timeout)
        return false;
      const auto model = llvm::cantFail(parseModel(
          "<ir_version: " + std::to_string(irVersion) + R"(, opset_import: ["" : )" + std::to_string(opset) +
              "]> g (float[1,1,2,2] x) => (float[1,1,2,2] y) { y = " + node + " }",
          Format::Text));
      auto runner = runtime.open(*model);
      refusal = runner ? runtime.run(**runner, feed).refusal : Refusal(llvm::toString(runner.takeError()));
      return !refusal;
    });
  }

  TargetRuntime &runtime;
  Refusal refusal;
};

} // namespace

Expected<std::vector<Lesson>> lessonsOnVersions(const Model &model, TargetRuntime &runtime) {
  const int64_t opset = model.graph().opset();
  return VersionSearch(runtime).run(opset == 0 ? usualOpset : std::max(opset, oldestOpset), model.irVersion());
}

} // namespace onnxopt::deployment
