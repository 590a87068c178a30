#include "Compression/Round/Rounding.h"

#include "onnxopt/Numerics/Kernels.h"
#include "onnxopt/Support/Parallel.h"

#include "Compression/Formats/Packing.h"
#include <atomic>
#include <cmath>

namespace onnxopt::compression {
namespace {

using numerics::kernels;
using numerics::Tile;
using Bytes = llvm::MutableArrayRef<char>;

constexpr int64_t rowsPerTile = 64;
/// Beyond these, the range of a block could overflow; and a table holds a mask or codes rather than features.
constexpr float largestWeight = 1e30F, largestFeature = 1e4F, largestWithHalfScales = 1e5F;
/// With more codes than these, clipping a few weights gains nothing.
constexpr int maxCodesToClip = 128;

Tile tileOf(const Grid &grid, int64_t columns) {
  return {nullptr,
          0,
          columns,
          grid.blockSize == 0 ? columns : grid.blockSize,
          grid.lowest,
          grid.highest,
          grid.levels.empty() ? nullptr : grid.levels.data(),
          nullptr,
          nullptr,
          nullptr,
          grid.hasSignedScales};
}

constexpr int largestPair = 128;

/// Visits the columns whose products a kernel adds first: those of neighbouring inputs, at the same tap.
template <typename Visit> void forEachPair(int64_t columns, int64_t taps, Visit visit) {
  for (int64_t first = 0; first + taps < columns; first += 2 * taps)
    for (int64_t column = first; column < first + taps; ++column)
      visit(column, column + taps);
}

void widenScalesForPairs(const Tile &tile, int64_t taps) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    const float *weights = &tile.weights[row * tile.columns];
    float largest = 0;
    forEachPair(tile.columns, taps,
                [&](int64_t a, int64_t b) { largest = std::max(largest, std::abs(weights[a] + weights[b])); });
    tile.scales[row] = std::max(tile.scales[row], largest / largestPair);
  }
}

/// Rounding and its feedback may have moved a few pairs just past the limit.
void clipPairs(const Tile &tile, int64_t taps) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    int8_t *codes = &tile.codes[row * tile.columns];
    forEachPair(tile.columns, taps, [&](int64_t a, int64_t b) {
      const int sum = codes[a] + codes[b], excess = sum - std::clamp(sum, -largestPair, largestPair);
      codes[a] = static_cast<int8_t>(codes[a] - excess / 2);
      codes[b] = static_cast<int8_t>(codes[b] - (excess - excess / 2));
    });
  }
}

class Rounder {
public:
  Rounder(const Weight &weight, const RoundingSettings &settings, Encoding &encoding)
      : weight(weight), settings(settings), encoding(encoding), columns(weight.matrix.columns()),
        inputs(settings.inputs && settings.inputs->isExercised() ? settings.inputs : nullptr),
        factors(encoding.smoothing ? *encoding.smoothing : Smoothing(columns, 1)), powers(columns, 1),
        noiseOfRows(weight.matrix.rows()) {
    if (!inputs)
      return;
    // Those of a grouped convolution are pooled. A column that is silent in the samples still counts a little.
    constexpr float leastShare = 0.01F;
    const int64_t groups = inputs->columns() / columns;
    std::ranges::fill(powers, 0);
    for (auto [column, power] : llvm::enumerate(inputs->ownPowers))
      powers[column % columns] += power / static_cast<float>(groups) / std::pow(factors[column % columns], 2.F);
    const float least = leastShare * sumOf(powers) / static_cast<float>(columns);
    for (float &power : powers)
      power += least;
    for (auto [place, column] : llvm::enumerate(inputs->order))
      deviations.push_back(inputs->deviations[place / columns * columns + column] / factors[column]);
    if (encoding.format.activations == Activations::Static)
      encoding.meanErrors.resize(weight.matrix.rows());
  }

  bool run() {
    RoundedMatrix &rounded = encoding.matrix;
    const Grid &grid = rounded.grid = encoding.format.grid;
    const int64_t rows = weight.matrix.rows(), blocks = tileOf(grid, columns).blocks();
    const int64_t filledColumns = grid.blockSize == 0 || !isPacked() ? columns : blocks * grid.blockSize;
    const ElementType codeType = isPacked() ? ElementType::UInt8 : ElementType::Int8;
    const Integers ofZeros = {grid.hasZeroPoints ? rows : 0, bytesFor(blocks)};
    Tensor scales, zeros;
    const Tensor codes =
        Tensor::buildInPieces(codeType, {rows, bytesFor(filledColumns)}, [&](Bytes toCodes, auto flushCodes) {
          scales = Tensor::buildInPieces(ElementType::Float, {rows, blocks}, [&](Bytes toScales, auto flushScales) {
            zeros = Tensor::buildInPieces(codeType, ofZeros, [&](Bytes toZeros, auto flushZeros) {
              roundStrips(toCodes, toScales, toZeros, {flushCodes, flushScales, flushZeros});
            });
          });
        });
    rounded.scales = hasHalfScales() ? convertedTo(ElementType::Float, storedAsHalves(scales)) : scales;
    rounded.codes = isPacked() ? unpackedRows(codes, columns) : codes;
    if (grid.hasZeroPoints)
      rounded.zeroPoints = isPacked() ? unpackedRows(zeros, blocks) : zeros;
    if (isPacked())
      std::tie(rounded.packedCodes, rounded.packedZeroPoints) =
          std::pair(codes, grid.hasZeroPoints ? zeros : Tensor());
    encoding.weightNoise = sumOf(noiseOfRows);
    return isSound;
  }

private:
  /// Codes of 4 bits are kept two to a byte from the start, so that they take no more room than in the result.
  bool isPacked() const {
    const Grid &grid = encoding.format.grid;
    return grid.lowest == -8 && grid.highest == 7 && grid.levels.empty();
  }

  int64_t bytesFor(int64_t numCodes) const { return isPacked() ? (numCodes + 1) / 2 : numCodes; }

  bool hasHalfScales() const {
    return encoding.format.grid.hasHalfScales || weight.scaleType() == ElementType::Float16;
  }

  /// Writes some rows of codes or of zero points, from `firstRow` on.
  void store(ArrayRef<int8_t> numbers, int64_t firstRow, int64_t count, Bytes all) const {
    const int64_t length = std::ssize(numbers) / count, rowBytes = std::ssize(all) / weight.matrix.rows();
    for (int64_t row = 0; row < count && length != 0; ++row) {
      const StringRef codes(reinterpret_cast<const char *>(&numbers[row * length]), length);
      if (isPacked())
        packHalves(codes, offsetOfHalves, &all[(firstRow + row) * rowBytes]);
      else
        llvm::copy(codes, &all[(firstRow + row) * rowBytes]);
    }
  }

  void roundStrips(Bytes codes, Bytes scales, Bytes zeroPoints, ArrayRef<function_ref<void()>> flushes) {
    // Its pages are kept from one weight to the next.
    static thread_local std::vector<float> strip;
    weight.matrix.forEachStrip(strip, [&](int64_t top, int64_t count) {
      parallel::forEachIndex(
          llvm::divideCeil(count, rowsPerTile), [&, numbers = llvm::MutableArrayRef(strip)](size_t index) {
            const int64_t first = static_cast<int64_t>(index) * rowsPerTile;
            Tile tile = tileOf(encoding.format.grid, columns);
            tile.rows = std::min(rowsPerTile, count - first);
            std::vector<int8_t> ownCodes(tile.rows * columns),
                ownZeros(zeroPoints.empty() ? 0 : tile.rows * tile.blocks());
            tile.codes = ownCodes.data();
            tile.scales = reinterpret_cast<float *>(scales.data()) + (top + first) * tile.blocks();
            tile.zeroPoints = ownZeros.empty() ? nullptr : ownZeros.data();
            roundTile(tile, top + first, numbers.slice(first * columns, tile.rows * columns));
            store(ownCodes, top + first, tile.rows, codes);
            store(ownZeros, top + first, tile.rows, zeroPoints);
          });
      for (const auto flush : flushes)
        flush();
    });
  }

  void roundTile(Tile tile, int64_t firstRow, llvm::MutableArrayRef<float> numbers) {
    for (int64_t row = 0; encoding.smoothing && row < tile.rows; ++row)
      for (int64_t column = 0; column < columns; ++column)
        numbers.data()[row * columns + column] *= factors[column];
    const float largest = encoding.format.grid.hasHalfScales ? largestWithHalfScales : largestWeight;
    if (!areWithin(numbers, weight.isOnlyReadBy(Reader::Kind::Lookup) ? largestFeature : largest)) {
      isSound = false;
      return;
    }
    tile.weights = numbers.data();
    const bool clips = settings.isThorough && tile.highest - tile.lowest <= maxCodesToClip;
    kernels().fitBlocks(tile, clips ? powers.data() : nullptr);
    if (encoding.format.grid.limitsPairs)
      widenScalesForPairs(tile, weight.readers.front().taps());
    adjustScales(tile, firstRow);
    if (deviations.empty())
      kernels().roundToNearest(tile);
    else
      roundWithFeedback(tile, firstRow);
    if (encoding.format.grid.limitsPairs)
      clipPairs(tile, weight.readers.front().taps());
    if (settings.isThorough && (deviations.empty() || !encoding.meanErrors.empty()))
      measureErrors(tile, firstRow);
  }

  /// Each group of a convolution has correlations of its own.
  void roundWithFeedback(const Tile &tile, int64_t firstRow) {
    const int64_t rowsPerGroup = weight.matrix.rows() * columns / inputs->columns();
    Tile part = tile;
    for (int64_t done = 0; done < tile.rows; done += part.rows) {
      const int64_t row = firstRow + done, first = row / rowsPerGroup * columns;
      part.rows = std::min(tile.rows - done, rowsPerGroup - row % rowsPerGroup);
      part.weights = tile.weights + done * columns;
      part.codes = tile.codes + done * columns;
      part.scales = tile.scales + done * tile.blocks();
      part.zeroPoints = tile.zeroPoints ? tile.zeroPoints + done * tile.blocks() : nullptr;
      noiseOfRows[row] = kernels().roundWithFeedback(
          part, {&inputs->order[first], &inputs->factor[first * columns], &deviations[first]});
    }
  }

  void adjustScales(const Tile &tile, int64_t firstRow) const {
    const llvm::MutableArrayRef scales(tile.scales, tile.rows * tile.blocks());
    if (!settings.leastScales.empty())
      for (auto [index, scale] : llvm::enumerate(scales))
        scale = std::max(scale, settings.leastScales[firstRow + index / tile.blocks()]);
    if (hasHalfScales())
      for (float &scale : scales)
        scale = roundedUpToHalf(scale);
  }

  void measureErrors(const Tile &tile, int64_t firstRow) {
    std::vector<float> decoded(tile.rows * columns);
    kernels().decode(tile, decoded.data());
    for (int64_t row = firstRow, index = 0; row < firstRow + tile.rows; ++row) {
      const int64_t group = inputs ? row * (inputs->columns() / columns) / weight.matrix.rows() : 0;
      for (int64_t column = 0; column < columns; ++column, ++index) {
        const float error = decoded[index] - tile.weights[index];
        if (deviations.empty())
          noiseOfRows[row] += error * error * powers[column];
        if (!encoding.meanErrors.empty())
          encoding.meanErrors[row] += error * inputs->means[group * columns + column] / factors[column];
      }
    }
  }

  const Weight &weight;
  const RoundingSettings &settings;
  Encoding &encoding;
  const int64_t columns;
  const InputStatistics *inputs;
  const Smoothing factors;
  /// Of the smoothed input. The deviations are in the order of the feedback, and empty without one.
  std::vector<float> powers, deviations;
  std::vector<double> noiseOfRows;
  std::atomic<bool> isSound = true;
};

} // namespace

bool round(const Weight &weight, const RoundingSettings &settings, Encoding &encoding) {
  return Rounder(weight, settings, encoding).run();
}

Tensor decodedMatrix(const Encoding &encoding, double factor) {
  const RoundedMatrix &matrix = encoding.matrix;
  std::vector<float> scales(matrix.scales.numElements());
  readFloats(matrix.scales, 0, scales);
  std::string codes = Tensor::View(matrix.codes).bytes().str();
  std::string zeroPoints = matrix.zeroPoints ? Tensor::View(matrix.zeroPoints).bytes().str() : "";
  Tile tile = tileOf(matrix.grid, matrix.columns());
  tile.rows = matrix.rows();
  tile.codes = reinterpret_cast<int8_t *>(codes.data());
  tile.scales = scales.data();
  tile.zeroPoints = matrix.zeroPoints ? reinterpret_cast<int8_t *>(zeroPoints.data()) : nullptr;
  return Tensor::build(ElementType::Float, matrix.codes.dims(), [&](Bytes bytes) {
    auto *numbers = reinterpret_cast<float *>(bytes.data());
    kernels().decode(tile, numbers);
    for (int64_t row = 0; row < tile.rows; ++row)
      for (int64_t column = 0; column < tile.columns; ++column)
        *numbers++ *= static_cast<float>(factor) / (encoding.smoothing ? (*encoding.smoothing)[column] : 1);
  });
}

} // namespace onnxopt::compression
