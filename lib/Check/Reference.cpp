// Runs the original, for all that a checker will need of it.
#include "Check/Checker.h"
#include "Check/Scratch.h"
#include "Ops/Schema.h"

#include <cmath>
#include <llvm/ADT/DenseMap.h>

namespace onnxopt {
namespace {

constexpr size_t numRuns = 3;
/// The time that a run on made-up inputs may take.
constexpr uint64_t leastSeconds = 5, bytesPerSecond = 2 << 20;

/// A copy of `original` that takes only the sizes that `result` takes, and also gives the values at its boundary.
/// `compare` hears of each input of the result, and of the type that it had.
std::unique_ptr<Model> referenceFor(const Model &original, const Model &result, const Registry &registry,
                                    function_ref<void(const Value &, const Type &)> compare) {
  std::unique_ptr<Model> reference = original.clone();
  const auto values = valuesByOrigin(*reference);
  SmallVector<Value *> boundary;
  editCopy(*reference, registry, [&](Rewriter &rewriter) {
    // A size at a cut also fixes the named dim that it comes from.
    llvm::StringMap<Dim> sizes;
    llvm::DenseMap<const Value *, Type> narrowed;
    for (const Value *input : result.graph().inputs()) {
      Value *source = values.lookup(input->origin());
      const Type type = narrowed[source] = untransposedType(*input);
      compare(*input, rewriter.typeOf(source));
      for (auto [old, now] : llvm::zip(rewriter.typeOf(source).shape(), type.shape()))
        if (!old.name().empty() && now.isConstant())
          sizes[old.name()] = now;
      if (source && !source->isInput())
        boundary.push_back(source);
    }
    for (Value *input : reference->graph().inputs()) {
      const Type was = input->statedType(), now = narrowed.lookup(input);
      Shape shape(was.hasRank() ? was.shape() : now.shape());
      for (auto [axis, dim] : llvm::enumerate(shape)) {
        if (dim.isConstant())
          continue;
        if (const Dim size = now.dim(static_cast<int64_t>(axis)); size.isConstant())
          dim = size;
        else if (sizes.contains(dim.name()))
          dim = sizes[dim.name()];
      }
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
  return !llvm::all_of(model.graph().nodes(), [](const Node &node) { return fitsSchema(node) && isPure(node); });
}

std::map<std::string, std::vector<Tensor>> valuesIn(const Model &reference, const Feed &feed,
                                                    const RunOutcome &outcome) {
  std::map<std::string, std::vector<Tensor>> values;
  for (const auto &[name, tensor] : feed)
    values[name] = {tensor};
  for (auto [output, tensors] : llvm::zip(reference.graph().outputs(), outcome.outputs))
    values[output->origin().str()] = tensors;
  return values;
}

template <typename Map> Error nameTheUnnamed(Map &map, ArrayRef<std::string> required) {
  auto unnamed = map.extract("");
  if (unnamed && required.size() != 1)
    return fail("--test-input: the model has " + Twine(required.size()) + " inputs, so say which: NAME=FILE");
  if (unnamed)
    map[required[0]] = std::move(unnamed.mapped());
  return Error::success();
}

} // namespace

Expected<std::unique_ptr<Checker>> Checker::create(const Model &original, const Model &result,
                                                   const Registry &registry, const CheckOptions &options) {
  auto checker = std::make_unique<Checker>(registry, options);
  auto succeeds = [&](Error error) {
    if (error)
      checker->obstacle = verdictOf(Verdict::Undecided, "", std::move(error));
    return checker->obstacle.kind != Verdict::Undecided;
  };
  const std::unique_ptr<Model> reference =
      referenceFor(original, result, registry,
                   [&](const Value &input, const Type &was) { succeeds(checker->batch.add(input, was)); });
  if (Error error = checker->resolveHints(*reference))
    return error;
  if (succeeds(Error::success()) && succeeds(checker->runReference(*reference, original)) &&
      succeeds(checker->refuseRandomness(*reference)))
    succeeds(checker->addSamples(*reference, result));
  return checker;
}

Error Checker::resolveHints(const Model &reference) {
  InputHints &hints = options.hints;
  std::vector<std::string> names, required;
  for (const Value *input : reference.graph().inputs()) {
    names.push_back(input->name().str());
    if (!input->isInitializer())
      required.push_back(names.back());
  }
  if (Error error =
          llvm::joinErrors(nameTheUnnamed(hints.values, required), nameTheUnnamed(options.images, required)))
    return error;
  for (const std::string &name :
       llvm::concat<const std::string>(llvm::make_first_range(hints.shapes), llvm::make_first_range(hints.values),
                                       llvm::make_first_range(options.images)))
    if (!llvm::is_contained(names, name))
      return fail("no input is named " + quote(name) + didYouMean(name, names));
  // NumPy's default types are wider than most models'.
  for (auto &[name, tensor] : hints.values)
    if (const ElementType type =
            reference.graph().inputs()[llvm::find(names, name) - names.begin()]->statedType().elementType();
        type != tensor.elementType() && isReal(type) && isReal(tensor.elementType()))
      tensor = Tensor::ofReals(type, tensor.dims(), tensor.reals());
  for (const auto &[name, image] : options.images) {
    Type type = reference.graph().inputs()[llvm::find(names, name) - names.begin()]->statedType();
    if (auto shape = hints.shapes.find(name); shape != hints.shapes.end())
      type = type.withShape(Shape(shape->second.begin(), shape->second.end()));
    if (Error error = tensorOf(image, type).moveInto(hints.values[name]))
      return inContext(std::move(error), "", "--test-input: " + quote(name) + ": ");
  }
  return Error::success();
}

Error Checker::runReference(const Model &reference, const Model &original) {
  auto feeds = drawFeeds(reference, options.hints);
  if (!feeds)
    return feeds.takeError();
  // Inputs that are made up may be ones on which a kernel never returns, so they get less patience.
  RunSettings settings{options.customOpLibraries};
  if (options.hints.values.empty() && options.hints.shapes.empty())
    settings.seconds = std::min<uint64_t>(settings.seconds, leastSeconds + encodedSize(original) / bytesPerSecond);
  // Where the user gives every input, all runs would be the same.
  const bool isAllGiven = feeds->front().size() == options.hints.values.size() && !options.hints.values.empty();
  std::vector<Run> weak;
  std::string firstFailure;
  for (ArrayRef<Feed> rest = ArrayRef(*feeds).take_front(isAllGiven ? 1 : SIZE_MAX);
       !rest.empty() && runs.size() < numRuns;) {
    settings.enough = numRuns - runs.size();
    auto outcomes = runModel(reference, rest, settings);
    if (!outcomes)
      return fail("the runtime does not load the original: " + llvm::toString(outcomes.takeError()),
                  "--custom-op-library loads your own kernels");
    firstFailure = firstFailure.empty() ? outcomes->front().failure : firstFailure;
    // An output that is all NaN mostly means an input too small for the model.
    for (auto [feed, outcome] : llvm::zip(rest, *outcomes))
      if (outcome.failure.empty()) {
        std::vector<Run> &kind = llvm::any_of(outcome.outputs, isAllNaN) ? weak : runs;
        kind.push_back({valuesIn(reference, feed, outcome)});
      }
    rest = outcomes->back().failure.empty() ? rest.drop_front(outcomes->size()) : ArrayRef<Feed>();
  }
  if (runs.empty())
    llvm::append_range(runs, ArrayRef(weak).take_front(numRuns));
  if (runs.empty())
    return fail("the original runs on none of the inputs that were tried: " + firstFailure,
                "say more with --test-shape or --test-input");
  return Error::success();
}

Error Checker::refuseRandomness(const Model &reference) const {
  if (!mayBeRandom(reference))
    return Error::success();
  // Twice in one session, since a seeded operator repeats itself in a new one.
  auto feed = feedFor(reference, 0);
  auto twice = feed ? runModel(reference, {*feed, *feed}, {options.customOpLibraries}) : feed.takeError();
  if (!twice)
    return twice.takeError();
  for (auto [output, first, second] :
       llvm::zip(reference.graph().outputs(), twice->front().outputs, twice->back().outputs))
    if (!differenceOf(first, second, options.tolerance).mismatch.empty())
      return fail("the model is random: " + quote(output->name()) + " differs between two runs of the original");
  return Error::success();
}

/// Further samples have the shapes of a run's first, and its values for the inputs that a batch shares.
Error Checker::addSamples(const Model &reference, const Model &result) {
  for (auto [index, run] : llvm::enumerate(runs)) {
    if (batch.samplesIn(index) == 1)
      continue;
    InputHints hints = options.hints;
    for (const Value *input : reference.graph().inputs())
      if (auto given = run[0].find(input->name().str()); given != run[0].end())
        hints.shapes[given->first].assign(given->second[0].dims());
    for (const Value *input : result.graph().inputs())
      if (const std::string origin = input->origin().str();
          hints.shapes.contains(origin) && !batch.axes.contains(origin))
        hints.values[origin] = run[0].at(origin)[0];
    auto feeds = drawFeeds(reference, hints);
    if (!feeds)
      return feeds.takeError();
    std::ranges::reverse(*feeds);
    auto outcomes = runModel(reference, *feeds, {options.customOpLibraries, batch.samplesIn(index) - 1});
    if (!outcomes)
      return outcomes.takeError();
    for (auto [feed, outcome] : llvm::zip(*feeds, *outcomes))
      if (outcome.failure.empty())
        run.push_back(valuesIn(reference, feed, outcome));
  }
  return Error::success();
}

} // namespace onnxopt
