#include "Check/Checker.h"

#include "Check/Scratch.h"
#include "Ops/Schema.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace onnxopt {
namespace {

constexpr size_t numRuns = 3;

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

/// A copy of `original` that takes only the sizes that `result` takes, and also gives the values at its boundary.
std::unique_ptr<Model> referenceFor(const Model &original, const Model &result, const Registry &registry) {
  std::unique_ptr<Model> reference = original.clone();
  const auto values = valuesByOrigin(*reference);
  SmallVector<Value *> boundary;
  editCopy(*reference, registry, [&](Rewriter &rewriter) {
    // A size at a cut also fixes the named dim that it comes from.
    llvm::StringMap<Dim> sizes;
    llvm::DenseMap<const Value *, Type> narrowed;
    for (const Value *input : result.graph().inputs()) {
      Value *source = values.lookup(input->origin());
      const Type type = narrowed[source] = input->statedType();
      for (auto [old, now] : llvm::zip(rewriter.typeOf(source).shape(), type.shape()))
        if (!old.name().empty() && now.isConstant())
          sizes[old.name()] = now;
      if (source && !source->isInput())
        boundary.push_back(source);
    }
    for (Value *input : reference->graph().inputs()) {
      const Type was = input->statedType(), now = narrowed.lookup(input);
      Shape shape(was.hasRank() ? was.shape() : now.shape());
      for (auto [axis, dim] : llvm::enumerate(shape))
        if (const Dim size = now.dim(static_cast<int64_t>(axis)); !dim.isConstant())
          dim = size.isConstant() ? size : sizes.contains(dim.name()) ? sizes[dim.name()] : dim;
      if (was.hasRank() || now.hasRank())
        rewriter.stateType(*input, was.withShape(shape));
    }
    return rewriter.done();
  });
  for (size_t index = 0; index < result.graph().outputs().size(); ++index)
    if (Value *source = values.lookup(result.graph().outputOrigin(index)))
      boundary.push_back(source);
  expose(*reference, registry, boundary);
  return reference;
}

bool isAllNaN(ArrayRef<Tensor> tensors) {
  return llvm::any_of(tensors, [](const Tensor &tensor) {
    return isReal(tensor.elementType()) && tensor.numElements() != 0 &&
           llvm::all_of(tensor.reals(), [](double number) { return std::isnan(number); });
  });
}

bool mayBeRandom(const Model &model) {
  return !llvm::all_of(model.graph().nodes(),
                       [](const Node &node) { return isPure(node, [](const Node &) { return false; }); });
}

} // namespace

Expected<std::unique_ptr<Checker>> Checker::create(const Model &original, const Model &result,
                                                   const Registry &registry, const CheckOptions &options) {
  auto checker = std::make_unique<Checker>(registry, options);
  InputHints &hints = checker->options.hints;
  std::vector<std::string> names, required;
  for (const Value *input : original.graph().inputs()) {
    names.push_back(input->name().str());
    if (!input->isInitializer())
      required.push_back(names.back());
  }
  if (auto unnamed = hints.values.extract("")) {
    if (required.size() != 1)
      return fail("--test-input: the model has " + Twine(required.size()) + " inputs, so say which: NAME=FILE");
    hints.values[required[0]] = unnamed.mapped();
  }
  for (const std::string &name :
       llvm::concat<const std::string>(llvm::make_first_range(hints.shapes), llvm::make_first_range(hints.values)))
    if (!llvm::is_contained(names, name))
      return fail("no input is named " + quote(name) + didYouMean(name, names));
  if (Error error = checker->runReference(original, result))
    checker->obstacle = verdictOf(Verdict::Undecided, "", std::move(error));
  return checker;
}

Error Checker::runReference(const Model &original, const Model &result) {
  const std::unique_ptr<Model> reference = referenceFor(original, result, registry);
  auto feeds = drawFeeds(*reference, registry, options.hints);
  if (!feeds)
    return feeds.takeError();
  // Inputs that are made up may be ones on which a kernel never returns, so they get less patience.
  RunSettings settings{options.customOpLibraries};
  if (options.hints.values.empty() && options.hints.shapes.empty())
    settings.seconds = std::min<uint64_t>(settings.seconds, 5 + (encodedSize(original) >> 21));
  std::vector<Values> weak;
  std::string firstFailure;
  for (ArrayRef<Feed> rest = *feeds; !rest.empty() && runs.size() < numRuns;) {
    settings.enough = numRuns - runs.size();
    auto outcomes = runModel(*reference, rest, settings);
    if (!outcomes)
      return fail("the runtime does not load the original: " + llvm::toString(outcomes.takeError()),
                  "--custom-op-library loads your own kernels");
    firstFailure = firstFailure.empty() ? outcomes->front().failure : firstFailure;
    for (auto [feed, outcome] : llvm::zip(rest, *outcomes)) {
      if (!outcome.failure.empty())
        continue;
      // An output that is all NaN mostly means an input too small for the model.
      Values &values = (llvm::any_of(outcome.outputs, isAllNaN) ? weak : runs).emplace_back();
      for (const auto &[name, tensor] : feed)
        values[name] = {tensor};
      for (auto [output, tensors] : llvm::zip(reference->graph().outputs(), outcome.outputs))
        values[output->origin().str()] = tensors;
    }
    rest = outcomes->back().failure.empty() ? rest.drop_front(outcomes->size()) : ArrayRef<Feed>();
  }
  if (runs.empty())
    llvm::append_range(runs, ArrayRef(weak).take_front(numRuns));
  if (runs.empty())
    return fail("the original runs on none of the inputs that were tried: " + firstFailure,
                "say more with --test-shape or --test-input");
  if (!mayBeRandom(original))
    return Error::success();
  // Twice in one session, since a seeded operator repeats itself in a new one.
  auto feed = feedFor(*reference, 0);
  auto twice = feed ? runModel(*reference, {*feed, *feed}, {options.customOpLibraries}) : feed.takeError();
  if (!twice)
    return twice.takeError();
  for (auto [output, first, second] :
       llvm::zip(reference->graph().outputs(), twice->front().outputs, twice->back().outputs))
    if (!differenceOf(first, second, options.tolerance).mismatch.empty())
      return fail("the model is random: " + quote(output->name()) + " differs between two runs of the original");
  return Error::success();
}

Expected<Feed> Checker::feedFor(const Model &candidate, size_t run) const {
  candidate.settleNames();
  Feed feed;
  for (const Value *input : candidate.graph().inputs()) {
    auto found = runs[run].find(input->origin().str());
    if (found != runs[run].end() && found->second.size() == 1)
      feed[input->name().str()] = found->second[0];
    else if (!input->isInitializer())
      return fail("the input " + quote(input->name()) + " is no tensor of the original");
  }
  return feed;
}

void Checker::warnOfWeakOutputs(const Model &candidate, Verdict &verdict) const {
  for (auto [index, output] : llvm::enumerate(candidate.graph().outputs())) {
    std::vector<double> numbers;
    for (const Values &values : runs)
      for (const Tensor &tensor : values.at(candidate.graph().outputOrigin(index).str()))
        if (tensor.isNumeric())
          llvm::append_range(numbers, tensor.reals());
    const bool allNaN = llvm::all_of(numbers, [](double number) { return std::isnan(number); });
    const Values &first = runs.front();
    const std::string origin = candidate.graph().outputOrigin(index).str();
    const bool neverChanges = runs.size() > 1 && !candidate.graph().inputs().empty() &&
                              options.hints.values.empty() && llvm::all_of(runs, [&](const Values &values) {
                                return differenceOf(first.at(origin), values.at(origin), {0, 0}).mismatch.empty();
                              });
    if (!numbers.empty() && (allNaN || neverChanges || (numbers.size() > runs.size() && llvm::all_equal(numbers))))
      verdict.warnings.push_back(quote(output->name()) + " was " + (allNaN ? "all NaN" : "constant") +
                                 ", so its agreement shows little");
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
  for (auto [index, output] : llvm::enumerate(graph.outputs())) {
    if (!runs[0].contains(graph.outputOrigin(index).str()))
      return verdictOf(Verdict::Undecided, "",
                       fail("the output " + quote(output->name()) + " is no value of the original"));
    verdict.largestErrors.emplace_back(output->name(), 0);
  }
  auto outcomes = runModel(candidate, feeds, {options.customOpLibraries});
  if (!outcomes)
    return verdictOf(Verdict::Different, "the runtime does not load the result: ", outcomes.takeError());
  auto differs = [&](size_t run, const std::string &reason) {
    if (std::exchange(verdict.kind, Verdict::Different) == Verdict::Same)
      std::tie(verdict.failingRun, verdict.reason) = std::pair(run, reason);
  };
  for (auto [offset, outcome] : llvm::enumerate(*outcomes)) {
    if (!outcome.failure.empty())
      differs(first + offset, "the result fails where the original runs: " + outcome.failure);
    for (auto [index, tensors] : llvm::enumerate(outcome.outputs)) {
      const Difference difference =
          differenceOf(runs[first + offset].at(graph.outputOrigin(index).str()), tensors, options.tolerance);
      auto &[name, largest] = verdict.largestErrors[index];
      largest = std::max(largest, difference.largestError);
      if (!difference.mismatch.empty())
        differs(first + offset, quote(name) + " differs: " + difference.mismatch);
    }
  }
  verdict.runs = outcomes->size();
  if (verdict.kind == Verdict::Same && !onlyRun)
    warnOfWeakOutputs(candidate, verdict);
  return verdict;
}

/// All results in the main graph, by origin. Empty if the model does not run.
Checker::Values Checker::valuesOf(const Model &model, size_t run) const {
  const std::unique_ptr<Model> copy = model.clone();
  SmallVector<Value *> results;
  for (const Node &node : copy->graph().nodes())
    llvm::copy_if(node.results(), std::back_inserter(results),
                  [](Value *value) { return value && !value->origin().empty(); });
  expose(*copy, registry, results);
  auto feed = feedFor(*copy, run);
  const auto outcomes =
      llvm::expectedToOptional(feed ? runModel(*copy, *feed, {options.customOpLibraries}) : feed.takeError());
  Values values;
  if (outcomes && !outcomes->empty())
    for (auto [index, tensors] : llvm::enumerate(outcomes->front().outputs))
      values[copy->graph().outputOrigin(index).str()] = tensors;
  return values;
}

std::string Checker::firstDifference(const Model &before, const Model &after, size_t run) const {
  const Values was = valuesOf(before, run), now = valuesOf(after, run);
  for (const Node &node : before.graph().nodes())
    for (const Value *result : node.results()) {
      const std::string origin = result ? result->origin().str() : "";
      if (!was.contains(origin) || !now.contains(origin))
        continue;
      if (const std::string mismatch = differenceOf(was.at(origin), now.at(origin), options.tolerance).mismatch;
          !mismatch.empty())
        return quote(result->name()) + ": " + mismatch;
    }
  return "";
}

} // namespace onnxopt
