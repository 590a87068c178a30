// Runs two versions of a model side by side, and shows the ends of the rewritten regions as both compute them.
#pragma once

#include "Check/Running/BackendPool.h"
#include "Check/Running/Regions.h"

namespace onnxopt {

class SideBySide {
public:
  /// Gets the number of an end, and its tensors in the two runs. Returns whether the second run is to go on with
  /// the first one's tensor, so that the next regions get equal inputs.
  using Visitor = function_ref<bool(size_t end, const Tensor &wanted, const Tensor &got)>;
  struct Outcome {
    bool hasRun() const { return !first.refusal && !second.refusal; }
    RunOutcome first, second;
  };

  /// With `withJitter`, the rewritten regions of `before` can be jittered.
  static Expected<std::unique_ptr<SideBySide>> create(const BackendPool &backends, Regions::Version before,
                                                      Regions::Version after, const Regions &regions,
                                                      bool withJitter);

  /// Runs `before` and `after`.
  Outcome compare(const Feed &feedOfBefore, const Feed &feedOfAfter, Visitor visit);
  /// Runs `before` twice, the second time with jitter.
  Outcome compareWithJitter(const Feed &feed, int64_t seed, Visitor visit);
  /// Runs `before` alone. `change` returns what an end is to be instead, or null.
  RunOutcome disturb(const Feed &feed, function_ref<Tensor(size_t end, const Tensor &)> change);

private:
  std::unique_ptr<Runner> before, jittered, after;
};

/// `first + factor * second` in the element type `type`. All are floats of one shape.
Tensor addMultiple(const Tensor &first, double factor, const Tensor &second, ElementType type);

} // namespace onnxopt
