// Tells rounding from error, for a result that is meant to be exact.
//
// No fixed tolerance can: a deep model magnifies rounding, a quantizer turns it into whole steps, and yet a wrong
// weight may move the outputs very little. So the original is run with jitter, to see how far rounding alone moves
// it.
//
//   The error is                                        and so the results are
//   within both the tolerance and that noise            the same
//   beyond the tolerance plus a few times the noise     different
//   in between                                          as the rewritten regions are
#pragma once

#include "Check/Judging/RegionJudge.h"

namespace onnxopt {

/// The errors of one run, by the position of the output.
using OutputErrors = std::map<size_t, Difference>;

class RoundingJudge {
public:
  RoundingJudge(Reference &reference, Candidate &candidate, const BackendPool &backends,
                const CheckOptions &options, Verdict &verdict)
      : reference(reference), candidate(candidate), backends(backends), options(options), verdict(verdict) {}

  /// These widen the verdict's margin, or change its kind and give the reason.
  Error judgeLiteral(const ReferenceRun &run, const OutputErrors &errors);
  /// The runtime's optimizations round otherwise too, and may change the original as much as the result.
  Error judgeOptimized(const ReferenceRun &run, const OutputErrors &errors);

  /// Takes back a bad verdict if only true float16 parts the two, and that ruins the original.
  Error excuseOverflowOfOriginal(const ReferenceRun &run);

private:
  /// Adds runs with jitter until `isEnough`, or there are no more seeds.
  Error measureNoise(const ReferenceRun &run, OutputNoise &noise, function_ref<bool()> isEnough);
  void include(const ReferenceRun &run, const ReferenceRun &moved, OutputNoise &noise) const;
  Error judgeRegions(const ReferenceRun &run, const OutputErrors &errors, const OutputNoise &noise);
  void judgeWithoutRegions(const OutputErrors &errors, const OutputNoise &noise);
  void giveUp(size_t output);
  void widenMargin(const Verdict::Margin &margin);

  Reference &reference;
  Candidate &candidate;
  const BackendPool &backends;
  const CheckOptions &options;
  Verdict &verdict;
  std::unique_ptr<RegionJudge> regionJudge;
};

} // namespace onnxopt
