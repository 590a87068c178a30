#include "onnxopt/Numerics/Kernels.h"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>
#include <vector>

namespace onnxopt::numerics::ONNXOPT_INSTRUCTIONS {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Numbers = Eigen::Map<const Eigen::ArrayXf>;

constexpr float smallestScale = 1e-20F;
/// The shares of a block's range that are tried.
constexpr float shrinkings[] = {1, 0.96F, 0.92F, 0.88F, 0.84F, 0.8F, 0.75F, 0.7F};
/// Errors are passed on one by one within this many columns, and to all others by a matrix product.
constexpr int64_t panelWidth = 64;

/// The scale and the zero point of one block.
struct Step {
  float scale, zero;
};

Step stepOf(const Tile &tile, int64_t row, int64_t block) {
  const int64_t index = row * tile.blocks() + block;
  return {tile.scales[index], tile.zeroPoints ? static_cast<float>(tile.zeroPoints[index]) : 0};
}

int codeOf(const Tile &tile, Step step, float number) {
  const float scaled = number / step.scale;
  if (!tile.levels)
    return static_cast<int>(std::clamp<float>(std::rint(scaled) + step.zero, tile.lowest, tile.highest));
  const float *above = std::lower_bound(tile.levels + 1, tile.levels + (tile.highest - tile.lowest), scaled);
  const float *nearest = scaled - above[-1] < *above - scaled ? above - 1 : above;
  return tile.lowest + static_cast<int>(nearest - tile.levels);
}

float numberOf(const Tile &tile, Step step, int code) {
  return step.scale * (tile.levels ? tile.levels[code - tile.lowest] : static_cast<float>(code) - step.zero);
}

/// What `codeOf` gives for even steps, on a whole block.
auto evenCodesOf(const Tile &tile, Step step, const Numbers &block) {
  return ((block * (1 / step.scale)).rint() + step.zero)
      .max(static_cast<float>(tile.lowest))
      .min(static_cast<float>(tile.highest));
}

float errorOf(const Tile &tile, Step step, const Numbers &block, const Numbers &powers) {
  if (!tile.levels)
    return (((evenCodesOf(tile, step, block) - step.zero) * step.scale - block).square() * powers).sum();
  auto rounded = [&](float number) { return numberOf(tile, step, codeOf(tile, step, number)); };
  return ((block.unaryExpr(rounded) - block).square() * powers).sum();
}

/// The finest step with which the codes reach from `low` to `high`, between which 0 lies.
Step stepFor(const Tile &tile, float low, float high) {
  const auto lowest = static_cast<float>(tile.lowest), highest = static_cast<float>(tile.highest);
  if (tile.zeroPoints) {
    const float scale = std::max((high - low) / (highest - lowest), smallestScale);
    return {scale, std::clamp(std::rint(lowest - low / scale), lowest, highest)};
  }
  const float bottom = numberOf(tile, {1, 0}, tile.lowest), top = numberOf(tile, {1, 0}, tile.highest);
  auto scaleFor = [&](float from, float to) {
    return std::max({bottom < 0 ? from / bottom : 0, top > 0 ? to / top : 0, smallestScale});
  };
  const float upright = scaleFor(low, high), mirrored = scaleFor(-high, -low);
  return {tile.hasSignedScales && mirrored < upright ? -mirrored : upright, 0};
}

Step bestStepFor(const Tile &tile, float low, float high, const Numbers &block, const Numbers &powers) {
  const Step full = stepFor(tile, low, high);
  Step best = full;
  float least = errorOf(tile, full, block, powers);
  auto consider = [&](Step step) {
    if (const float error = errorOf(tile, step, block, powers); error < least) {
      least = error;
      best = step;
    }
  };
  for (const float share : shrinkings) {
    const float scale = std::max(std::abs(full.scale) * share, smallestScale);
    if (!tile.zeroPoints) {
      consider({scale, 0});
      if (tile.hasSignedScales)
        consider({-scale, 0});
      continue;
    }
    const float centred = (static_cast<float>(tile.lowest + tile.highest) - (low + high) / scale) / 2;
    for (const float zero : {std::floor(centred), std::ceil(centred)})
      consider({scale, std::clamp<float>(zero, tile.lowest, tile.highest)});
  }
  return best;
}

template <typename Visit> void forEachBlock(const Tile &tile, Visit visit) {
  for (int64_t row = 0; row < tile.rows; ++row)
    for (int64_t block = 0, column = 0; column < tile.columns; ++block, column += tile.blockSize)
      visit(row, block, column, std::min(tile.blockSize, tile.columns - column));
}

void fitBlocks(const Tile &tile, const float *powers) {
  int64_t index = 0;
  forEachBlock(tile, [&](int64_t row, int64_t, int64_t column, int64_t length) {
    const Numbers block(tile.weights + row * tile.columns + column, length);
    const float low = std::min(block.minCoeff(), 0.F), high = std::max(block.maxCoeff(), 0.F);
    const Step step =
        powers ? bestStepFor(tile, low, high, block, Numbers(powers + column, length)) : stepFor(tile, low, high);
    if (tile.zeroPoints)
      tile.zeroPoints[index] = static_cast<int8_t>(step.zero);
    tile.scales[index++] = step.scale;
  });
}

void roundToNearest(const Tile &tile) {
  forEachBlock(tile, [&](int64_t row, int64_t block, int64_t column, int64_t length) {
    const Step step = stepOf(tile, row, block);
    const Numbers numbers(tile.weights + row * tile.columns + column, length);
    Eigen::Map<Eigen::Array<int8_t, Eigen::Dynamic, 1>> codes(tile.codes + row * tile.columns + column, length);
    if (tile.levels)
      codes = numbers.unaryExpr([&](float number) { return static_cast<int8_t>(codeOf(tile, step, number)); });
    else
      codes = evenCodesOf(tile, step, numbers).cast<int8_t>();
  });
}

// With the correlations L * transpose(L), errors E cost the squares of E * L. Column j of that product involves
// only the errors from j on. So the columns are rounded from the last to the first, each to the number that cancels
// what the later ones have left there.
double roundWithFeedback(const Tile &tile, const Feedback &feedback) {
  const int64_t size = tile.columns;
  const Eigen::Map<const Matrix> factor(feedback.factor, size, size);
  Matrix errors(tile.rows, size), residues;
  double cost = 0;
  for (int64_t end = size; end > 0; end -= panelWidth) {
    const int64_t begin = std::max<int64_t>(end - panelWidth, 0);
    residues.noalias() = errors.rightCols(size - end) * factor.block(end, begin, size - end, end - begin);
    for (int64_t place = end - 1; place >= begin; --place) {
      const int64_t column = feedback.order[place], block = column / tile.blockSize, inPanel = place - begin;
      const float deviation = feedback.deviations[place], diagonal = factor(place, place);
      for (int64_t row = 0; row < tile.rows; ++row) {
        const Step step = stepOf(tile, row, block);
        const float weight = tile.weights[row * size + column];
        const int code = codeOf(tile, step, weight + residues(row, inPanel) / (diagonal * deviation));
        tile.codes[row * size + column] = static_cast<int8_t>(code);
        errors(row, place) = (weight - numberOf(tile, step, code)) * deviation;
      }
      residues.leftCols(inPanel + 1).noalias() += errors.col(place) * factor.row(place).segment(begin, inPanel + 1);
    }
    cost += residues.squaredNorm();
  }
  return cost;
}

void decode(const Tile &tile, float *numbers) {
  forEachBlock(tile, [&](int64_t row, int64_t block, int64_t column, int64_t length) {
    const Step step = stepOf(tile, row, block);
    for (int64_t index = row * tile.columns + column, end = index + length; index < end; ++index)
      numbers[index] = numberOf(tile, step, tile.codes[index]);
  });
}

double sumSquaredSteps(const Tile &tile, const float *factors, const float *blockPowers) {
  double sum = 0;
  forEachBlock(tile, [&](int64_t row, int64_t block, int64_t column, int64_t length) {
    const float peak =
        (Numbers(tile.weights + row * tile.columns + column, length) * Numbers(factors + column, length))
            .abs()
            .maxCoeff();
    sum += static_cast<double>(peak) * peak * blockPowers[block];
  });
  return sum / (tile.highest * tile.highest);
}

void addOuterProducts(const Columns &x, int64_t first, int64_t end, float *sums) {
  const Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> inputs(x.first, x.rows, x.count, x.stride);
  Eigen::Map<Matrix>(sums, x.count, x.count).block(first, 0, end - first, end).noalias() +=
      inputs.middleCols(first, end - first).transpose() * inputs.leftCols(end);
}

bool factorize(float *matrix, int64_t size) {
  Eigen::Map<Matrix> inPlace(matrix, size, size);
  return Eigen::LLT<Eigen::Ref<Matrix>>(inPlace).info() == Eigen::Success;
}

} // namespace

const Kernels &kernels() {
  static constexpr Kernels all = {fitBlocks,       roundToNearest,   roundWithFeedback, decode,
                                  sumSquaredSteps, addOuterProducts, factorize};
  return all;
}

} // namespace onnxopt::numerics::ONNXOPT_INSTRUCTIONS
