// A weight of any shape as a matrix: one row for each channel of its layer's result, one column for each input.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

struct Matrix {
  int64_t rows() const { return layout.rows(); }
  int64_t columns() const { return layout.columns(); }
  /// How many rows to read at once.
  int64_t rowsPerStrip() const;
  void read(int64_t firstRow, int64_t count, std::vector<float> &numbers) const;
  /// Reads one strip after the other into `numbers`.
  void forEachStrip(std::vector<float> &numbers, function_ref<void(int64_t firstRow, int64_t count)> visit) const;

  Tensor tensor;
  Layout layout;
};

/// The same for two matrices that have a factor between them, and hardly ever for others. It reads a few numbers.
uint64_t hashOfSigns(const Matrix &matrix);
/// The positive number by which `a` must be multiplied to give `b`, up to their rounding.
std::optional<double> factorBetween(const Matrix &a, const Matrix &b);

/// Reads as many elements of a tensor of floats as `numbers` holds, from `first` on.
void readFloats(const Tensor &tensor, int64_t first, llvm::MutableArrayRef<float> numbers);
/// False also for NaN.
bool areWithin(ArrayRef<float> numbers, float limit);

} // namespace onnxopt::compression
