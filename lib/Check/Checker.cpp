// Runs a candidate and judges it. Reference.cpp runs the original.
#include "Check/Checker.h"

#include "Check/Scratch.h"
#include "IR/Impl.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {

Verdict verdictOf(Verdict::Kind kind, const Twine &prefix, Error error) {
  Verdict verdict;
  verdict.kind = kind;
  report(std::move(error), [&](const Diagnostic &diagnostic) {
    if (diagnostic.severity == Severity::Note)
      verdict.note = diagnostic.message;
    else
      verdict.reason = (prefix + diagnostic.message).str();
  });
  return verdict;
}

static Tensor transposedLike(const Statement &port, const Tensor &tensor) {
  return std::ssize(port.transposition) == tensor.rank() ? tensor.transposed(port.transposition) : tensor;
}

Expected<Feed> Checker::feedFor(const Model &candidate, size_t run) const {
  if (run >= runs.size())
    return fail(obstacle.reason, obstacle.note);
  candidate.settleNames();
  const bool isBatched = batch.isTakenBy(candidate);
  Feed feed;
  for (const Value *input : candidate.graph().inputs()) {
    const std::string origin = input->origin().str();
    SmallVector<Tensor> samples;
    for (const Values &values : runs[run])
      if (auto found = values.find(origin); found != values.end() && found->second.size() == 1)
        samples.push_back(found->second[0]);
    if (samples.empty() && !input->isInitializer())
      return fail("the input " + quote(input->name()) + " is no tensor of the original");
    if (samples.empty())
      continue;
    Tensor tensor =
        isBatched && batch.axes.contains(origin) ? batch.join(samples, batch.axes.at(origin), run) : samples[0];
    if (const ElementType type = input->statedType().elementType();
        isReal(type) && isReal(tensor.elementType()) && type != tensor.elementType())
      tensor = Tensor::ofReals(type, tensor.dims(), tensor.reals());
    feed[input->name().str()] = transposedLike(*impl(*input).asInput, tensor);
  }
  return feed;
}

std::vector<Tensor> Checker::wantedOf(const Model &candidate, size_t output, size_t run,
                                      ArrayRef<Tensor> got) const {
  ONNXOPT_ASSERT(run < runs.size() && output < candidate.graph().outputs().size());
  const OutputSlot &slot = impl(candidate.graph()).slots[output];
  std::vector<Tensor> wanted = runs[run][0].at(slot.origin.str());
  if (wanted.size() != 1 || got.size() != 1)
    return wanted;
  const auto samples = llvm::map_to_vector(runs[run], [&](const Values &values) {
    return transposedLike(*slot.statement, values.at(slot.origin.str()).at(0));
  });
  const ArrayRef<int64_t> dims = samples[0].dims();
  const int64_t axis = std::ranges::mismatch(dims, got[0].dims()).in1 - dims.begin();
  const bool isShared = axis == std::ssize(dims) &&
                        llvm::all_of(samples, [&](const Tensor &each) { return each.equals(samples[0]); });
  if (!batch.isTakenBy(candidate) || isShared)
    return {samples[0]};
  return {batch.join(samples, axis == std::ssize(dims) ? 0 : axis, run)};
}

void Checker::warnOfWeakOutputs(const Model &candidate, Verdict &verdict) const {
  for (auto [index, output] : llvm::enumerate(candidate.graph().outputs())) {
    const std::string origin = candidate.graph().outputOrigin(index).str();
    if (!runs[0][0].contains(origin)) {
      verdict.warnings.push_back(quote(output->name()) + " is new, so there is nothing to compare it with");
      continue;
    }
    std::vector<double> numbers;
    for (const Run &run : runs)
      for (const Tensor &tensor : run[0].at(origin))
        if (tensor.isNumeric())
          llvm::append_range(numbers, tensor.reals());
    const bool allNaN = llvm::all_of(numbers, [](double number) { return std::isnan(number); });
    const bool neverChanges =
        runs.size() > 1 && !candidate.graph().inputs().empty() && options.hints.values.empty() &&
        llvm::all_of(runs, [&](const Run &run) {
          return differenceOf(runs[0][0].at(origin), run[0].at(origin), {0, 0}).mismatch.empty();
        });
    if (!numbers.empty() && (allNaN || neverChanges || (numbers.size() > runs.size() && llvm::all_equal(numbers))))
      verdict.warnings.push_back(quote(output->name()) + " was " + (allNaN ? "all NaN" : "constant") +
                                 ", so its agreement shows little");
  }
}

void Checker::judgeQuality(Verdict &verdict) const {
  for (const Verdict::Output &output : verdict.outputs) {
    const Difference &difference = output.difference;
    if (verdict.kind == Verdict::Same && !(difference.snr() >= options.quality->minSnr))
      verdict.reason = llvm::formatv("{0} has a signal-to-noise ratio of {1:f1} dB, below --min-snr={2:f1}",
                                     quote(output.name), difference.snr(), options.quality->minSnr);
    else if (verdict.kind == Verdict::Same && difference.top1().value_or(1) < options.quality->minTop1)
      verdict.reason = llvm::formatv("{0} has a top-1 agreement of {1:f3}, below --min-top1={2:f3}",
                                     quote(output.name), *difference.top1(), options.quality->minTop1);
    else
      continue;
    verdict.kind = Verdict::Different;
  }
}

Verdict Checker::check(const Model &candidate, std::optional<size_t> onlyRun) const {
  if (obstacle.kind == Verdict::Undecided)
    return obstacle;
  const Graph &graph = candidate.graph();
  std::vector<Feed> feeds;
  const size_t first = onlyRun.value_or(0);
  for (size_t run = first; run < (onlyRun ? first + 1 : runs.size()); ++run)
    if (Error error = feedFor(candidate, run).moveInto(feeds.emplace_back()))
      return verdictOf(Verdict::Undecided, "", std::move(error));
  Verdict verdict;
  verdict.isLossy = options.quality.has_value();
  SmallVector<size_t> compared;
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    if (runs[0][0].contains(graph.outputOrigin(index).str())) {
      compared.push_back(index);
      verdict.outputs.push_back({output->name().str()});
    }
  if (compared.empty())
    return verdictOf(Verdict::Undecided, "", fail("no output is a value of the original"));
  auto outcomes = runModel(candidate, feeds, {options.customOpLibraries});
  if (!outcomes) {
    verdict = verdictOf(Verdict::Different, "the runtime does not load the result: ", outcomes.takeError());
    // The runtime has few kernels for narrow types, which is no fault of a model that is meant for another.
    if (options.quality && StringRef(verdict.reason).contains("Could not find an implementation"))
      verdict.kind = Verdict::Undecided;
    return verdict;
  }

  auto differs = [&](size_t run, const std::string &reason) {
    if (std::exchange(verdict.kind, Verdict::Different) == Verdict::Same)
      std::tie(verdict.failingRun, verdict.reason) = std::pair(run, reason);
  };
  for (auto [offset, outcome] : llvm::enumerate(*outcomes)) {
    if (!outcome.failure.empty()) {
      differs(first + offset, "the result fails where the original runs: " + outcome.failure);
      continue;
    }
    for (auto [index, output] : llvm::zip(compared, verdict.outputs)) {
      const std::vector<Tensor> &got = outcome.outputs[index],
                                wanted = wantedOf(candidate, index, first + offset, got);
      const Difference difference = differenceOf(wanted, got, options.tolerance);
      if (!wanted.empty() && !got.empty() &&
          (!output.got || difference.largestError > output.difference.largestError))
        std::tie(output.wanted, output.got) = std::pair(wanted[0], got[0]);
      output.difference += difference;
      if (!difference.mismatch.empty() && (!options.quality || !difference.isComparable))
        differs(first + offset, quote(output.name) + " differs: " + difference.mismatch);
    }
  }
  verdict.runs = outcomes->size();
  if (options.quality)
    judgeQuality(verdict);
  if (verdict.kind == Verdict::Same && !onlyRun)
    warnOfWeakOutputs(candidate, verdict);
  return verdict;
}

Feed Checker::valuesOf(const Model &model, size_t run) const {
  const auto feed = llvm::expectedToOptional(feedFor(model, run));
  return feed ? allValuesOf(model, registry, *feed, options.customOpLibraries) : Feed();
}

} // namespace onnxopt
