#include "Compression/Round/Ranges.h"

#include "Compression/Find/Matrix.h"

#include <bit>
#include <cfloat>
#include <cmath>

namespace onnxopt::compression {
namespace {

constexpr int droppedBits = 16;
/// Noise of this share of a value's power, which is -39 dB, does less harm than clipping a peak that no sample had.
constexpr double harmlessNoise = 1.25e-4;

/// Where precision is to spare, in 16 bits and in float8, a range reaches so many times as far as the samples did.
constexpr double ampleHeadroom = 2;

struct Bin {
  double middle, count;
};

/// In ascending order.
std::vector<Bin> binsOf(ArrayRef<uint64_t> counts, Range bounds) {
  std::vector<Bin> bins;
  for (auto [index, count] : llvm::enumerate(counts)) {
    const auto middle = std::bit_cast<float>(static_cast<uint32_t>(index << droppedBits | 1 << (droppedBits - 1)));
    if (count != 0 && std::isfinite(middle))
      bins.push_back({std::clamp<double>(middle, bounds.low, bounds.high), static_cast<double>(count)});
  }
  std::ranges::sort(bins, {}, &Bin::middle);
  return bins;
}

Range byPercentile(ArrayRef<Bin> bins, Range whole, double percentile) {
  double total = 0;
  for (const Bin &bin : bins)
    total += bin.count;
  auto firstKept = [spare = total * (100 - percentile) / 200](auto &&inOrder) {
    double dropped = 0;
    return llvm::find_if(inOrder, [&](const Bin &bin) { return (dropped += bin.count) > spare; })->middle;
  };
  return {std::clamp(firstKept(bins), whole.low, 0.0), std::clamp(firstKept(llvm::reverse(bins)), 0.0, whole.high)};
}

double errorOf(ArrayRef<Bin> bins, Range range, const Coding &coding) {
  const double step = coding.stepOf(range);
  if (coding.isSymmetric)
    range = {-step * stepsEachWay, step * stepsEachWay};
  double error = 0;
  for (const Bin &bin : bins) {
    const double clipped = bin.middle - std::clamp(bin.middle, range.low, range.high);
    // What is nearer to 0 than to the next step loses no more than itself.
    error += bin.count * (clipped * clipped + std::min(step * step / 12, bin.middle * bin.middle));
  }
  return error;
}

double powerOf(ArrayRef<Bin> bins) {
  return sumOf(llvm::map_range(bins, [](const Bin &bin) { return bin.count * bin.middle * bin.middle; }));
}

Range byLeastError(ArrayRef<Bin> bins, Range best, const Coding &coding) {
  constexpr double shrinking = 0.97;
  double least = errorOf(bins, best, coding);
  for (bool hasImproved = true; std::exchange(hasImproved, false);)
    for (const Range range : {Range{best.low * shrinking, best.high}, Range{best.low, best.high * shrinking},
                              Range{best.low * shrinking, best.high * shrinking}})
      if (const double error = errorOf(bins, range, coding); error < least) {
        least = error;
        best = range;
        hasImproved = true;
      }
  return best;
}

/// The least range around `range` whose step goes into 1 without a rest.
Range withWholeNumbers(Range range, const Coding &coding) {
  const double stepsPerUnit = std::floor(coding.numSteps() / coding.extentOf(range));
  if (stepsPerUnit < 1 || coding.isFloat8())
    return range;
  const double extent = coding.numSteps() / stepsPerUnit;
  if (coding.isSymmetric)
    return {-extent, extent};
  return {range.low, range.low + extent};
}

} // namespace

void Histogram::add(const Tensor &tensor) {
  constexpr int64_t elementsAtOnce = 1 << 14;
  counts.resize(numBins);
  std::vector<float> numbers;
  float least = 0, most = 0;
  for (int64_t first = 0; first < tensor.numElements(); first += elementsAtOnce) {
    numbers.resize(std::min(elementsAtOnce, tensor.numElements() - first));
    readFloats(tensor, first, numbers);
    for (const float number : numbers) {
      ++counts[std::bit_cast<uint32_t>(number) >> droppedBits];
      hasFractions = hasFractions || number != std::trunc(number);
      if ((number < least || number > most) && std::isfinite(number)) {
        least = std::min(least, number);
        most = std::max(most, number);
      }
    }
  }
  low = std::min(low, least);
  high = std::max(high, most);
  if (least == most)
    return;
  const double peak = std::log(std::max(-least, most));
  ++numPeaks;
  sumOfPeaks += peak;
  squaresOfPeaks += peak * peak;
}

/// A value whose peak differs much from sample to sample will be larger still on some new input.
double Histogram::headroom(double affordable) const {
  constexpr double leastDeviations = 0.5, mostDeviations = 4, mostHeadroom = 2.5;
  const double mean = sumOfPeaks / numPeaks;
  const double deviation = std::sqrt(std::max(squaresOfPeaks / numPeaks - mean * mean, 0.0));
  return std::min(
      std::clamp(affordable, std::exp(leastDeviations * deviation), std::exp(mostDeviations * deviation)),
      mostHeadroom);
}

bool Histogram::isWhole() const { return !hasFractions && high - low <= stepsInAll; }

bool Histogram::holdsMaskValue() const {
  constexpr double nearlyInfinite = 1e8, highestMaskValue = -1000, leastGap = 64;
  const double peak = std::max(-low, high);
  if (low > highestMaskValue && peak < nearlyInfinite)
    return false;
  // The sum of a few masks, and of one and a score, belongs to them.
  double others = 0;
  for (const Bin &bin : binsOf(counts, Range::unbounded()))
    others = std::abs(bin.middle) < peak / 4 ? std::max(others, std::abs(bin.middle)) : others;
  return others * leastGap < peak && (others > FLT_MIN || peak >= nearlyInfinite);
}

Range Histogram::rangeBy(const RangeRule &rule, const Coding &coding, Range bounds) const {
  const Range whole = Range{low, high}.within(bounds);
  // A value that never came within its bounds may yet do so.
  if (!whole.isUsable())
    return low < high && std::isfinite(bounds.peak()) ? bounds : whole;
  if (rule.method == RangeRule::Method::MinMax)
    return isWhole() ? withWholeNumbers(whole, coding) : whole;
  const std::vector<Bin> bins = binsOf(counts, bounds);
  if (rule.method == RangeRule::Method::Percentile) {
    const Range clipped = byPercentile(bins, whole, rule.percentile);
    return clipped.isUsable() ? clipped : whole;
  }
  if (isWhole()) {
    const Range ample = whole.times(ampleHeadroom);
    return withWholeNumbers(coding.extentOf(ample) <= coding.numSteps() ? ample : whole, coding);
  }
  if (coding.isWide() || coding.isFloat8())
    return whole.times(ampleHeadroom).within(bounds);
  const Range best = byLeastError(bins, whole, coding);
  return best.times(headroom(std::sqrt(harmlessNoise * powerOf(bins) / errorOf(bins, best, coding))))
      .within(bounds);
}

} // namespace onnxopt::compression
