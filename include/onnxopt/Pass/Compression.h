// The formats in which the pass `compress` stores weights, and what a compressing pass tells the report.
#pragma once

#include "onnxopt/Pass/Rewriter.h"

namespace onnxopt::compression {

// A weight is seen as a matrix, with one row for each channel of its layer's result or each entry of a table.

/// The numbers to which a weight is rounded. A code stands for `scale * (code - zeroPoint)`.
struct Grid {
  /// Of the codes, within -128 to 127.
  int lowest = -127, highest = 127;
  /// How many neighbours in a row share a scale. 0 for the whole row.
  int64_t blockSize = 0;
  /// Whether each block has a zero point of its own. Otherwise it is 0.
  bool hasZeroPoints = false;
  /// For uneven steps: one number for each code, in ascending order. A code then stands for
  /// `scale * levels[code - lowest]`, and there are no zero points.
  std::vector<float> levels = {};
};

struct RoundedMatrix {
  int64_t rows() const { return codes.dims()[0]; }
  int64_t columns() const { return codes.dims()[1]; }
  int64_t blocks() const { return scales.dims()[1]; }

  Grid grid;
  Tensor codes;      ///< int8[rows, columns]
  Tensor scales;     ///< float[rows, blocks], all positive. The last block of a row may be short.
  Tensor zeroPoints; ///< int8[rows, blocks], or null.
};

/// A format that a plugin adds with `Registry::addFormat`. The pass finds the weights, rounds them to the grid and
/// wires up their readers; the format only says how the codes are stored.
struct Format {
  std::string name, summary;
  Grid grid;
  /// Makes the constants, and the nodes that turn them into float[rows, columns]. Null if it cannot.
  std::function<Value *(const RoundedMatrix &, Rewriter &)> decode;
  /// Optional: makes `data x transpose(matrix)` by a kernel that reads the codes, for data of float[..., columns].
  /// Where it gives null, `decode` is used.
  std::function<Value *(Value *data, const RoundedMatrix &, Rewriter &)> multiply = {};
  /// The oldest opset that these need.
  int64_t opset = 13;
};

/// What a pass has done with the weights of a model.
struct Summary {
  struct Weight {
    std::string layer, opType;
    std::string format; ///< Empty if it was left as it is.
    std::string reason; ///< Why it was left.
    uint64_t bytesBefore = 0, bytesAfter = 0;
    ElementType type = ElementType::Float; ///< That it had.
  };
  /// A choice of formats whose loss was measured.
  struct Point {
    uint64_t bytes; ///< Of the whole model.
    double loss;
    bool keepsBudget, isChosen;
  };
  struct Search {
    std::string measure; ///< What the points' loss is, such as "KL divergence".
    std::string outcome; ///< The figures reached, beside their limits.
    bool keepsBudget = true;
    std::vector<Point> curve;
    /// The pass's option `choices`, with which it gives the same result without a search.
    std::vector<std::pair<std::string, std::string>> choices;
  };

  std::vector<Weight> weights;
  std::optional<Search> search;
};

} // namespace onnxopt::compression
