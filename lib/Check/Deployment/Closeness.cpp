#include "Check/Deployment/Closeness.h"

#include <cmath>

namespace onnxopt::deployment {
namespace {

constexpr double mostExtraDecibels = 6;

double leastAgreementBeside(const Difference &loss) {
  constexpr double timesMoreLabels = 2, fewLabels = 0.25;
  return 1 - fewLabels - timesMoreLabels * (1 - loss.top1().value_or(1));
}

} // namespace

bool reaches(const Difference &error, double leastSnr, double leastAgreement) {
  if (!error.isComparable)
    return false;
  return error.signal + error.noise > 0 ? error.snr() >= leastSnr : error.top1().value_or(0) >= leastAgreement;
}

bool staysNear(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, double slack) {
  constexpr double ofItself = 0.01, ofLargest = 0.005;
  return llvm::all_of(llvm::zip(wanted, got), [&](const auto &pair) {
    const auto &[first, second] = pair;
    if (!isReal(first.elementType()) || first.numElements() != second.numElements())
      return true;
    double largest = 0, excess = 0;
    forEachPieceOfBoth(first, second.reshaped(first.dims()),
                       [&](int64_t, ArrayRef<double> xs, ArrayRef<double> ys) {
                         for (auto [x, y] : llvm::zip(xs, ys))
                           if (std::isfinite(x) && !isMaskedInBoth(x, y)) {
                             largest = std::max(largest, std::abs(x));
                             excess = std::max(excess, std::abs(x - y) - ofItself * std::abs(x));
                           }
                       });
    return excess <= ofLargest * largest + slack;
  });
}

bool hasFewNumbers(ArrayRef<Tensor> tensors) {
  constexpr int64_t fewNumbers = 64;
  return sumOf(llvm::map_range(tensors, std::mem_fn(&Tensor::numElements))) < fewNumbers;
}

bool isLikeLoss(const Difference &error, const Difference &loss) {
  return !loss.isComparable || reaches(error, loss.snr() - mostExtraDecibels, leastAgreementBeside(loss));
}

void PooledLosses::add(const Difference &inRuntime, const Difference &inReference) {
  error += inRuntime;
  loss += inReference;
  extraDecibels += std::min(inReference.snr(), leastCoarseSnr) - std::min(inRuntime.snr(), leastCoarseSnr);
  ++numRuns;
}

bool PooledLosses::areAlike() const {
  const double leastAgreement = leastAgreementBeside(loss);
  // The sums follow the runs with the largest outputs, or the one that is most sensitive.
  const bool holdsInSum = isLikeLoss(error, loss) || reaches(error, leastSnrOfFlips, leastAgreement);
  const bool holdsInMean =
      extraDecibels <= mostExtraDecibels * numRuns && error.top1().value_or(1) >= leastAgreement;
  return loss.isComparable && holdsInSum && holdsInMean;
}

} // namespace onnxopt::deployment
