#include "Compression/Choose/Sensitivity.h"

#include "Compression/Formats/Packing.h"
#include "onnxopt/Support/Parallel.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

/// All runs together take about so many multiply-adds, which is a minute or so. That sets the number of samples. If
/// one is too many, weights of one shape are tried together.
constexpr double workOfAllRuns = 4e12;
constexpr double mostSamples = 16, leastRuns = 32;
/// Each run costs as much as the model is deep, so their number must not grow with it too.
constexpr double mostTrials = 128;

std::string inputNameOf(size_t weight, size_t source) {
  return ("onnx-opt/weight/" + Twine(weight) + "/" + Twine(source)).str();
}

/// Makes each weight an input with a default, so that one loaded model can be given other numbers for any of them.
Error makeWeightsInputs(const Plan &plan, PassContext &context) {
  return context.rewriteOrFail("weights-as-inputs", [&](Rewriter &rewriter) {
    rewriter.waiveTarget();
    for (auto [index, weight] : llvm::enumerate(plan.weights))
      for (auto [place, source] : llvm::enumerate(weight.sources)) {
        Value *input = rewriter.constant(constantOf(source.value));
        rewriter.addInputWithDefault(*input, inputNameOf(index, place));
        // A source in two layouts belongs to two weights. The first takes all its readers.
        for (const Use &use : SmallVector<Use>(source.value->uses()))
          rewriter.setOperand(*use.user(), use.index(), input);
      }
    return rewriter.done();
  });
}

const Encoding &coarsestOf(const Calibration::Result &result) {
  return *std::ranges::max_element(result.encodings, {}, &Encoding::weightNoise);
}

class SensitivityMeter {
public:
  SensitivityMeter(const Plan &plan, const Calibration &calibration) : plan(plan), results(calibration.results) {
    for (auto [index, result] : llvm::enumerate(results)) {
      work += result.multiplyAdds;
      if (!result.encodings.empty())
        order.push_back(index);
    }
    std::ranges::stable_sort(order, {}, [&](size_t index) {
      return std::pair(plan.weights[index].matrix.rows(), plan.weights[index].matrix.columns());
    });
  }

  Expected<std::vector<double>> run(runtime::Runner &runner, const Model &model, samples::Source &source,
                                    const metrics::Limits &budget, PassContext &context) const {
    const double affordableRuns =
        std::max(workOfAllRuns * static_cast<double>(source.size()) / (work + 1), leastRuns);
    const double runsPerWeight = affordableRuns / static_cast<double>(order.size());
    samples::Subset few =
        samples::Subset::spreadOver(source, static_cast<size_t>(std::clamp(runsPerWeight, 1.0, mostSamples)));
    auto judge = Judge::create(runner, model, few, budget);
    if (!judge)
      return judge.takeError();
    std::vector<double> sensitivities(results.size());
    const auto perRun =
        static_cast<size_t>(std::ceil(std::max(1 / runsPerWeight, static_cast<double>(order.size()) / mostTrials)));
    for (size_t first = 0; first < order.size(); first += perRun) {
      context.progress("trying each layer", static_cast<double>(first) / static_cast<double>(order.size()));
      const ArrayRef<size_t> together = ArrayRef(order).drop_front(first).take_front(perRun);
      auto scores = judge->measure(runner, roundedWeights(together));
      if (!scores)
        return scores.takeError();
      const double share = smoothLossOf(*scores, budget) / static_cast<double>(together.size());
      for (const size_t index : together)
        if (const double noise = coarsestOf(results[index]).weightNoise; noise > 0)
          sensitivities[index] = share / noise;
    }
    return sensitivities;
  }

private:
  Feed roundedWeights(ArrayRef<size_t> indices) const {
    Feed feed;
    for (const size_t index : indices)
      for (auto [place, source] : llvm::enumerate(plan.weights[index].sources)) {
        const Tensor original = constantOf(source.value),
                     matrix = decodedMatrix(coarsestOf(results[index]), source.factor);
        feed[inputNameOf(index, place)] =
            convertedTo(original.elementType(), source.layout.arrange(matrix, original.dims()));
      }
    return feed;
  }

  const Plan &plan;
  ArrayRef<Calibration::Result> results;
  std::vector<size_t> order;
  double work = 0; ///< Of all samples.
};

} // namespace

Expected<std::vector<double>> measureSensitivities(const Plan &plan, const Calibration &calibration,
                                                   samples::Source &source, const metrics::Limits &budget,
                                                   PassContext &context) {
  std::unique_ptr<runtime::Runner> runner;
  if (Error error = context.tryOnCopy([&](PassContext &copy) {
        if (Error error = makeWeightsInputs(plan.forCopy(context.model(), copy.model()), copy))
          return error;
        return context.backends()
            .reference->load(copy.model(), {.threads = parallel::threadCount()})
            .moveInto(runner);
      }))
    return error;
  return SensitivityMeter(plan, calibration).run(*runner, context.model(), source, budget, context);
}

} // namespace onnxopt::compression
