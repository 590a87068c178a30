#include "onnxopt/Metrics/Signal.h"

#include "onnxopt/Metrics/Difference.h"

#include <cmath>

namespace onnxopt::metrics {
namespace {

constexpr int64_t maxSlices = 4096;
/// Fewer numbers may be alike, or small, by chance.
constexpr double leastCount = 8;
/// A signal counts for at most so many times its variance. So a result that gives just the offset has 4.8 dB.
constexpr double powerPerVariance = 3;
/// Between two bands, in power: a factor of 16 in magnitude.
constexpr double gapBetweenBands = 256;

} // namespace

void SignalMeter::Sums::add(double wanted, double got) {
  if (!std::isfinite(wanted) || !std::isfinite(got) || isMaskedInBoth(wanted, got))
    return;
  *this += {1, wanted, wanted * wanted, (wanted - got) * (wanted - got), std::abs(wanted)};
}

SignalMeter::Sums &SignalMeter::Sums::operator+=(const Sums &other) {
  *this = {count + other.count, sum + other.sum, squares + other.squares, noise + other.noise,
           std::max(peak, other.peak)};
  return *this;
}

double SignalMeter::Sums::noiseShare() const {
  constexpr double roundingOfSums = 1e-13;
  const double variance = squares - sum * sum / count;
  const bool varies = count >= leastCount && variance > roundingOfSums * squares;
  return noise / (varies ? std::min(squares, powerPerVariance * variance) : squares);
}

void SignalMeter::add(const Tensor &wanted, const Tensor &got) {
  const ArrayRef<int64_t> dims = wanted.dims();
  if (wanted.numElements() == 0)
    return;
  if (axes.empty())
    for (const int64_t length : dims)
      axes.emplace_back(length <= maxSlices ? length : 0);
  for (auto [axis, slices] : llvm::enumerate(axes))
    if (axes.size() != dims.size() || std::ssize(slices) != dims[axis])
      slices.clear();

  const int64_t length = dims.empty() ? 1 : dims.back();
  auto addRow = [&](int64_t position, ArrayRef<double> a, ArrayRef<double> b) {
    Sums row;
    for (int64_t column = 0; column < length; ++column) {
      row.add(a[column], b[column]);
      if (!axes.empty() && !axes.back().empty())
        axes.back()[column].add(a[column], b[column]);
    }
    whole += row;
    for (int64_t axis = std::ssize(dims) - 2; axis >= 0 && axes.size() == dims.size(); position /= dims[axis--])
      if (!axes[axis].empty())
        axes[axis][position % dims[axis]] += row;
  };
  forEachPieceOfBoth(wanted, got, [&](int64_t start, ArrayRef<double> a, ArrayRef<double> b) {
    for (int64_t at = 0; at < std::ssize(a); at += length)
      addRow((start + at) / length, a.slice(at, length), b.slice(at, length));
  });
}

double SignalMeter::worstBand(std::vector<Sums> slices) const {
  // What stays below this is no score of anything that was found, and its relative error is of no concern.
  constexpr double faint = 0.1;
  auto powerOf = [](const Sums &slice) { return slice.squares / slice.count; };
  std::erase_if(slices, [](const Sums &slice) { return slice.count < leastCount || slice.squares == 0; });
  std::ranges::sort(slices, std::greater(), powerOf);

  double worst = 0;
  Sums band;
  for (auto [index, slice] : llvm::enumerate(slices)) {
    band += slice;
    if (index + 1 < slices.size() && powerOf(slices[index + 1]) * gapBetweenBands > powerOf(slice))
      continue;
    if (band.peak >= faint)
      worst = std::max(worst, band.noiseShare());
    band = {};
  }
  return worst;
}

double SignalMeter::worstOverPooled() const {
  if (whole.noise == 0 || whole.squares == 0)
    return 1;
  double worst = whole.noiseShare();
  // Probabilities differ by many orders of magnitude, and yet have one unit.
  if (whole.peak > 1)
    for (const std::vector<Sums> &slices : axes)
      worst = std::max(worst, worstBand(slices));
  return worst / (whole.noise / whole.squares);
}

} // namespace onnxopt::metrics
