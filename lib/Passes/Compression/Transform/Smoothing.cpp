#include "Compression/Transform/Smoothing.h"

#include "onnxopt/Numerics/Kernels.h"
#include "onnxopt/Support/Parallel.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

/// An error that is spread evenly over a step has this share of its square as its power.
constexpr double powerPerStep = 1.0 / 12;

/// A column that is quiet in the samples may not be so later. None counts as less than this share of the median.
constexpr float quietestChannelShare = 0.25F;
/// A candidate is  (size of the input)^ofInput / (size of the weights)^ofWeight.
struct Exponents {
  float ofInput, ofWeight;
};
constexpr Exponents usualExponents[] = {{0.25F, 0.25F}, {0.35F, 0.6F}, {0.4F, 0},
                                        {0.5F, 0.25F},  {0.5F, 0.5F},  {0.75F, 0.4F}};

float factorAt(const Smoothing &smoothing, int64_t column) { return smoothing.empty() ? 1 : smoothing[column]; }

/// As multiples of their median.
std::vector<float> relativeSizes(std::vector<float> sizes) {
  std::vector<float> sorted = sizes;
  std::erase(sorted, 0);
  llvm::sort(sorted);
  const float median = sorted.empty() ? 1 : sorted[sorted.size() / 2];
  for (float &size : sizes)
    size = std::max(size / median, quietestChannelShare);
  return sizes;
}

} // namespace

NoiseModel::NoiseModel(const InputStatistics &inputs, ArrayRef<const Weight *> given) : inputs(inputs) {
  std::vector<float> strip;
  for (const Weight *weight : given) {
    const Matrix &matrix = weight->matrix;
    const int64_t columns = matrix.columns(), rowsPerGroup = matrix.rows() * columns / inputs.columns();
    Columns &own = weights.emplace_back(
        Columns{&matrix, std::vector<float>(inputs.columns()), std::vector<float>(inputs.columns())});
    matrix.forEachStrip(strip, [&](int64_t top, int64_t count) {
      for (int64_t row = 0; row < count; ++row) {
        const int64_t first = (top + row) / rowsPerGroup * columns;
        const float *numbers = &strip[row * columns];
        float *powers = &own.powers[first], *peaks = &own.peaks[first];
        for (int64_t column = 0; column < columns; ++column) {
          powers[column] += numbers[column] * numbers[column];
          peaks[column] = std::max(peaks[column], std::abs(numbers[column]));
        }
      }
    });
  }
}

Range NoiseModel::rangeAfter(const Smoothing &smoothing) const {
  Range range;
  for (int64_t column = 0; column < inputs.columns(); ++column) {
    range.low = std::min<double>(range.low, inputs.lows[column] / factorAt(smoothing, column));
    range.high = std::max<double>(range.high, inputs.highs[column] / factorAt(smoothing, column));
  }
  // Smoothing brings every column's peak near the bounds, and a few rows show little of those peaks.
  constexpr double rowsThatShowHalf = 64;
  const double headroom =
      smoothing.empty() ? 1 : 1 + std::min(std::sqrt(rowsThatShowHalf / static_cast<double>(inputs.numRows)), 1.0);
  return {range.low * headroom, range.high * headroom};
}

NoiseModel::RowSteps NoiseModel::rowSteps(const Smoothing &smoothing) const {
  std::vector<RowSteps> candidates;
  for (const int zeroPoint : {middleOfUInt8, 96, 64, 40, 24, 12})
    candidates.push_back({zeroPoint, 0});
  for (int64_t index = 0; index < inputs.numTypicalRows(); ++index) {
    float low = 0, high = 0;
    for (auto [column, number] : llvm::enumerate(inputs.typicalRow(index))) {
      const float smoothed = number / factorAt(smoothing, static_cast<int64_t>(column));
      low = std::min(low, smoothed);
      high = std::max(high, smoothed);
    }
    for (RowSteps &each : candidates) {
      const double step =
          std::max(high / (stepsInAll - each.zeroPoint), -static_cast<double>(low) / each.zeroPoint);
      each.meanSquare += step * step / static_cast<double>(inputs.numTypicalRows());
    }
  }
  return std::ranges::min(candidates, {}, &RowSteps::meanSquare);
}

/// The mean squared error of each column of the smoothed input.
std::vector<double> NoiseModel::roundingPowers(const Format &format, const Smoothing &smoothing) const {
  const int64_t columns = inputs.columns();
  if (format.activations == Activations::Static)
    return std::vector<double>(columns, std::pow(Coding().stepOf(rangeAfter(smoothing)), 2) * powerPerStep);
  if (format.activations == Activations::ByRow)
    return std::vector<double>(columns, rowSteps(smoothing).meanSquare * powerPerStep);
  std::vector<double> powers(columns);
  const int64_t block = format.grid.blockSize;
  for (int64_t index = 0; index < inputs.numTypicalRows(); ++index) {
    const ArrayRef<float> row = inputs.typicalRow(index);
    for (int64_t first = 0; first < columns; first += block) {
      const int64_t end = std::min(first + block, columns);
      float largest = 0;
      for (int64_t column = first; column < end; ++column)
        largest = std::max(largest, std::abs(row[column]) / factorAt(smoothing, column));
      powers[first] +=
          std::pow(largest / stepsEachWay, 2) * powerPerStep / static_cast<double>(inputs.numTypicalRows());
    }
  }
  for (int64_t column = 0; column < columns; ++column)
    powers[column] = powers[column - column % block];
  return powers;
}

double NoiseModel::activationNoise(size_t weight, const Format &format, const Smoothing &smoothing) const {
  if (format.activations == Activations::Float)
    return 0;
  double noise = 0;
  for (auto [column, power] : llvm::enumerate(roundingPowers(format, smoothing)))
    noise +=
        power * std::pow(factorAt(smoothing, static_cast<int64_t>(column)), 2) * weights[weight].powers[column];
  return noise;
}

/// For each candidate, what rounding the smoothed weight adds to one row of the results.
std::vector<double> NoiseModel::weightNoises(const Matrix &matrix, const Format &format,
                                             ArrayRef<Smoothing> candidates) const {
  const int64_t columns = matrix.columns(),
                blockSize = format.grid.blockSize == 0 ? columns : format.grid.blockSize;
  std::vector<double> noises(candidates.size());
  std::vector<float> strip;
  matrix.forEachStrip(strip, [&](int64_t, int64_t count) {
    const numerics::Tile tile = {strip.data(),        count,   columns, blockSize, format.grid.lowest,
                                 format.grid.highest, nullptr, nullptr, nullptr,   nullptr};
    parallel::forEachIndex(candidates.size(), [&](size_t index) {
      std::vector<float> blockPowers(tile.blocks());
      for (auto [column, power, factor] : llvm::enumerate(inputs.ownPowers, candidates[index]))
        blockPowers[column / blockSize] += power / (factor * factor);
      noises[index] +=
          powerPerStep * numerics::kernels().sumSquaredSteps(tile, candidates[index].data(), blockPowers.data());
    });
  });
  return noises;
}

double NoiseModel::signalOf(const Columns &weight) const {
  double signal = std::numeric_limits<double>::min();
  for (auto [ofInput, ofWeight] : llvm::zip_equal(inputs.powers, weight.powers))
    signal += static_cast<double>(ofInput) * ofWeight;
  return signal;
}

double NoiseModel::activationNoiseShare(const Format &format, const Smoothing &smoothing) const {
  double share = 0;
  for (auto [index, weight] : llvm::enumerate(weights))
    share += activationNoise(index, format, smoothing) / signalOf(weight);
  return share / static_cast<double>(weights.size());
}

/// The first changes nothing.
std::vector<Smoothing> NoiseModel::candidates(const Format &format) const {
  const int64_t columns = inputs.columns();
  std::vector<float> inputPeaks, inputNorms, weightPeaks(columns), weightNorms(columns);
  for (auto [column, low, high, power] : llvm::enumerate(inputs.lows, inputs.highs, inputs.ownPowers)) {
    inputPeaks.push_back(std::max(-low, high));
    inputNorms.push_back(std::sqrt(power));
    for (const Columns &weight : weights) {
      weightPeaks[column] = std::max(weightPeaks[column], weight.peaks[column]);
      weightNorms[column] = std::hypot(weightNorms[column], std::sqrt(weight.powers[column]));
    }
  }
  std::vector<Smoothing> all = {Smoothing(columns, 1)};
  auto add = [&](const std::vector<float> &ofInputs, const std::vector<float> &ofWeights) {
    const std::vector<float> inputSizes = relativeSizes(ofInputs), weightSizes = relativeSizes(ofWeights);
    for (const Exponents exponents : usualExponents) {
      Smoothing &candidate = all.emplace_back();
      for (auto [input, weight] : llvm::zip_equal(inputSizes, weightSizes))
        candidate.push_back(std::pow(input, exponents.ofInput) / std::pow(weight, exponents.ofWeight));
    }
  };
  add(inputNorms, weightNorms);
  // The peaks decide the steps of 8-bit activations, and of weights without blocks.
  if (format.grid.bits() == 8)
    add(inputPeaks, weightNorms);
  if (format.grid.blockSize == 0) {
    add(inputNorms, weightPeaks);
    add(inputPeaks, weightPeaks);
  }
  return all;
}

Smoothing NoiseModel::bestSmoothing(const Format &format) const {
  const std::vector<Smoothing> all = candidates(format);
  std::vector<double> shares(all.size());
  parallel::forEachIndex(all.size(),
                         [&](size_t index) { shares[index] = activationNoiseShare(format, all[index]); });
  for (const Columns &weight : weights)
    for (auto [share, noise] : llvm::zip_equal(shares, weightNoises(*weight.matrix, format, all)))
      share += noise / signalOf(weight) / static_cast<double>(weights.size());
  // With a fixed scale, the multiplication may also part two layers that would have passed integers.
  const double leastGain = format.activations == Activations::Static ? 2 : 1.1;
  const auto best = llvm::min_element(shares);
  return *best * leastGain < shares.front() ? all[best - shares.begin()] : Smoothing();
}

} // namespace onnxopt::compression
