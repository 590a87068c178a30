// Runs the original, and translates between its values and a candidate's. ReferenceSetUp.cpp gets it ready.
#include "Check/Running/Reference.h"

#include "IR/Bookkeeping.h"
#include "Ops/Schema.h"

namespace onnxopt {
namespace {

RunOutcome runJittered(Runner &runner, const Feed &feed, int64_t seed) {
  runner.start(feed, {.jitter = seed, .reports = false});
  return runner.finish();
}

Tensor transposedBy(ArrayRef<int64_t> perm, const Tensor &tensor) {
  return std::ssize(perm) == tensor.rank() ? tensor.transposed(perm) : tensor;
}

} // namespace

Reference::Sample Reference::sampleOf(const Feed &feed, const RunOutcome &outcome) const {
  Sample sample = {feed, {}};
  for (const auto &[name, tensor] : feed)
    sample.values[name] = {tensor};
  for (auto [output, tensors] : llvm::zip(copy->graph().outputs(), outcome.outputs))
    sample.values[output->origin().str()] = tensors;
  return sample;
}

std::string Reference::nameOfRun(size_t index) const {
  return source ? source->nameOf(index) : "run " + std::to_string(index + 1);
}

Expected<Reference::Sample> Reference::readSample(size_t index, const Feed &shared) {
  auto feed = source->read(index);
  if (!feed)
    return feed.takeError();
  for (const auto &[name, tensor] : shared)
    (*feed)[name] = tensor;
  const RunOutcome outcome = literal->run(*feed);
  if (outcome.refusal)
    return failAt(source->nameOf(index), "the original does not run on this sample: " + outcome.refusal.reason);
  return sampleOf(*feed, outcome);
}

Expected<ReferenceRun> Reference::run(size_t index) {
  if (!source)
    return madeUp.at(index);
  if (lastRead && lastRead->index == index)
    return *lastRead;
  lastRead.reset();
  ReferenceRun run = {index, {}};
  if (Error error = readSample(index, {}).moveInto(run.samples.emplace_back()))
    return error;
  SymbolSizes symbols;
  for (const Value *input : copy->graph().inputs())
    if (const auto given = run.samples[0].feed.find(input->name().str()); given != run.samples[0].feed.end())
      bindSymbols(shapes().typeOf(input), given->second.dims(), symbols);
  run.work = sizes->workAt(symbols);
  if (Error error = fillBatch(run))
    return error;
  lastRead = run;
  return run;
}

std::optional<ReferenceRun> Reference::repeat(const ReferenceRun &run, Runner &runner, int64_t jitter) const {
  ReferenceRun repeated = run;
  for (Sample &sample : repeated.samples) {
    const RunOutcome outcome = jitter == 0 ? runner.run(sample.feed) : runJittered(runner, sample.feed, jitter);
    if (outcome.refusal)
      return std::nullopt;
    sample = sampleOf(sample.feed, outcome);
  }
  return repeated;
}

Expected<std::optional<ReferenceRun>> Reference::runWithJitter(const ReferenceRun &run, int64_t seed) {
  if (!jittered) {
    runtime::TappedCopy tapped(*copy);
    roundHalves(*copy, shapes(), tapped);
    for (const Value *input : copy->graph().inputs())
      if (!input->isInitializer() && isReal(shapes().elementTypeOf(input)) &&
          runtime::canTap(shapes().typeOf(input)))
        tapped.jitter(*input);
    forEachTappable(*copy, shapes(), [&](const Value &value) {
      if (isReal(shapes().elementTypeOf(&value)) && mayRound(*value.producer()))
        tapped.jitter(value);
    });
    auto staged = tapped.stage(backends.originalFile);
    if (!staged)
      return staged.takeError();
    jittered = backends.runnerFor(BackendPool::Original, *staged);
  }
  return repeat(run, *jittered, seed);
}

std::optional<ReferenceRun> Reference::runOptimized(const ReferenceRun &run) {
  if (!optimized)
    optimized = backends.runnerFor(BackendPool::Original, backends.originalFile, Mode::Optimized);
  return repeat(run, *optimized);
}

void Reference::noteImpureNodes() {
  for (const Node &node : copy->graph().nodes()) {
    bool isAfter = !isPure(node);
    node.forEachRead([&](Value &read) { isAfter |= afterImpure.contains(&read); });
    if (!isAfter)
      continue;
    insertAll(afterImpure, node.results());
    for (Graph *body : node.bodies())
      body->walk([&](Graph &graph) { forEachValue(graph, [&](Value &value) { afterImpure.insert(&value); }); });
  }
}

void Reference::findRandomOutputs(const ReferenceRun &run, int times) {
  auto isOpen = [&](const Value *output) { return afterImpure.contains(output) && !isRandom(output->origin()); };
  // In one session, since a seeded operator repeats itself in a new one.
  for (int time = 0; time < times && llvm::any_of(copy->graph().outputs(), isOpen); ++time) {
    const std::optional<ReferenceRun> again = repeat(run, *literal);
    if (!again)
      return;
    for (const Value *output : llvm::make_filter_range(copy->graph().outputs(), isOpen)) {
      const std::string origin = output->origin().str();
      if (!differenceOf(run.samples[0].values.at(origin), again->samples[0].values.at(origin), options.tolerance)
               .mismatch.empty())
        randomOutputs.insert(origin);
    }
  }
}

/// From one float type to another, or from integers or bools to a type that holds every element. Any other tensor
/// stays as it is.
static Tensor convertedTo(ElementType type, const Tensor &tensor) {
  if (type == tensor.elementType())
    return tensor;
  if (isReal(type) && isReal(tensor.elementType()))
    return Tensor::ofReals(type, tensor.dims(), tensor.reals());
  const bool isWhole = isInteger(tensor.elementType()) || tensor.elementType() == ElementType::Bool;
  if (!isWhole || !(isInteger(type) || isReal(type)))
    return tensor;
  const Tensor converted = Tensor::ofIntegers(type, tensor.dims(), tensor.integers());
  return converted.reals() == tensor.reals() ? converted : tensor;
}

Tensor Reference::inPrecisionOfOriginal(StringRef origin, const ReferenceRun &run, const Tensor &got) const {
  const auto wanted = run.samples[0].values.find(origin.str());
  if (!options.mayConvertOutputs || wanted == run.samples[0].values.end() || wanted->second.empty())
    return got;
  const ElementType type = wanted->second[0].elementType();
  return isReal(type) && holdsExactly(got.elementType(), type) ? convertedTo(type, got) : got;
}

Expected<Feed> Reference::feedFor(const Model &candidate, const ReferenceRun &run) const {
  candidate.settleNames();
  const bool isBatched = batch.isTakenBy(candidate);
  Feed feed;
  for (const Value *input : candidate.graph().inputs()) {
    const std::string origin = input->origin().str();
    SmallVector<Tensor> samples;
    for (const Sample &sample : run.samples)
      if (auto found = sample.values.find(origin); found != sample.values.end() && found->second.size() == 1)
        samples.push_back(found->second[0]);
    if (samples.empty() && !input->isInitializer())
      return fail("the input " + quote(input->name()) + " is no tensor of the original");
    if (samples.empty())
      continue;
    Tensor tensor = isBatched && batch.axes.contains(origin) ? batch.join(samples, batch.axes.at(origin), run.index)
                                                             : samples[0];
    tensor = convertedTo(input->statedType().elementType(), tensor);
    feed[input->name().str()] = transposedBy(transpositionOfInput(*input), tensor);
  }
  return feed;
}

std::vector<Tensor> Reference::wantedOf(const Model &candidate, size_t output, const ReferenceRun &run,
                                        ArrayRef<Tensor> got) const {
  ONNXOPT_ASSERT(output < candidate.graph().outputs().size());
  const std::string origin = candidate.graph().outputOrigin(output).str();
  std::vector<Tensor> wanted = run.samples[0].values.at(origin);
  if (wanted.size() != 1 || got.size() != 1) {
    // A sequence has the entries of one sample after those of the other.
    const auto numSamples =
        static_cast<size_t>(batch.isTakenBy(candidate) ? batch.sizeIn(run.index) / batch.oldSize : 1);
    if (got.size() == wanted.size() * numSamples)
      for (size_t sample = 1; sample < numSamples; ++sample)
        llvm::append_range(wanted, run.samples[sample % run.samples.size()].values.at(origin));
    for (auto [tensor, other] : llvm::zip(wanted, got))
      tensor = options.mayConvertOutputs ? convertedTo(other.elementType(), tensor) : tensor;
    return wanted;
  }
  const auto samples = llvm::map_to_vector(run.samples, [&](const Sample &sample) {
    const Tensor tensor =
        transposedBy(transpositionOfOutput(candidate.graph(), output), sample.values.at(origin).at(0));
    return options.mayConvertOutputs ? convertedTo(got[0].elementType(), tensor) : tensor;
  });
  const ArrayRef<int64_t> dims = samples[0].dims();
  const int64_t axis = std::ranges::mismatch(dims, got[0].dims()).in1 - dims.begin();
  const bool isShared = axis == std::ssize(dims) &&
                        llvm::all_of(samples, [&](const Tensor &each) { return each.equals(samples[0]); });
  if (!batch.isTakenBy(candidate) || isShared)
    return {samples[0]};
  return {batch.join(samples, axis == std::ssize(dims) ? 0 : axis, run.index)};
}

} // namespace onnxopt
