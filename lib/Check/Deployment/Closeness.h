// How close an output in the target's runtime must be to the original's, where it is beyond the tolerance.
#pragma once

#include "onnxopt/Metrics/Difference.h"

namespace onnxopt::deployment {

/// In decibels: what needs no closer look in a model that rounds coarsely, and what rounding over many nodes of any
/// other may leave.
constexpr double leastCoarseSnr = 30, leastSlightSnr = 40;
/// Flipped steps of coarse rounding leave more than this, and a node that is computed wrongly mostly less.
constexpr double leastSnrOfFlips = 20;
/// Near ties may fall otherwise.
constexpr double leastSlightAgreement = 0.95;

/// `leastSnr` is for amounts, and `leastAgreement` for labels.
bool reaches(const Difference &error, double leastSnr, double leastAgreement);
/// Whether no element is off by more than 1% of itself and 0.5% of the largest, plus `slack`. A ratio of sums
/// hides a few outliers.
bool staysNear(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, double slack = 0);

/// Whether the `error` in the target's runtime is about the `loss` in the reference. Another runtime rounds
/// otherwise, so it loses other digits, but about as many.
bool isLikeLoss(const Difference &error, const Difference &loss);
/// Two losses of so few may differ by any factor, just by chance.
bool hasFewNumbers(ArrayRef<Tensor> tensors);

/// The error and the loss of one output, over several runs.
struct PooledLosses {
  void add(const Difference &inRuntime, const Difference &inReference);
  bool areAlike() const;

  Difference error, loss;
  double extraDecibels = 0, numRuns = 0;
};

} // namespace onnxopt::deployment
