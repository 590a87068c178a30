// Winograd's convolution F(m, r) gives a tile of m outputs of a filter of r taps by m + r - 1 products, not m * r:
//
//   y = A [(G w) * (B x)]
//
// along each axis. With many channels, the products at each point of a tile are one product of matrices. The
// weights are transformed in the graph, which a runtime does as it loads the model, so the file does not grow.
//
// It takes float32 and double, a stride of 1 and one group. Its rounding error grows with the tile, so `tune`
// checks it.
#include "Lowerings/Pixels.h"

#include <cmath>

namespace onnxopt::lowerings {
namespace {

/// With fewer, the transforms cost more than they save.
constexpr int64_t leastChannels = 16;
/// Beyond these, along one axis and along each of two, the rounding error is too large.
constexpr int64_t mostPoints[] = {10, 8};

struct Matrix {
  int64_t rows, columns;
  std::vector<double> numbers = {};
};

/// The transforms of F(m, r). They evaluate and interpolate polynomials at some small points, and at infinity.
class CookToom {
public:
  CookToom(int64_t outputs, int64_t taps)
      : outputs(outputs), taps(taps), points({0, 1, -1, 2, -0.5, -2, 0.5, 4, -0.25}) {
    points.resize(size() - 1);
  }

  int64_t size() const { return outputs + taps - 1; }

  Matrix ofWeights() const {
    Matrix powers = {size(), taps};
    for (const int64_t point : llvm::seq(size()))
      for (const int64_t exponent : llvm::seq(taps))
        powers.numbers.push_back(power(point, exponent, taps));
    return powers;
  }

  Matrix ofProducts() const {
    Matrix powers = {outputs, size()};
    for (const int64_t exponent : llvm::seq(outputs))
      for (const int64_t point : llvm::seq(size()))
        powers.numbers.push_back(power(point, exponent, outputs));
    return powers;
  }

  /// Each row holds the polynomial that is 1 at its point, and 0 at the others.
  Matrix ofData() const {
    Matrix all = {size(), size()};
    for (const int64_t own : llvm::seq(size())) {
      std::vector<double> factors(size());
      factors[0] = 1;
      for (auto [other, root] : llvm::enumerate(points)) {
        if (std::cmp_equal(other, own))
          continue;
        const double divisor = own < std::ssize(points) ? points[own] - root : 1;
        for (int64_t exponent = size() - 1; exponent >= 0; --exponent)
          factors[exponent] = ((exponent > 0 ? factors[exponent - 1] : 0) - root * factors[exponent]) / divisor;
      }
      llvm::append_range(all.numbers, factors);
    }
    return all;
  }

  int64_t outputs, taps;

private:
  /// At infinity only the highest of `count` powers counts.
  double power(int64_t point, int64_t exponent, int64_t count) const {
    if (point == std::ssize(points))
      return exponent == count - 1 ? 1 : 0;
    return std::pow(points[point], static_cast<double>(exponent));
  }

  std::vector<double> points;
};

/// One axis of the tiles. With a dilation, as many tiles are interleaved.
struct Axis : CookToom {
  Axis(const Sliding &sliding, int64_t axis, int64_t tile)
      : CookToom(sliding.kernel[axis] == 1 ? 1 : tile, sliding.kernel[axis]),
        dilation(sliding.window.dilations[axis]), padding(sliding.window.pads[axis]),
        outputLength(sliding.outputLength(axis)),
        numTiles((outputLength + (outputs * dilation - 1)) / (outputs * dilation) * dilation) {}

  /// [points, tiles]
  Term places(Rewriter &rewriter) const {
    const Term tiles = positions(rewriter, numTiles), runs = tiles / static_cast<double>(dilation);
    const Term starts = tiles + runs * static_cast<double>((outputs - 1) * dilation);
    return starts + (positions(rewriter, size()) * static_cast<double>(dilation) - static_cast<double>(padding))
                        .unsqueeze(1);
  }

  /// For each output: its tile, and its place in that.
  std::pair<Term, Term> sources(Rewriter &rewriter) const {
    const auto step = static_cast<double>(dilation), count = static_cast<double>(outputs);
    const Term all = positions(rewriter, outputLength), steps = all / step, runs = steps / count;
    return {all - (steps - runs) * step, steps - runs * count};
  }

  int64_t dilation, padding;
  Length outputLength, numTiles;
};

/// Multiplies each of the first axes of `x` by its matrix.
Term transformed(Term x, ArrayRef<Axis> axes, Matrix (CookToom::*matrixOf)() const) {
  int64_t before = 1;
  for (const Axis &axis : axes) {
    const Matrix matrix = (axis.*matrixOf)();
    if (axis.size() > 1)
      x = op("MatMul",
             {x.numbers({matrix.rows, matrix.columns}, matrix.numbers), reshaped(x, {before, matrix.columns, -1})});
    before *= matrix.rows;
  }
  return x;
}

/// From [places in a tile..., batch, tiles..., channels] to [batch, outputs..., channels].
Term untiled(const Term &tiles, ArrayRef<Axis> axes, const Length &batch, int64_t channels) {
  Rewriter &rewriter = tiles.rewriter();
  const int64_t rank = std::ssize(axes) + 1;
  Term tile = spreadOver(positions(rewriter, batch), 0, rank), place;
  Length numTiles = batch;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const auto [ownTile, ownPlace] = axis.sources(rewriter);
    auto along = [&](const Term &x) { return spreadOver(x, static_cast<int64_t>(index) + 1, rank); };
    tile = tile * axis.numTiles.asScalar(rewriter) + along(ownTile);
    place = place ? place * static_cast<double>(axis.outputs) + along(ownPlace) : along(ownPlace);
    numTiles = numTiles * axis.numTiles;
  }
  return reshaped(tiles, {-1, channels}).gather(0, place * numTiles.asScalar(rewriter) + tile);
}

/// A runtime packs a constant matrix once, but a stack of them in each run. That counts where there are few tiles.
Term productsPointByPoint(const Term &data, const Term &weights) {
  Rewriter &rewriter = data.rewriter();
  const int64_t numPoints = weights.staticLength(0), inputs = weights.staticLength(1);
  const Node &points = ops::Split::build(rewriter, data.value(), 0, Integers(numPoints, 1));
  const Term rows = reshaped(weights, {numPoints * inputs, -1});
  const Node &matrices = ops::Split::build(rewriter, rows.value(), 0, Integers(numPoints, inputs));
  Terms products;
  for (auto [own, matrix] : llvm::zip_equal(points.results(), matrices.results()))
    products.push_back(op("MatMul", {{rewriter, own}, {rewriter, matrix}}));
  return concat(products, 0);
}

/// Races take time, so a form is offered only where it may win.
bool isPromising(ArrayRef<Axis> axes, const Length &batch, int64_t numWeights, bool isByPoint) {
  constexpr int64_t fewTiles = 24, manyTiles = 400, manyWeights = 96 * 96;
  Dim numTiles = batch.dim;
  for (const Axis &axis : axes)
    numTiles = numTiles * axis.numTiles.dim;
  return isByPoint ? numWeights >= manyWeights && numTiles.lowerBound() <= manyTiles
                   : numTiles.upperBound() >= fewTiles;
}

Term winograd(const Site &site, int64_t tile, bool isByPoint) {
  const auto [inputs, outputs, kernel] = Filters(site);
  const Sliding sliding(site, kernel);
  require(productOf(sliding.window.strides) == 1 && productOf(kernel) > 1 &&
          std::min(inputs, outputs) >= leastChannels);
  require(bitWidth(site[0].element()) >= 32, "16 bits are too few for its transforms");
  require(tile + std::ranges::max(sliding.kernel) - 1 <= mostPoints[sliding.numAxes() - 1]);
  // The smallest tile is for filters that no other fits, and for images of few pixels.
  require(tile > 2 || isByPoint || std::ranges::max(sliding.kernel) + 3 > mostPoints[sliding.numAxes() - 1]);
  std::vector<Axis> axes;
  int64_t numPoints = 1;
  for (const int64_t axis : allAxes(sliding.numAxes()))
    numPoints *= axes.emplace_back(sliding, axis, tile).size();
  require(isPromising(axes, sliding.image.length(0), inputs * outputs, isByPoint));

  const Term filters = tapsFirst(site[1]);
  const Term weights = reshaped(transformed(filters, axes, &CookToom::ofWeights), {numPoints, inputs, outputs});
  const Terms places = llvm::map_to_vector(axes, [&](const Axis &axis) { return axis.places(site.rewriter); });
  const Term tiles = pixelsAt(sliding.image, places, Outside::Zeros);
  const Term data = reshaped(transformed(tiles, axes, &CookToom::ofData), {numPoints, -1, inputs});
  const Term products = isByPoint ? productsPointByPoint(data, weights) : op("MatMul", {data, weights});
  const Term image =
      untiled(transformed(products, axes, &CookToom::ofProducts), axes, sliding.image.length(0), outputs);
  return channelsFirst(plusOptional(image, site[2]));
}

} // namespace

Lowerings winogradAlternatives() {
  Lowerings all;
  for (const bool isByPoint : {false, true})
    for (const int64_t tile : {4, 6, 2}) {
      const std::string size = std::to_string(tile);
      all.push_back(lowering("winograd-" + size + (isByPoint ? "-by-point" : ""),
                             isByPoint
                                 ? "The same for tiles of " + size + ", with a MatMul for each point of a tile"
                                 : "Conv -> Winograd's algorithm on tiles of " + size + ", channels last",
                             "Conv", [=](const Site &site) { return Terms{winograd(site, tile, isByPoint)}; }));
    }
  return all;
}

} // namespace onnxopt::lowerings
