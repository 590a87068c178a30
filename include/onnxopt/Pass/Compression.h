// The formats in which the pass `compress` stores weights, and what a compressing pass tells the report.
#pragma once

#include "onnxopt/Pass/Rewriter.h"

#include <bit>
#include <map>

namespace onnxopt::compression {

// A weight is seen as a matrix, with one row for each channel of its layer's result or each entry of a table.

/// How a layer's operand holds the matrix. Its elements, in their order, have the shape [groups, before, channels,
/// after]. A row is a group and a channel, and a column is a place before and after. So the [K, N] of a MatMul is
/// {1, K, N, 1}.
struct Layout {
  static Layout ofRows(int64_t rows, int64_t columns) { return {1, 1, rows, columns}; }
  static Layout ofColumns(int64_t rows, int64_t columns) { return {1, columns, rows, 1}; }

  bool operator==(const Layout &) const = default;
  int64_t rows() const { return groups * channels; }
  int64_t columns() const { return before * after; }
  /// Whether the elements are in the order of the matrix already.
  bool isInRows() const { return before == 1; }

  /// A tensor of the matrix's shape, in this layout and with those dims.
  Tensor arrange(const Tensor &matrix, ArrayRef<int64_t> dims) const {
    if (isInRows())
      return matrix.reshaped(dims);
    if (groups == 1 && after == 1)
      return matrix.transposed({1, 0}).reshaped(dims);
    return matrix.reshaped({groups, channels, before, after}).transposed({0, 2, 1, 3}).reshaped(dims);
  }

  int64_t groups, before, channels, after;
};

/// The numbers to which a weight is rounded. A code stands for `scale * (code - zeroPoint)`.
struct Grid {
  /// Of one code.
  int bits() const { return std::bit_width(static_cast<unsigned>(highest - lowest)); }
  /// Whether it is int8 with one scale for each row, as kernels on integers need.
  bool isPerChannel() const { return bits() == 8 && blockSize == 0 && !hasZeroPoints && levels.empty(); }

  /// Of the codes, within -128 to 127.
  int lowest = -127, highest = 127;
  /// How many neighbours in a row share a scale. 0 for the whole row.
  int64_t blockSize = 0;
  /// Whether each block has a zero point of its own. Otherwise it is 0.
  bool hasZeroPoints = false;
  /// For uneven steps: one number for each code, in ascending order. A code then stands for
  /// `scale * levels[code - lowest]`, and there are no zero points.
  std::vector<float> levels = {};
  /// Whether all rows get the same scale.
  bool hasOneScale = false;
  /// Whether the codes of inputs 2i and 2i + 1, in a convolution at each tap, add up to at most 128, either way. A
  /// kernel that adds those two products in 16 bits then cannot saturate, and much less is lost than by a limit on
  /// each code.
  bool limitsPairs = false;
  /// Whether a scale may be negative, so that the one code more below 0 serves either end of a block.
  bool hasSignedScales = false;
  /// Whether each scale is a float16, whatever the layer computes in.
  bool hasHalfScales = false;
};

struct RoundedMatrix {
  int64_t rows() const { return codes.dims()[0]; }
  int64_t columns() const { return codes.dims()[1]; }
  int64_t blocks() const { return scales.dims()[1]; }

  Grid grid;
  Tensor codes;      ///< int8[rows, columns]
  Tensor scales;     ///< float[rows, blocks]. The last block of a row may be short.
  Tensor zeroPoints; ///< int8[rows, blocks], or null.

  /// For 16 even steps: the same two as they are kept. Each number has 8 added, and shares a byte with the next
  /// one. A row of codes is filled up to whole blocks.
  Tensor packedCodes = {}, packedZeroPoints = {};
  /// float16 if all layers that read the weight compute in that. The scales then fit it exactly.
  ElementType scaleType = ElementType::Float;
  /// Whether a MatMul or a Gemm reads it, and whether its readers take it in different layouts.
  bool isMultiplied = false, hasSeveralLayouts = false;
  /// Whether the samples have shown that a kernel may round the data to 8 bits, block by block.
  bool mayRoundData = false;
  /// What `make` gives, made once for each key, where all readers of the weight can see it. An empty key makes it
  /// anew.
  std::function<Value *(const std::string &key, function_ref<Value *()> make)> shared = {};
};

/// What becomes of the data that a weight is multiplied by.
enum class Activations {
  Float,
  InBlocks, ///< Float in the model; the format's kernel can round them to 8 bits in the weight's blocks.
  ByRow,    ///< 8 bits, with a scale that is found for each row at run time.
  Static,   ///< 8 or 16 bits, with one scale that the samples give.
};

/// What the user has said of the formats. What is not set follows the target.
struct FormatOptions {
  std::optional<int64_t> blockSize = {}; ///< 0 for a whole row.
  std::optional<bool> isSymmetric = {}, reducesRange = {};
  bool hasHalfScales = false;
};

/// What a format may want to know of a weight before it is rounded.
struct WeightFacts {
  int64_t columns;
  bool isMultiplied; ///< By a MatMul or a Gemm.
  bool isDepthwise;  ///< Whether only depthwise convolutions read it.
  /// Whether kernels on integers add its products in the pairs of `Grid::limitsPairs`.
  bool isReadInPairs = false;
};

/// A format, built in or a plugin's, that is added with `Registry::addFormat`. The pass finds the weights, rounds
/// them to the grid and wires up their readers; the format says how the codes are stored. All after `decode` is
/// optional, and where a function that makes nodes gives null, `decode` is used.
struct Format {
  bool usesIntegerProducts() const {
    return activations == Activations::ByRow || activations == Activations::Static;
  }

  std::string name, summary = {};
  Grid grid = {};
  /// Makes the constants, and the nodes that turn them into floats of [rows, columns]. Null if it cannot.
  std::function<Value *(const RoundedMatrix &, Rewriter &)> decode = {};
  /// Makes `data x transpose(matrix)` by a kernel that reads the codes, for data of float[..., columns].
  std::function<Value *(Value *data, const RoundedMatrix &, Rewriter &)> multiply = {};
  /// The oldest opset that the nodes need.
  int64_t opset = 13;
  /// Makes the rows at `indices`, without decoding the others.
  std::function<Value *(Value *indices, const RoundedMatrix &, Rewriter &)> lookUp = {};
  /// Decodes straight into the layout and the dims of the readers' operand.
  std::function<Value *(const Layout &, ArrayRef<int64_t> dims, const RoundedMatrix &, Rewriter &)> decodeAs = {};

  /// Gives the format as the options and the target make it, or an error if the target has no such form.
  std::function<Expected<Format>(const FormatOptions &, PassContext &)> configure = {};
  /// Gives the nearest format that suits a weight.
  std::function<Format(Format, const WeightFacts &)> fitTo = {};
  /// For those in 8 bits the pass makes the products itself, and the grid must be per channel.
  Activations activations = Activations::Float;
  bool takesBlockSize = false; ///< Whether it can be asked for as in "w4/128".
  bool takesHalves = false;    ///< Whether `multiply` also takes data of the matrix's `scaleType`.
  /// Whether the smallest weights, which lose the most and save the least, keep 8 bits or stay in floats when it
  /// is the format for all.
  bool sparesSmallWeights = false;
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

  /// What it has calibrated on.
  struct Samples {
    std::string folder; ///< Empty for those that a program has given.
    std::vector<double> pictureMean, pictureDeviation;
    std::map<std::string, SmallVector<int64_t>> pictureShapes;
    /// The positions of those that it has left for measuring the result.
    std::vector<size_t> heldOut = {};
  };

  std::vector<Weight> weights;
  std::optional<Samples> samples;
  std::optional<Search> search;

  /// Of static quantization: activations that 8 bits would ruin, and the type that they have instead.
  std::vector<std::string> wideActivations = {};
  ElementType wideType = ElementType::Float;
  /// Where all nodes are to run on integers, those that do not.
  std::vector<std::string> floatNodes = {};
};

} // namespace onnxopt::compression
