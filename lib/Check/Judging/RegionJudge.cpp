#include "Check/Judging/RegionJudge.h"

namespace onnxopt {
namespace {

/// A difference has vanished if what is left, on average, is this share of the tolerance.
constexpr double vanished = 0.01;

bool hasVanished(const Distance &error, const Noise &noise, double threshold) {
  return noise.allows(error) && error.rootMeanSquare() <= threshold + noiseFactor * noise.rootMeanSquare;
}

} // namespace

RegionJudge::RegionJudge(Reference &reference, Candidate &candidate)
    : reference(reference), candidate(candidate),
      regions({reference.model(), reference.shapes()}, {candidate.model, candidate.shapes},
              [&](const Value &value) { return reference.mayBeRandom(value); }) {}

Expected<std::unique_ptr<RegionJudge>> RegionJudge::create(Reference &reference, Candidate &candidate,
                                                           const BackendPool &backends) {
  auto judge = std::make_unique<RegionJudge>(reference, candidate);
  if (Error error = SideBySide::create(backends, {reference.model(), reference.shapes()},
                                       {candidate.model, candidate.shapes}, judge->regions, true)
                        .moveInto(judge->both))
    return error;
  return judge;
}

void RegionJudge::measure(const ReferenceRun &run, int64_t seed, LocalNoise &noise) {
  const auto outcome =
      both->compareWithJitter(run.samples[0].feed, seed, [&](size_t end, const Tensor &wanted, const Tensor &got) {
        noise.ends[end].include(differenceOf(wanted, got, {}).distance);
        return true;
      });
  if (!outcome.hasRun())
    return;
  const ArrayRef<Value *> outputs = reference.model().graph().outputs();
  for (size_t output : candidate.comparedOutputs())
    for (auto [index, value] : llvm::enumerate(outputs))
      if (value->origin() == candidate.originOf(output))
        noise.outputs[output].include(
            differenceOf(outcome.first.outputs[index], outcome.second.outputs[index], {}).distance);
}

std::optional<RegionJudge::Finding> RegionJudge::compare(const ReferenceRun &run, const OutputNoise &endToEnd,
                                                         LocalNoise &noise) {
  const auto feed = llvm::expectedToOptional(reference.feedFor(candidate.model, run));
  if (!feed)
    return std::nullopt;
  Finding finding;
  // Where an earlier difference still reaches, with the description of that.
  std::map<size_t, std::string> causeAtEnd, causeAtOutput;
  // A region that rounding alone throws far off hides whatever else may be wrong.
  bool isChaotic = false;
  auto noteMargin = [&](const Distance &error, const Noise &local) {
    finding.allowed =
        std::max(finding.allowed, (error.isTolerated() ? 1 : local.allowedPeak()) * error.relativeTolerance);
  };
  auto visit = [&](size_t end, const Tensor &wanted, const Tensor &got) {
    const Difference error = differenceOf(wanted, got, {});
    const Noise &local = noise.ends[end];
    const auto earlier = causeAtEnd.find(end);
    const bool agrees =
        earlier == causeAtEnd.end() ? local.allows(error.distance) : hasVanished(error.distance, local, vanished);
    if (agrees && !isGross(error.distance)) {
      noteMargin(error.distance, local);
      return true;
    }
    const std::string cause = earlier == causeAtEnd.end()
                                  ? quote(regions.ends()[end].before->name()) + ": " + error.mismatch
                                  : earlier->second;
    const Regions::Followers followers = regions.followersOf(end);
    for (size_t next : followers.ends)
      causeAtEnd.try_emplace(next, cause);
    for (size_t output : followers.outputs)
      causeAtOutput.try_emplace(output, cause);
    isChaotic |= agrees;
    return false;
  };
  const auto outcome = both->compare(run.samples[0].feed, *feed, visit);
  if (!outcome.hasRun())
    return std::nullopt;

  for (size_t output : candidate.comparedOutputs()) {
    const Distance error = candidate.differenceAt(output, run, outcome.second, {}).distance;
    const Noise &local = noise.outputs[output];
    const auto cause = causeAtOutput.find(output);
    const bool agrees = cause == causeAtOutput.end()
                            ? local.allows(error)
                            : error.peak <= lastDigits ||
                                  hasVanished(error, local, std::min(vanished, endToEnd.at(output).rootMeanSquare));
    if (!agrees || isGross(error))
      return Finding{agrees || isChaotic ? Verdict::Undecided : Verdict::Different, output,
                     cause == causeAtOutput.end() ? "" : cause->second};
    noteMargin(error, local);
  }
  return finding;
}

std::optional<RegionJudge::Finding> RegionJudge::judge(const ReferenceRun &run, const OutputNoise &endToEnd) {
  LocalNoise noise = {std::vector<Noise>(regions.ends().size()), {}};
  // Most regions are too short for their own noise to matter.
  if (const std::optional<Finding> finding = compare(run, endToEnd, noise);
      !finding || finding->kind == Verdict::Same)
    return finding;
  for (int64_t seed : jitterSeeds)
    measure(run, seed, noise);
  return compare(run, endToEnd, noise);
}

} // namespace onnxopt
