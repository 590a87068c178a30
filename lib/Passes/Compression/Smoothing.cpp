#include "Compression/Smoothing.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

using Activations = Scheme::Activations;

/// The rows of a weight that are read: so many stretches of so many.
constexpr int64_t numStretches = 4, stretchLength = 32;
/// An error that is spread evenly over a step has this share of its square as its power.
constexpr double powerPerStep = 1.0 / 12;
/// About what is left of the weights' noise once their errors make up for each other.
constexpr double feedbackGain = 0.5;
/// A column that is quiet in the samples may not be so later. None counts as less than this share of the median.
constexpr float quietestShare = 0.25F;
/// A candidate is  (size of the input)^first / (size of the weights)^second.
constexpr std::pair<float, float> exponents[] = {{0.25F, 0}, {0.25F, 0.25F}, {0.5F, 0}, {0.5F, 0.25F}, {0.5F, 0.5F}, {0.75F, 0.25F}, {1, 0}};

float factorAt(const Smoothing &smoothing, int64_t column) { return smoothing.empty() ? 1 : smoothing[column]; }

/// As multiples of their median.
std::vector<float> relativeSizes(std::vector<float> sizes) {
  std::vector<float> sorted = sizes;
  std::erase(sorted, 0);
  llvm::sort(sorted);
  const float median = sorted.empty() ? 1 : sorted[sorted.size() / 2];
  for (float &size : sizes)
    size = std::max(size / median, quietestShare);
  return sizes;
}

} // namespace

NoiseModel::NoiseModel(const InputStatistics &inputs, ArrayRef<const Weight *> given) : inputs(inputs) {
  for (const Weight *weight : given) {
    const Matrix &matrix = weight->matrix;
    Rows &rows = weights.emplace_back(Rows{{}, std::vector<float>(inputs.columns()), 0});
    std::vector<float> stretch;
    for (int64_t index = 0; index < numStretches; ++index) {
      const int64_t first = matrix.rows() * index / numStretches, end = matrix.rows() * (index + 1) / numStretches;
      matrix.read(first, std::min(stretchLength, end - first), stretch);
      llvm::append_range(rows.numbers, stretch);
    }
    rows.share = static_cast<double>(rows.numbers.size()) / static_cast<double>(weight->numElements());
    // Each row of a grouped convolution is taken to read all groups alike.
    const int64_t groups = inputs.columns() / matrix.columns();
    for (auto [index, number] : llvm::enumerate(rows.numbers))
      for (int64_t group = 0; group < groups; ++group)
        rows.columnPowers[group * matrix.columns() + index % matrix.columns()] += static_cast<float>(number * number / rows.share / static_cast<double>(groups));
  }
}

Range NoiseModel::rangeAfter(const Smoothing &smoothing) const {
  Range range;
  for (int64_t column = 0; column < inputs.columns(); ++column) {
    range.low = std::min<double>(range.low, inputs.lows[column] / factorAt(smoothing, column));
    range.high = std::max<double>(range.high, inputs.highs[column] / factorAt(smoothing, column));
  }
  return range;
}

/// The mean squared error of each column of the smoothed input.
std::vector<double> NoiseModel::roundingPowers(const Scheme &scheme, const Smoothing &smoothing) const {
  const int64_t columns = inputs.columns();
  if (scheme.activations == Activations::Static)
    return std::vector<double>(columns, std::pow(stepOf(rangeAfter(smoothing), false), 2) * powerPerStep);
  std::vector<double> powers(columns);
  const int64_t block = scheme.activations == Activations::InBlocks ? scheme.grid.blockSize : columns;
  for (int64_t index = 0; index < inputs.numTypicalRows(); ++index) {
    const ArrayRef<float> row = inputs.typicalRow(index);
    for (int64_t first = 0; first < columns; first += block) {
      const int64_t end = std::min(first + block, columns);
      float largest = 0;
      for (int64_t column = first; column < end; ++column)
        largest = std::max(largest, std::abs(row[column]) / factorAt(smoothing, column));
      powers[first] += std::pow(largest / stepsEachWay, 2) * powerPerStep / static_cast<double>(inputs.numTypicalRows());
    }
  }
  for (int64_t column = 0; column < columns; ++column)
    powers[column] = powers[column - column % block];
  return powers;
}

double NoiseModel::activationNoise(size_t weight, const Scheme &scheme, const Smoothing &smoothing) const {
  if (scheme.activations == Activations::Float)
    return 0;
  double noise = 0;
  for (auto [column, power] : llvm::enumerate(roundingPowers(scheme, smoothing)))
    noise += power * std::pow(factorAt(smoothing, static_cast<int64_t>(column)), 2) * weights[weight].columnPowers[column];
  return noise;
}

double NoiseModel::weightNoise(const Rows &rows, const Scheme &scheme, const Smoothing &smoothing) const {
  const int64_t columns = inputs.columns();
  double inputPower = 0, squaredSteps = 0;
  for (int64_t column = 0; column < columns; ++column)
    inputPower += inputs.powers[column] / std::pow(factorAt(smoothing, column), 2);
  for (size_t first = 0; first < rows.numbers.size(); first += columns) {
    float largest = 0;
    for (int64_t column = 0; column < columns; ++column)
      largest = std::max(largest, std::abs(rows.numbers[first + column]) * factorAt(smoothing, column));
    squaredSteps += std::pow(largest / static_cast<double>(scheme.grid.highest), 2);
  }
  return (getenv("FG") ? atof(getenv("FG")) : feedbackGain) * inputPower * powerPerStep * squaredSteps / rows.share;
}

double NoiseModel::signalOf(const Rows &rows) const {
  double signal = std::numeric_limits<double>::min();
  for (auto [input, weight] : llvm::zip(inputs.powers, rows.columnPowers))
    signal += static_cast<double>(input) * weight;
  return signal;
}

double NoiseModel::activationNoiseShare(const Scheme &scheme, const Smoothing &smoothing) const {
  double share = 0;
  for (auto [index, rows] : llvm::enumerate(weights))
    share += activationNoise(index, scheme, smoothing) / signalOf(rows);
  return share / static_cast<double>(weights.size());
}

double NoiseModel::noiseShare(const Scheme &scheme, const Smoothing &smoothing) const {
  double share = 0;
  for (const Rows &rows : weights)
    share += weightNoise(rows, scheme, smoothing) / signalOf(rows);
  return share / static_cast<double>(weights.size()) + activationNoiseShare(scheme, smoothing);
}

Smoothing NoiseModel::bestSmoothing(const Scheme &scheme) const {
  // With a fixed scale, the multiplication may also part two layers that would have passed integers.
  const double leastGain = scheme.activations == Activations::Static ? 2 : (getenv("LG") ? atof(getenv("LG")) : 1.2);
  std::vector<float> peaks, deviations, weightSizes(inputs.columns());
  for (auto [column, low, high, power] : llvm::enumerate(inputs.lows, inputs.highs, inputs.powers)) {
    peaks.push_back(std::max(-low, high));
    deviations.push_back(std::sqrt(power));
    for (const Rows &rows : weights)
      weightSizes[column] = std::hypot(weightSizes[column], std::sqrt(rows.columnPowers[column]));
  }
  weightSizes = relativeSizes(weightSizes);
  Smoothing best;
  double least = noiseShare(scheme, best) / leastGain;
  for (const std::vector<float> &inputSizes : {relativeSizes(peaks), relativeSizes(deviations)})
    for (const auto &[ofInput, ofWeight] : exponents) {
      Smoothing candidate;
      for (auto [input, weight] : llvm::zip(inputSizes, weightSizes))
        candidate.push_back(std::pow(input, ofInput) / std::pow(weight, ofWeight));
      if (const double share = noiseShare(scheme, candidate); share < least) {
        least = share;
        best = std::move(candidate);
      }
    }
  return best;
}

} // namespace onnxopt::compression
