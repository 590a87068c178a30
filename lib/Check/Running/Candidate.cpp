#include "Check/Running/Candidate.h"

namespace onnxopt {

Expected<std::unique_ptr<Candidate>> Candidate::create(const Model &model, Reference &reference,
                                                       const BackendPool &backends, const CheckOptions &options,
                                                       bool packsWeights) {
  auto candidate = std::make_unique<Candidate>(model, reference);
  auto file = StagedModel::createAsSaved(model, options.saving, backends.deploysElsewhere());
  if (!file)
    return file.takeError();
  candidate->optimized = backends.runnerFor(BackendPool::Candidate, *file, Mode::Optimized);
  if (pieces::isPartitioned(model)) {
    auto inPieces = StagedResult::create(model, options.saving, backends.deploysElsewhere());
    if (!inPieces)
      return inPieces.takeError();
    candidate->optimized = backends.runnerFor(*inPieces);
  }
  // The other run takes that file too, unless it needs taps, or a second copy of the weights would fill the memory.
  constexpr uint64_t largeBytes = 64 << 20;
  runtime::TappedCopy tapped(model);
  roundHalves(model, candidate->shapes, tapped);
  const bool needsOwnFile = tapped.hasTaps() || backends.deploysElsewhere() || encodedSize(model) > largeBytes;
  auto literalFile = needsOwnFile ? tapped.stage(backends.originalFile) : *file;
  if (!literalFile)
    return literalFile.takeError();
  candidate->literal = backends.runnerFor(BackendPool::Candidate, *literalFile, Mode::Literal, packsWeights);
  return candidate;
}

Refusal Candidate::load(Mode mode) { return runnerFor(mode).load(); }

Expected<RunOutcome> Candidate::run(const ReferenceRun &run, Mode mode) {
  auto feed = reference.feedFor(model, run);
  if (!feed)
    return feed.takeError();
  RunOutcome outcome = runnerFor(mode).run(*feed);
  for (auto [output, tensors] : llvm::enumerate(outcome.outputs))
    for (Tensor &tensor : tensors)
      tensor = reference.inPrecisionOfOriginal(originOf(output), run, tensor);
  return outcome;
}

SmallVector<size_t> Candidate::comparedOutputs() const {
  return filterToVector(llvm::seq(model.graph().outputs().size()), [&](size_t output) {
    return reference.gives(originOf(output)) && !reference.isRandom(originOf(output));
  });
}

Difference Candidate::differenceAt(size_t output, const ReferenceRun &run, const RunOutcome &outcome,
                                   const Tolerance &tolerance) const {
  const std::vector<Tensor> &got = outcome.outputs.at(output);
  return differenceOf(reference.wantedOf(model, output, run, got), got, tolerance);
}

} // namespace onnxopt
