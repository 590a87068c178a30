// Makes the copy of the original, loads it, and finds the inputs that it runs on.
#include "Check/Running/Reference.h"
#include "Check/Running/Scratch.h"
#include "Ops/Schema.h"
#include "Samples/InputReader.h"

#include <cmath>

namespace onnxopt {
namespace {

constexpr int maxTimeouts = 3;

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
      // The graph may show that a dim which is stated as dynamic can have just one size. That is no change.
      const bool isAsStated = source && source->isInput() && source->statedType().saysSameAs(type);
      compare(*input, isAsStated ? type : rewriter.typeOf(source));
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
    bool hasNumber = !isReal(tensor.elementType()) || tensor.numElements() == 0;
    if (!hasNumber)
      forEachPieceOfBoth(tensor, tensor, [&](int64_t, ArrayRef<double> numbers, ArrayRef<double>) {
        hasNumber |= llvm::any_of(numbers, [](double number) { return !std::isnan(number); });
      });
    return !hasNumber;
  });
}

bool isFinite(ArrayRef<Tensor> tensors) {
  bool isSo = true;
  for (const Tensor &tensor : tensors)
    if (isReal(tensor.elementType()))
      forEachPieceOfBoth(tensor, tensor, [&](int64_t, ArrayRef<double> numbers, ArrayRef<double>) {
        isSo &= llvm::all_of(numbers, [](double number) { return std::isfinite(number); });
      });
  return isSo;
}

/// Inputs that are made up may be ones on which a kernel or a Loop never returns, so they get less patience.
unsigned secondsForMadeUp(const Model &model, double work) {
  constexpr double leastSeconds = 5, bytesPerSecond = 2 << 20, workPerSecond = 1e9, mostSeconds = 3600;
  return static_cast<unsigned>(std::min(
      leastSeconds + static_cast<double>(encodedSize(model)) / bytesPerSecond + work / workPerSecond, mostSeconds));
}

Feed outputsByName(const Model &model, const RunOutcome &outcome) {
  Feed outputs;
  for (auto [output, tensors] : llvm::zip(model.graph().outputs(), outcome.outputs))
    if (tensors.size() == 1)
      outputs[output->name().str()] = tensors[0];
  return outputs;
}

bool hasCustomOperator(const Model &model) {
  bool found = false;
  model.walk([&](Graph &graph) {
    found |= llvm::any_of(graph.nodes(), [](const Node &node) {
      return !fitsSchema(node) && !node.callee() && !ops::findVendorRow(node.domain(), node.opType());
    });
  });
  return found;
}

} // namespace

Expected<std::unique_ptr<Reference>> Reference::create(const Model &original, const Model &result,
                                                       const Registry &registry, const CheckOptions &options,
                                                       BackendPool &backends) {
  auto reference = std::make_unique<Reference>(options, backends);
  reference->copy = referenceFor(original, result, registry, [&](const Value &input, const Type &was) {
    reference->inputsOfResult.insert(input.origin().str());
    if (options.followsBatch)
      reference->succeeds(reference->batch.add(input, was));
  });
  reference->sizes.emplace(*reference->copy);
  for (const Value *output : reference->copy->graph().outputs())
    reference->outputOrigins.insert(output->origin());
  for (const Value *input : reference->copy->graph().inputs())
    if (!input->isInitializer())
      reference->outputOrigins.insert(input->origin());
  reference->noteImpureNodes();
  if (Error error = reference->readHints())
    return error;
  if (!reference->earlyVerdict)
    if (Error error = reference->load())
      return error;
  if (!reference->earlyVerdict && !reference->source)
    reference->succeeds(reference->makeUpRuns(result));
  return reference;
}

bool Reference::succeeds(Error error) {
  if (error)
    earlyVerdict = verdictOf(Verdict::Undecided, std::move(error));
  return !earlyVerdict;
}

Error Reference::readHints() {
  InputReader reader(*copy);
  hints.shapes = options.hints.shapes;
  hints.room = options.hints.room;
  hints.prefersLargeSizes = options.hints.prefersLargeSizes;
  reader.pictures = {hints.shapes, options.pictureMean, options.pictureDeviation};
  for (const std::string &name : llvm::make_first_range(hints.shapes))
    if (Error error = reader.inputNamed(name).takeError())
      return error;
  for (const auto &[name, tensor] : options.hints.values) {
    auto input = name.empty() ? reader.soleInput() : reader.inputNamed(name);
    if (Error error = input ? reader.add(**input, tensor, hints.values) : input.takeError())
      return error;
  }
  std::vector<std::string> passedOver;
  for (const auto &[name, path] : options.valueFiles) {
    auto input = name.empty() ? nullptr : reader.inputNamed(name);
    if (Error error = input ? reader.read(path, *input, hints.values) : input.takeError())
      return error;
    llvm::append_range(passedOver, reader.passedOver);
  }
  for (const Value *input : reader.required())
    if (const std::string guess = didYouMean(input->name(), passedOver);
        !guess.empty() && !hints.values.contains(input->name().str()))
      warnings.push_back("no array is named " + quote(input->name()) + ", so that input is made up" + guess);
  return hints.values.empty() && options.usesSamples ? openSamples(reader.pictures) : Error::success();
}

Error Reference::openSamples(const samples::FolderOptions &pictures) {
  if (options.givenSamples)
    allSamples = samples::fitToModel(options.givenSamples, *copy);
  else if (options.samples.empty())
    return Error::success();
  else if (Error error = samples::openFolder(options.samples, *copy, pictures).moveInto(allSamples))
    return inContext(std::move(error), "--samples");
  source = options.heldOut.empty()
               ? std::make_unique<samples::Subset>(samples::Subset::spreadOver(*allSamples, options.maxSamples))
               : std::make_unique<samples::Subset>(*allSamples, options.heldOut);
  return Error::success();
}

Error Reference::load() {
  options.progress("check: loading the original");
  if (Error error = backends.describe(Mode::Literal).takeError())
    return error;
  if (Error error = StagedModel::create(*copy).moveInto(backends.originalFile))
    return error;
  runtime::TappedCopy rounding(*copy);
  roundHalves(*copy, shapes(), rounding);
  roundsHalves = rounding.hasTaps();
  auto file = rounding.hasTaps() ? rounding.stage(backends.originalFile) : backends.originalFile;
  if (!file)
    return file.takeError();
  literal = backends.runnerFor(BackendPool::Original, *file);
  const Refusal refusal = literal->load();
  if (refusal && backends.takeDeploymentAsReference())
    return load();
  hasLoaded = !refusal;
  if (refusal)
    succeeds(fail("the runtime does not load the original: " + refusal.reason,
                  hasCustomOperator(*copy) ? "--custom-op-library loads your own kernels"
                                           : "--runtime-library checks in another ONNX Runtime"));
  return Error::success();
}

Error Reference::makeUpRuns(const Model &result) {
  auto maker = InputMaker::create(*copy, hints);
  if (!maker)
    return maker.takeError();
  std::vector<ReferenceRun> weak;
  std::string firstFailure;
  int timeouts = 0;
  double work = 0;
  while (madeUp.size() < (*maker)->numWanted() && timeouts < maxTimeouts) {
    const std::optional<Trial> trial = (*maker)->next();
    if (!trial || (madeUp.size() + weak.size() != 0 && work + trial->work > affordableWork))
      break;
    options.progress("check: running the original on made-up inputs");
    const bool isHinted = !hints.values.empty() || !hints.shapes.empty();
    literal->secondsOfPatience =
        std::max(secondsForMadeUp(*copy, trial->work), isHinted ? Runner::usualPatience : 0);
    const RunOutcome outcome = literal->run(trial->feed);
    if (outcome.refusal.cause == Refusal::Cause::Timeout)
      timeouts = isHinted ? maxTimeouts : timeouts + 1;
    firstFailure = firstFailure.empty() ? outcome.refusal.reason : firstFailure;
    if (outcome.refusal)
      continue;
    work += trial->work;
    (*maker)->accept(outputsByName(*copy, outcome));
    // An output that is all NaN mostly means an input too small for the model.
    std::vector<ReferenceRun> &kind = llvm::any_of(outcome.outputs, isAllNaN) ? weak : madeUp;
    if (kind.size() < (*maker)->numWanted())
      kind.push_back({kind.size(), {sampleOf(trial->feed, outcome)}, trial->work});
  }
  literal->secondsOfPatience = Runner::usualPatience;
  if (madeUp.empty())
    madeUp = std::move(weak);
  if (madeUp.empty() && firstFailure.empty())
    return fail("the inputs are too large to make up", "give them with --samples or --test-input");
  if (madeUp.empty())
    return fail("the original runs on none of the inputs that were tried: " + firstFailure,
                "give sizes with --test-shape, or real inputs with --samples or --test-input");
  // A lossy result is made for ordinary inputs.
  if (options.usesProbes && !options.limits && !batch.isTakenBy(result))
    addProbes(**maker, result);
  for (ReferenceRun &run : madeUp)
    if (Error error = fillBatch(run))
      return error;
  return Error::success();
}

/// Keeps those on which the original gives finite numbers.
void Reference::addProbes(InputMaker &maker, const Model &result) {
  Feed overridable;
  for (const Value *input : copy->graph().inputs())
    if (input->initializer() && inputsOfResult.contains(input->origin().str()))
      overridable[input->name().str()] = input->initializer();

  double workLeft = affordableWork / 2;
  for (auto [number, probe] : llvm::enumerate(probesFor(*copy, result))) {
    const std::optional<Trial> trial = maker.probe(probe, number, overridable);
    if (!trial || trial->work > workLeft)
      continue;
    options.progress("check: running the original at the bounds that it names");
    literal->secondsOfPatience = secondsForMadeUp(*copy, trial->work);
    const RunOutcome outcome = literal->run(trial->feed);
    if (outcome.refusal.cause == Refusal::Cause::Timeout)
      break;
    workLeft -= trial->work;
    if (!outcome.refusal && llvm::all_of(outcome.outputs, isFinite))
      madeUp.push_back({madeUp.size(), {sampleOf(trial->feed, outcome)}, trial->work, true});
  }
  literal->secondsOfPatience = Runner::usualPatience;
}

/// Further samples have the shapes of a run's first, and its values for the inputs that a batch shares.
Error Reference::fillBatch(ReferenceRun &run) {
  const size_t count = batch.samplesIn(run.index);
  if (count == 1)
    return Error::success();
  InputHints alike = source ? InputHints() : hints;
  for (const auto &[name, tensor] : run.samples[0].feed) {
    alike.shapes[name].assign(tensor.dims().begin(), tensor.dims().end());
    if (inputsOfResult.contains(name) && !batch.axes.contains(name))
      alike.values[name] = tensor;
  }
  if (source) {
    for (size_t offset = 1; offset < count; ++offset) {
      auto sample = readSample((run.index + offset) % source->size(), alike.values);
      if (!sample)
        return sample.takeError();
      if (llvm::all_of(sample->feed, [&](const auto &entry) {
            return entry.second.dims() == ArrayRef(alike.shapes[entry.first]);
          }))
        run.samples.push_back(std::move(*sample));
    }
    return Error::success();
  }
  InputMaker maker(*copy, alike, run.index + 1);
  for (auto trial = maker.next(); trial && run.samples.size() < count; trial = maker.next())
    if (const RunOutcome outcome = literal->run(trial->feed); !outcome.refusal)
      run.samples.push_back(sampleOf(trial->feed, outcome));
  return Error::success();
}

} // namespace onnxopt
