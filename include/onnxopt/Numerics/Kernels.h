// The loops in which compression spends its time. Kernels.cpp is built twice: for any x86-64 processor, and for
// those with AVX2. Matrices are floats in row-major order. Each call uses one thread.
#pragma once

#include <cstdint>

namespace onnxopt::numerics {

/// Some rows of a weight, and their rounded form. See `compression::Grid` for what the numbers mean.
struct Tile {
  int64_t blocks() const { return (columns + blockSize - 1) / blockSize; }

  const float *weights;
  int64_t rows, columns, blockSize;
  int lowest, highest;
  const float *levels; ///< Null for even steps.

  int8_t *codes;
  float *scales;
  int8_t *zeroPoints; ///< Null if they are all 0.
  bool hasSignedScales = false;
};

/// How the rounding error of each column is made up for in the others.
struct Feedback {
  /// The columns, of which the last is rounded first.
  const int32_t *order;
  /// In that order: the lower Cholesky factor of the inputs' correlations, and the inputs' sizes.
  const float *factor, *deviations;
};

/// Some neighbouring columns of a matrix whose rows have `stride` numbers.
struct Columns {
  const float *first;
  int64_t rows, count, stride;
};

struct Kernels {
  /// Sets the scales and zero points. With the power of each column's input, it tries ranges that clip some
  /// weights.
  void (*fitBlocks)(const Tile &tile, const float *powers);
  void (*roundToNearest)(const Tile &tile);
  /// Returns the sum over the rows of the mean squared error of their products with the inputs.
  double (*roundWithFeedback)(const Tile &tile, const Feedback &feedback);
  /// Writes the numbers that the codes stand for.
  void (*decode)(const Tile &tile, float *numbers);

  /// Multiplies the columns by the factors, and sums the square of each block's step times that block's power.
  double (*sumSquaredSteps)(const Tile &tile, const float *factors, const float *blockPowers);
  /// Adds transpose(x) * x to the rows `first` to `end` of a square matrix, up to its diagonal.
  void (*addOuterProducts)(const Columns &x, int64_t first, int64_t end, float *sums);
  /// Replaces the lower triangle by its Cholesky factor. False if the matrix is not positive definite.
  bool (*factorize)(float *matrix, int64_t size);
};

namespace baseline {
const Kernels &kernels();
} // namespace baseline
namespace avx2 {
const Kernels &kernels();
} // namespace avx2

/// The best for this processor.
const Kernels &kernels();

} // namespace onnxopt::numerics
