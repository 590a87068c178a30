// Resize and GridSample, as weighted sums of gathered elements.
#include "Lowerings/Families.h"

#include "Lowerings/Formulas.h"
#include <cmath>

namespace onnxopt::lowerings {
namespace {

constexpr const char *placementName = "coordinate_transformation_mode";
/// Of the cubic kernel, unless a Resize says otherwise.
constexpr double usualCubicCoefficient = -0.75;

/// How a Resize places and weighs its samples, whatever its opset.
struct Sampling {
  explicit Sampling(const Site &site)
      : view(required(ops::Resize::match(site.node))), isOld(view.scalesOperand == 1),
        mode(site.text("mode", "nearest")),
        placement(site.text(placementName, isOld ? "asymmetric" : "half_pixel")),
        rounding(site.text("nearest_mode", isOld ? "floor" : "round_prefer_floor")),
        axes(required(view.axes(site[0].rank()), "an axis is out of range")) {
    require(!view.crops, "there is no formula for tf_crop_and_resize");
    require(view.scales.empty() || view.scales.size() == axes.size(), "its scales do not fit its data");
  }

  /// In float32, as runtimes compute it, since a tie decides which element is nearest.
  float sourceOf(int64_t position, float scale, int64_t from, int64_t to) const {
    const auto x = static_cast<float>(position), before = static_cast<float>(from), after = static_cast<float>(to);
    if (placement == "asymmetric")
      return x / scale;
    if (placement == "tf_half_pixel_for_nn")
      return (x + 0.5F) / scale;
    if (placement == "align_corners")
      return to == 1 ? 0 : x * (before - 1) / (after - 1);
    if (placement == "pytorch_half_pixel" && to == 1)
      return 0;
    require(placement.contains("half_pixel"), "there is no formula for " + quote(placement));
    if (placement == "half_pixel_symmetric")
      return static_cast<float>(before / 2 * (1 - after / (scale * before)) + (x + 0.5) / scale - 0.5);
    return (x + 0.5F) / scale - 0.5F;
  }

  float nearest(float source, float scale) const {
    if (rounding == "ceil" || (isOld && scale < 1))
      return std::ceil(source);
    if (rounding == "floor")
      return std::floor(source);
    return rounding == "round_prefer_ceil" ? std::floor(source + 0.5F) : std::ceil(source - 0.5F);
  }

  ops::Resize view;
  bool isOld;
  StringRef mode, placement, rounding;
  Integers axes;
};

double cubicWeight(double distance, double a) {
  if (distance <= 1)
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Term interpolated(const Site &site, const Sampling &sampling, const Term &x, int64_t axis, ArrayRef<float> sources,
                  float scale) {
  constexpr int64_t maxTaps = 64;
  require(isReal(x.element()), "runtimes differ on how they round interpolated integers");
  const bool isCubic = sampling.mode == "cubic";
  const int64_t length = x.staticLength(axis);
  const double narrowing = site.flag("antialias") ? std::min(scale, 1.0F) : 1;
  const double reach = std::ceil((isCubic ? 2 : 1) / narrowing);
  require(2 * reach <= maxTaps, "its filter is too wide");
  const auto numTaps = static_cast<int64_t>(2 * reach);
  std::vector<Integers> indices(numTaps);
  std::vector<std::vector<double>> weights(numTaps);
  for (const float source : sources) {
    double total = 0;
    for (const int64_t tap : allAxes(numTaps)) {
      const auto index = static_cast<int64_t>(std::floor(source) - reach) + 1 + tap;
      const double distance = std::abs(static_cast<double>(index) - source) * narrowing;
      const double weight = isCubic ? cubicWeight(distance, site.number("cubic_coeff_a", usualCubicCoefficient))
                                    : std::max(1 - distance, 0.0);
      const bool isExcluded = site.flag("exclude_outside") && (index < 0 || index >= length);
      indices[tap].push_back(std::clamp<int64_t>(index, 0, length - 1));
      total += weights[tap].emplace_back(isExcluded ? 0 : weight);
    }
    for (std::vector<double> &ofTap : weights)
      ofTap.back() /= total;
  }
  Integers dims(x.rank() - axis, 1);
  dims[0] = std::ssize(sources);
  Term sum;
  for (const int64_t tap : allAxes(numTaps))
    if (llvm::any_of(weights[tap], [](double weight) { return weight != 0; }))
      sum = plusOptional(x.gather(axis, indices[tap]) * x.numbers(dims, weights[tap]), sum);
  return sum;
}

/// One for each axis that the node names.
std::vector<float> scalesOf(const Site &site, const Sampling &sampling) {
  if (!sampling.view.scales.empty())
    return {sampling.view.scales.begin(), sampling.view.scales.end()};
  requireStatic(site[3] && !site[3].type().numElements().is(0), "its scales must be constant");
  const Integers sizes = sampling.view.keepsAspectRatio ? site[3].integers("its sizes") : Integers();
  std::vector<float> scales;
  for (auto [index, axis] : llvm::enumerate(sampling.axes)) {
    const Dim from = site[0].type().dim(axis),
              to = index < sizes.size() ? Dim(sizes[index]) : site.resultType().dim(axis);
    requireStatic(provablyEqual(from, to) || (from.isConstant() && to.isConstant()));
    scales.push_back(
        provablyEqual(from, to) ? 1 : static_cast<float>(to.lowerBound()) / static_cast<float>(from.lowerBound()));
  }
  if (sampling.view.keepsAspectRatio && !scales.empty()) {
    const bool staysWithin = site.text("keep_aspect_ratio_policy", "") == "not_larger";
    std::ranges::fill(scales, staysWithin ? std::ranges::min(scales) : std::ranges::max(scales));
  }
  return scales;
}

Term resizeByGather(const Site &site) {
  const Sampling sampling(site);
  Term x = site[0];
  for (auto [axis, scale] : llvm::zip(sampling.axes, scalesOf(site, sampling))) {
    if (scale == 1)
      continue;
    const int64_t from = x.staticLength(axis);
    const auto rounded = static_cast<int64_t>(std::round(scale * static_cast<float>(from)));
    const int64_t to =
        sampling.view.keepsAspectRatio ? rounded : requiredStatic(site.resultType().dim(axis).constant());
    require(from > 0 && to > 0 && to <= maxTableElements && scale > 0, "it has no elements, or too many");
    require(from != to, "runtimes differ on a scale that leaves a length as it is");
    const auto sources = llvm::map_to_vector(
        allAxes(to), [&](int64_t position) { return sampling.sourceOf(position, scale, from, to); });
    if (sampling.mode != "nearest") {
      x = interpolated(site, sampling, x, axis, sources, scale);
      continue;
    }
    x = x.gather(axis, llvm::map_to_vector(sources, [&](float source) {
                   return std::clamp<int64_t>(static_cast<int64_t>(sampling.nearest(source, scale)), 0, from - 1);
                 }));
  }
  return x;
}

// This needs no static lengths.
Term resizeByRepeats(const Site &site) {
  const Sampling sampling(site);
  const bool repeats = sampling.placement == "asymmetric"
                           ? sampling.rounding == "floor"
                           : sampling.placement.ends_with("half_pixel") && sampling.rounding.starts_with("round");
  require(sampling.mode == "nearest" && repeats && !sampling.view.scales.empty());
  Term x = site[0];
  for (auto [axis, scale] : llvm::zip(sampling.axes, sampling.view.scales)) {
    require(scale >= 1 && scale == std::floor(scale) && scale <= maxTableElements);
    if (scale == 1)
      continue;
    Lengths lengths = x.lengths(), counts(x.rank() + 1, 1);
    counts[axis + 1] = static_cast<int64_t>(scale);
    lengths[axis] = lengths[axis] * counts[axis + 1];
    x = x.unsqueeze(axis + 1).expand(counts).reshape(lengths);
  }
  return x;
}

Term resizeAllAxes(const Site &site) {
  const Sampling sampling(site);
  require(site.node.attribute("axes") && !sampling.view.keepsAspectRatio);
  const Term x = site[0];
  if (sampling.view.scales.empty()) {
    const Integers sizes = site[3].integers("its sizes");
    Lengths lengths = x.lengths();
    for (auto [axis, size] : llvm::zip(sampling.axes, sizes))
      lengths[axis] = size;
    return site.same({x, {}, {}, vectorOf(site.rewriter, lengths)}, {}, StringRef("axes"))[0];
  }
  std::vector<double> scales(x.rank(), 1);
  for (auto [axis, scale] : llvm::zip(sampling.axes, sampling.view.scales))
    scales[axis] = scale;
  return site.same({x, {}, site[2].numbers(x.rank(), scales)}, {}, StringRef("axes"))[0];
}

/// One of the elements from which a sample is mixed. The weight is left out if it is 1.
struct Tap {
  Term index, weight;
};

Term timesOptional(const Term &x, const Term &factor) {
  if (!x || !factor)
    return x ? x : factor;
  return x * factor;
}

/// Finds the taps of a GridSample along one axis of its data. With padding by zeros, they count a zero at each end.
class GridAxis {
public:
  GridAxis(const Term &length, StringRef padding, bool alignsCorners)
      : length(length), last(length - 1), padding(padding), alignsCorners(alignsCorners) {}

  SmallVector<Tap, 4> tapsAt(const Term &coordinate, StringRef mode) const {
    Term source = alignsCorners ? (coordinate + 1) / 2 * last : ((coordinate + 1) * length - 1) / 2;
    // Further out nothing changes, but an infinity would give weights that are NaN.
    constexpr double reach = 4;
    if (padding != "reflection")
      source = op("Min", {op("Max", {source, source.number(-reach)}), length + reach});
    if (mode == "nearest")
      return {tap(op("Round", source), {})};
    const Term below = op("Floor", source), rest = source - below;
    if (mode.ends_with("linear"))
      return {tap(below, 1 - rest), tap(below + 1, rest)};
    require(mode.ends_with("cubic"), "there is no formula for the mode " + quote(mode));
    constexpr double a = usualCubicCoefficient;
    auto near = [](const Term &distance) { return (distance * (a + 2) - (a + 3)) * distance * distance + 1; };
    auto far = [](const Term &distance) { return (((distance - 5) * distance + 8) * distance - 4) * a; };
    return {tap(below - 1, far(rest + 1)), tap(below, near(rest)), tap(below + 1, near(1 - rest)),
            tap(below + 2, far(2 - rest))};
  }

private:
  Term reflected(const Term &position) const {
    const double margin = alignsCorners ? 0 : 0.5;
    const Term span = alignsCorners ? op("Max", {last, last.number(1)}) : length, shifted = position + margin;
    const Term within = shifted - op("Floor", shifted / (span * 2)) * (span * 2);
    return span - op("Abs", within - span) - margin;
  }

  Tap tap(const Term &position, const Term &weight) const {
    const Term turned = padding == "reflection" ? reflected(position) : position;
    const Term inside = padding == "zeros" ? op("Min", {op("Relu", turned + 1), length + 1})
                                           : op("Min", {op("Relu", turned), last});
    // A NaN must not become an index out of range.
    const Term index = inside.cast(ElementType::Int64);
    return {index * (inside > -1).cast(ElementType::Int64), weight};
  }

  Term length, last;
  StringRef padding;
  bool alignsCorners;
};

Term sampleByGather(const Term &x, const Term &grid, StringRef mode, StringRef padding, bool alignsCorners) {
  const int64_t rank = x.rank();
  require(rank >= 3 && rank <= 5 && grid.rank() == rank && isReal(x.element()),
          "it samples no floats along one to three axes");
  const int64_t margin = padding == "zeros" ? 1 : 0;
  Integers pads(2 * rank, margin);
  pads[0] = pads[1] = pads[rank] = pads[rank + 1] = 0;
  SmallVector<Tap> taps = {{positions(x.rewriter(), x.length(0)).withTrailingAxes(rank - 1), {}}};
  for (const int64_t axis : llvm::seq<int64_t>(2, rank)) {
    const Term length = x.length(axis).asScalar(x.rewriter());
    // The first coordinate belongs to the last axis.
    const auto along =
        GridAxis(length.cast(grid.element()), padding, alignsCorners).tapsAt(grid.pick(-1, rank - 1 - axis), mode);
    SmallVector<Tap> longer;
    for (const Tap &outer : taps) {
      const Term start = outer.index * (length + static_cast<double>(2 * margin));
      for (const Tap &inner : along)
        longer.push_back({start + inner.index, timesOptional(outer.weight, inner.weight)});
    }
    taps = longer;
  }
  const Term pixels = (margin > 0 ? x.pad(pads) : x).moveAxis(1, -1),
             rows = pixels.reshape({productOf(ArrayRef(pixels.lengths()).drop_back()), x.length(1)});
  Term sum;
  for (const Tap &tap : taps)
    sum = plusOptional(
        timesOptional(rows.gather(0, tap.index), tap.weight ? tap.weight.cast(x.element()).unsqueeze(-1) : Term()),
        sum);
  return sum.moveAxis(-1, 1);
}

Term gridSampleByGather(const Site &site) {
  return sampleByGather(site[0], site[1].widened(), site.text("mode", "linear"), site.text("padding_mode", "zeros"),
                        site.flag("align_corners"));
}

} // namespace

Term sampleBilinearly(const Term &images, const Term &columns, const Term &rows, StringRef padding) {
  auto normalized = [&](const Term &pixels, int64_t axis) {
    return (pixels * 2 + 1) / images.length(axis).asScalar(images.rewriter()).cast(pixels.element()) - 1;
  };
  const Term grid = stack({normalized(columns, 3), normalized(rows, 2)}, 3);
  if (!targetRuns("GridSample", images.element(), images.rewriter()))
    return sampleByGather(images, grid, "linear", padding, /*alignsCorners=*/false);
  return op("GridSample", {images, grid}, Attribute::ofString("padding_mode", padding));
}

Lowerings resamplingLowerings() {
  return {
      lowering("resize-all-axes", "Take the list of axes off a Resize", "Resize", resizeAllAxes),
      lowering("resize-by-gather", "Resize between static lengths, in any mode -> Gathers and weights",
               "Resize Upsample", resizeByGather),
      lowering("resize-by-repeats", "Resize to the nearest element, by whole factors -> Expand", "Resize Upsample",
               resizeByRepeats),
      lowering("grid-sample-by-gather", "GridSample -> Gathers and weights", "GridSample com.microsoft.GridSample",
               gridSampleByGather),
  };
}

} // namespace onnxopt::lowerings
