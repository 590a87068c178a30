// Compares each rewritten region by itself, on the original's own inner values. Rounding then cannot add up from
// region to region, and a small error shows where it is made.
//
// A value that differs need not be wrong: a rewrite may have moved a scale past it, or another tool may have reused
// its name. It is wrong if the difference does not vanish again before an output.
#pragma once

#include "Check/Judging/Noise.h"
#include "Check/Running/Candidate.h"
#include "Check/Running/SideBySide.h"

namespace onnxopt {

/// The noise of each output of the candidate, by position.
using OutputNoise = std::map<size_t, Noise>;

class RegionJudge {
public:
  struct Finding {
    Verdict::Kind kind = Verdict::Same;
    size_t output = 0; ///< Unless they are the same: the first that differs.
    std::string cause =
        {};             ///< The inner value at which that begins, and how it differs; empty if it is the output.
    double allowed = 0; ///< The widest margin that a region needed, as a share of a value.
  };

  static Expected<std::unique_ptr<RegionJudge>> create(Reference &reference, Candidate &candidate,
                                                       const BackendPool &backends);
  RegionJudge(Reference &reference, Candidate &candidate);

  /// Nothing if the models do not run side by side.
  std::optional<Finding> judge(const ReferenceRun &run, const OutputNoise &endToEnd);
  size_t numRegions() const { return std::max<size_t>(regions.ends().size(), 1); }

private:
  struct LocalNoise {
    std::vector<Noise> ends;
    OutputNoise outputs;
  };

  std::optional<Finding> compare(const ReferenceRun &run, const OutputNoise &endToEnd, LocalNoise &noise);
  void measure(const ReferenceRun &run, int64_t seed, LocalNoise &noise);

  Reference &reference;
  Candidate &candidate;
  Regions regions;
  std::unique_ptr<SideBySide> both;
};

} // namespace onnxopt
