#include "Check/Judging/RoundingJudge.h"

namespace onnxopt {
namespace {

using Margin = Verdict::Margin;

/// The first output whose error the noise does not allow.
std::optional<size_t> firstBeyond(const OutputErrors &errors, OutputNoise &noise) {
  for (const auto &[output, error] : errors)
    if (!noise[output].allows(error.distance))
      return output;
  return std::nullopt;
}

/// The largest of `multiple` over the outputs, as a share of a value.
double largestShare(const OutputErrors &errors, function_ref<double(size_t output)> multiple) {
  double share = 0;
  for (const auto &[output, error] : errors)
    share = std::max(share, multiple(output) * std::max(error.distance.relativeTolerance, Tolerance().relative));
  return share;
}

double shareOf(const OutputErrors &errors, const OutputNoise &noise) {
  return largestShare(errors, [&](size_t output) { return noise.at(output).peak; });
}

double allowedShare(const OutputErrors &errors, const OutputNoise &noise) {
  return largestShare(errors, [&](size_t output) {
    return errors.at(output).distance.isTolerated() ? 1 : noise.at(output).allowedPeak();
  });
}

void warnOnce(Verdict &verdict, const std::string &warning) {
  if (!llvm::is_contained(verdict.warnings, warning))
    verdict.warnings.push_back(warning);
}

} // namespace

void RoundingJudge::widenMargin(const Margin &margin) {
  Margin &widest = verdict.margin ? *verdict.margin : verdict.margin.emplace(Margin{});
  widest.kind = std::max(widest.kind, margin.kind);
  widest.allowed = std::max(widest.allowed, margin.allowed);
  widest.rounding = std::max(widest.rounding, margin.rounding);
  widest.regions = std::max(widest.regions, margin.regions);
  widest.allowedWhenOptimized = std::max(widest.allowedWhenOptimized, margin.allowedWhenOptimized);
  if (margin.allowed > 1 && verdict.kind == Verdict::Same)
    warnOnce(verdict, "rounding alone moves the original by more than its values, so the agreement shows little");
}

void RoundingJudge::giveUp(size_t output) {
  verdict.kind = Verdict::Undecided;
  verdict.reason = quote(candidate.nameOf(output)) + " differs, but rounding alone moves it as far in the original";
  verdict.note = "real inputs, from --samples, are mostly steadier than made-up ones; --rtol or --min-snr sets a "
                 "margin of your own";
}

void RoundingJudge::include(const ReferenceRun &run, const ReferenceRun &moved, OutputNoise &noise) const {
  for (size_t output : candidate.comparedOutputs()) {
    const std::string origin = candidate.originOf(output);
    for (auto [first, second] : llvm::zip(run.samples, moved.samples))
      noise[output].include(
          differenceOf(first.values.at(origin), second.values.at(origin), options.tolerance.orDefault()).distance);
  }
}

Error RoundingJudge::measureNoise(const ReferenceRun &run, OutputNoise &noise, function_ref<bool()> isEnough) {
  options.progress("check: measuring how far rounding moves the original");
  for (size_t output : candidate.comparedOutputs())
    noise.try_emplace(output);
  for (int64_t seed : jitterSeeds) {
    if (isEnough())
      break;
    auto moved = reference.runWithJitter(run, seed);
    if (!moved)
      return moved.takeError();
    if (*moved)
      include(run, **moved, noise);
  }
  return Error::success();
}

Error RoundingJudge::judgeLiteral(const ReferenceRun &run, const OutputErrors &errors) {
  if (llvm::all_of(errors, [](const auto &entry) { return entry.second.distance.peak <= lastDigits; })) {
    widenMargin({Margin::LastDigits, largestShare(errors, [](size_t) { return lastDigits; })});
    return Error::success();
  }
  OutputNoise noise;
  auto isRounding = [&] {
    return llvm::all_of(errors, [&](const auto &entry) {
      return entry.second.distance.isTolerated() && noise[entry.first].exceeds(entry.second.distance);
    });
  };
  if (Error error = measureNoise(run, noise, isRounding))
    return error;
  if (isRounding()) {
    const double allowed =
        largestShare(errors, [&](size_t output) { return std::min(1.0, noiseFactor * noise[output].peak); });
    widenMargin({Margin::Rounding, allowed, shareOf(errors, noise)});
    return Error::success();
  }
  if (const std::optional<size_t> output = firstBeyond(errors, noise)) {
    verdict.kind = Verdict::Different;
    verdict.reason = quote(candidate.nameOf(*output)) + " differs: " + errors.at(*output).mismatch;
    widenMargin({Margin::Tolerance, allowedShare(errors, noise), shareOf(errors, noise)});
    return Error::success();
  }
  return judgeRegions(run, errors, noise);
}

void RoundingJudge::judgeWithoutRegions(const OutputErrors &errors, const OutputNoise &noise) {
  widenMargin({Margin::Tolerance, allowedShare(errors, noise), shareOf(errors, noise)});
  for (const auto &[output, error] : errors)
    if (isGross(error.distance))
      return giveUp(output);
}

Error RoundingJudge::judgeRegions(const ReferenceRun &run, const OutputErrors &errors, const OutputNoise &noise) {
  std::optional<RegionJudge::Finding> finding;
  // The original's inner values are those of one sample, not of a batch.
  if (!reference.hasNewBatchSize(candidate.model)) {
    options.progress("check: comparing the rewritten regions");
    if (!regionJudge)
      if (Error error = RegionJudge::create(reference, candidate, backends).moveInto(regionJudge))
        return error;
    finding = regionJudge->judge(run, noise);
  }
  if (!finding) {
    judgeWithoutRegions(errors, noise);
    return Error::success();
  }
  widenMargin({Margin::Regions, std::max(finding->allowed, Tolerance().relative), shareOf(errors, noise),
               regionJudge->numRegions()});
  if (finding->kind == Verdict::Undecided)
    giveUp(finding->output);
  if (finding->kind != Verdict::Different)
    return Error::success();
  const Difference &error = errors.at(finding->output);
  verdict.kind = Verdict::Different;
  verdict.reason = quote(candidate.nameOf(finding->output)) + " differs";
  if (!error.mismatch.empty())
    verdict.reason += ": " + error.mismatch;
  if (!finding->cause.empty())
    verdict.reason += "; that begins at " + finding->cause;
  if (llvm::all_of(errors, [](const auto &entry) { return entry.second.distance.isTolerated(); }))
    verdict.note =
        "the outputs move little on these inputs, but more than rounding explains; --rtol=1e-3 accepts that";
  return Error::success();
}

Error RoundingJudge::excuseOverflowOfOriginal(const ReferenceRun &run) {
  const auto optimized = reference.roundsHalves ? reference.runOptimized(run) : std::nullopt;
  if (!optimized || candidate.load(Mode::Optimized))
    return Error::success();
  auto outcome = candidate.run(run, Mode::Optimized);
  if (!outcome || outcome->refusal)
    return outcome.takeError();
  bool overflows = false;
  for (size_t output : candidate.comparedOutputs()) {
    const std::string origin = candidate.originOf(output);
    overflows |= isGross(
        differenceOf(optimized->samples[0].values.at(origin), run.samples[0].values.at(origin), {}).distance);
    if (!candidate.differenceAt(output, *optimized, *outcome, {}).distance.isTolerated())
      return Error::success();
  }
  if (!overflows)
    return Error::success();
  warnOnce(verdict, "in true float16 the original itself goes wrong, likely by an overflow; the two agree "
                    "as the runtime runs them, mostly in float32");
  verdict.kind = Verdict::Same;
  verdict.reason = verdict.note = "";
  return Error::success();
}

Error RoundingJudge::judgeOptimized(const ReferenceRun &run, const OutputErrors &errors) {
  OutputNoise noise;
  if (Error error = measureNoise(run, noise, [&] { return !firstBeyond(errors, noise); }))
    return error;
  OutputErrors left = errors;
  options.progress("check: running the original with the runtime's optimizations");
  if (const auto optimized = firstBeyond(errors, noise) ? reference.runOptimized(run) : std::nullopt) {
    auto outcome = candidate.run(run, Mode::Optimized);
    if (!outcome)
      return outcome.takeError();
    // What the optimizations do to both models alike is no fault of the result.
    std::erase_if(left, [&](const auto &entry) {
      return !outcome->refusal &&
             candidate.differenceAt(entry.first, *optimized, *outcome, options.tolerance.orDefault())
                 .distance.isTolerated();
    });
    include(run, *optimized, noise);
  }
  if (const std::optional<size_t> output = firstBeyond(left, noise)) {
    verdict.kind = Verdict::Different;
    verdict.reason = "with the runtime's optimizations on, " + quote(candidate.nameOf(*output)) +
                     " differs: " + errors.at(*output).mismatch;
  }
  widenMargin({.allowedWhenOptimized = allowedShare(left, noise)});
  return Error::success();
}

} // namespace onnxopt
