// What the samples show of the numbers by which a weight's columns are multiplied.
#pragma once

#include "Compression/Find/Weights.h"

namespace onnxopt::compression {

/// One row is one position of a matrix product's data, or one patch under a convolution's filter. A grouped
/// convolution's patch has the columns of all its groups.
struct InputStatistics {
  /// False if the samples gave no finite row, or only zeros.
  bool isExercised() const {
    return llvm::any_of(powers, [](float power) { return power > 0; });
  }
  int64_t columns() const { return std::ssize(powers); }
  int64_t numTypicalRows() const { return std::ssize(typicalRows) / columns(); }
  ArrayRef<float> typicalRow(int64_t index) const {
    return ArrayRef(typicalRows).slice(index * columns(), columns());
  }

  int64_t numRows = 0;
  bool hadNonFinite = false;
  /// Of each column.
  std::vector<float> lows, highs, means, powers;
  /// The part of each column's power that the columns which are rounded after it cannot make up for.
  std::vector<float> ownPowers;
  /// A few rows from all over the samples.
  std::vector<float> typicalRows;

  /// The members of `numerics::Feedback`, for one group after the other; empty if there are no correlations. The
  /// deviations are by column.
  std::vector<int32_t> order;
  std::vector<float> factor, deviations;
};

/// How far one rounding error is made up for by others. That serves a head, but harms the rows that are looked up
/// in a table that is tied to it.
enum class Feedback { Whole, Damped, None };

class InputObserver {
public:
  InputObserver(const Reader &reader, const samples::Source &samples, Feedback feedback);

  uint64_t bytesHeld() const;
  /// `data` is the reader's first operand.
  void add(const Reader &reader, const Tensor &data);
  InputStatistics finish();

private:
  void addPatches(const Reader &reader, const Tensor &data);
  void addRows(const Tensor &data);
  std::vector<int64_t> chooseAmong(int64_t count);
  void widenRanges(ArrayRef<float> row);
  void addChosen(llvm::MutableArrayRef<float> rows);
  void addPending();
  bool factorize(int64_t group);

  int64_t groups, columns, rowsPerSample;
  bool wantsCorrelations, isDamped, areSelfWritten;
  InputStatistics statistics;
  int64_t numChosen = 0;
  uint64_t randomState = 0;
  std::vector<double> sums, squares;
  std::vector<float> products, pending;
};

} // namespace onnxopt::compression
