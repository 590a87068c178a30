#include "Check/Deployment/TargetRuntime.h"

#include "Check/Deployment/Closeness.h"
#include "Runtime/Answers.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Support/Parallel.h"
#include "onnxopt/Transforms/Lowerer.h"

#include <chrono>

namespace onnxopt::deployment {

/// The fill of a mask is as low as the runtime's floats go, which may be no lower than those of 16 bits.
static Tensor withFillsOf(const Tensor &wanted, const Tensor &got) {
  return Tensor::computed(got.elementType(), got.dims(), [=](int64_t first, llvm::MutableArrayRef<double> values) {
    constexpr double lowestHalf = -65504;
    std::vector<double> fills(values.size());
    got.readReals(first, values);
    wanted.readReals(first, fills);
    for (auto [value, fill] : llvm::zip_equal(values, fills))
      value = std::max(value, fill) <= lowestHalf ? fill : value;
  });
}

bool letsRuntimeRound(const Model &model) {
  constexpr int64_t accuracyOfFloat = 1;
  return !nodesWhere(model, [](Node &node) {
            return node.opType() == "MatMulNBits" && node.intAttribute("accuracy_level", 0) > accuracyOfFloat;
          }).empty();
}

bool roundsCoarsely(const Model &model) {
  auto isHalf = [](ElementType type) { return isReal(type) && bitWidth(type) == 16; };
  bool isCoarse = false;
  model.walk([&](Graph &graph) {
    forEachValue(graph, [&](const Value &value) {
      isCoarse |=
          isHalf(value.initializer() ? value.initializer().elementType() : value.statedType().elementType());
    });
    for (const Node &node : graph.nodes())
      isCoarse |= node.opType().contains("Quantize") || node.opType().starts_with("QLinear") ||
                  (isOp(node, "Cast") && isHalf(static_cast<ElementType>(node.intAttribute("to", 0))));
  });
  return isCoarse;
}

unsigned TargetRuntime::patienceFor(double work) const {
  constexpr double leastSeconds = 15, bytesPerSecond = 1 << 20, workPerSecond = 2e8, timesLongest = 3,
                   mostSeconds = 7200;
  const double seconds =
      leastSeconds + bytesOpened / bytesPerSecond + work / workPerSecond + timesLongest * longestSeconds;
  return timeout != 0 ? timeout : static_cast<unsigned>(std::min(seconds, mostSeconds));
}

Expected<std::unique_ptr<Runner>> TargetRuntime::open(const Model &model, const SaveOptions &saving) {
  constexpr unsigned maxThreads = 8;
  auto file = StagedResult::create(model, saving, /*keepsVersions=*/true);
  if (!file)
    return file.takeError();
  // A converter's time follows the nodes, too.
  constexpr double bytesPerNode = 20 << 10;
  bytesOpened =
      static_cast<double>(encodedSize(model)) + bytesPerNode * static_cast<double>(model.graph().numNodes());
  auto runner = file->open(backends, {runtime::Mode::Optimized, std::min(parallel::threadCount(), maxThreads)});
  runner->secondsToLoad = patienceFor(0);
  return runner;
}

RunOutcome TargetRuntime::run(Runner &runner, const Feed &feed, double work) {
  ++numRuns;
  mostWork = std::max(mostWork, work);
  runner.secondsOfPatience = patienceFor(mostWork);
  const auto start = std::chrono::steady_clock::now();
  RunOutcome outcome = runner.run(feed);
  if (!outcome.refusal)
    longestSeconds =
        std::max(longestSeconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return outcome;
}

Difference TargetRuntime::differenceOf(ArrayRef<Tensor> wanted, std::vector<Tensor> got) const {
  for (auto [model, tensor] : llvm::zip(wanted, got)) {
    if (runtime::areSameButForUnitAxes(model.dims(), tensor.dims()))
      tensor = tensor.reshaped(model.dims());
    if (computesCoarsely() && model.dims() == tensor.dims() && isReal(model.elementType()) &&
        tensor.elementType() == ElementType::Float)
      tensor = withFillsOf(model, tensor);
  }
  return onnxopt::differenceOf(wanted, got, tolerance);
}

RunOutcome TargetRuntime::runInReference(const Model &model, const Feed &feed) const {
  auto runner = backends.reference->load(model);
  return runner ? (*runner)->run(feed) : RunOutcome{{}, Refusal(llvm::toString(runner.takeError()))};
}

Expected<std::optional<Failure>> TargetRuntime::failureOf(const Model &part, const Feed &feed,
                                                          bool comparesValues) {
  auto runner = open(part);
  if (!runner)
    return runner.takeError();
  if (judgePlacement) {
    ++numRuns;
    const auto onCpu = (*runner)->load() ? std::nullopt : (*runner)->layersOnCpu();
    const Refusal refusal = onCpu ? judgePlacement(part, *onCpu) : Refusal();
    return refusal ? std::optional(Failure{false, refusal, feed}) : std::nullopt;
  }
  const RunOutcome got = run(**runner, feed);
  if (got.refusal)
    return Failure{false, got.refusal, feed};
  if (!comparesValues)
    return std::nullopt;
  const auto reference = llvm::expectedToOptional(backends.reference->load(part));
  const runtime::Outputs wanted = reference ? (*reference)->run(feed).outputs : runtime::Outputs();
  auto isRandom = [&](size_t output) {
    const runtime::Outputs again = (*reference)->run(feed).outputs;
    return !again.empty() && !differenceOf(wanted[output], again[output]).mismatch.empty();
  };
  const bool mayFlip = expectsFlips || letsRuntimeRound(part);
  for (auto [output, tensors] : llvm::enumerate(wanted)) {
    const Difference difference = differenceOf(tensors, got.outputs[output]);
    const bool isByFlips =
        mayFlip && difference.isComparable && difference.noise > 0 && difference.snr() >= leastSnrOfFlips;
    if (!difference.mismatch.empty() && !isByFlips && !isRandom(output))
      return Failure{
          true, Refusal("in " + quote(part.graph().outputs()[output]->name()) + ", " + difference.mismatch), feed};
  }
  return std::nullopt;
}

} // namespace onnxopt::deployment
