// A weight of any shape as a matrix: one row for each channel of its layer's result, one column for each input.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt::compression {

/// The tensor's elements, in their order, have the shape [groups, before, channels, after]. A row is a group and a
/// channel, and a column is a place before and after. So the [K, N] of a MatMul is {1, K, N, 1}.
struct Layout {
  static Layout ofRows(int64_t rows, int64_t columns) { return {1, 1, rows, columns}; }
  static Layout ofColumns(int64_t rows, int64_t columns) { return {1, columns, rows, 1}; }

  bool operator==(const Layout &) const = default;
  int64_t rows() const { return groups * channels; }
  int64_t columns() const { return before * after; }
  /// Whether the elements are in the order of the matrix already.
  bool isInRows() const { return before == 1; }

  /// A tensor of the matrix's shape, in this layout and with those dims.
  Tensor arrange(const Tensor &matrix, ArrayRef<int64_t> dims) const;

  int64_t groups, before, channels, after;
};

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

/// The positive number by which `a` must be multiplied to give `b`, up to their rounding.
std::optional<double> factorBetween(const Matrix &a, const Matrix &b);

/// Reads as many elements of a tensor of reals as `numbers` holds, from `first` on.
void readFloats(const Tensor &tensor, int64_t first, llvm::MutableArrayRef<float> numbers);
Tensor floatTensor(ArrayRef<int64_t> dims, ArrayRef<float> numbers);
/// False also for NaN.
bool areWithin(ArrayRef<float> numbers, float limit);

} // namespace onnxopt::compression
