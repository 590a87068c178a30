// Other forms of convolutions, pools and resizes, which `tune` times. Those with the channels last seldom gain by
// themselves, but save their neighbours the change of layout.
#include "Lowerings/Formulas.h"
#include "Lowerings/Pixels.h"

#include <cmath>

namespace onnxopt::lowerings {
namespace {

/// [taps, windows] for each axis.
Terms placesOf(const Sliding &sliding) {
  Rewriter &rewriter = sliding.image.rewriter();
  const ops::Window &window = sliding.window;
  return llvm::map_to_vector(allAxes(sliding.numAxes()), [&](int64_t axis) {
    const Term starts = positions(rewriter, sliding.outputLength(axis)) * static_cast<double>(window.strides[axis]);
    const Term taps = positions(rewriter, sliding.kernel[axis]) * static_cast<double>(window.dilations[axis]);
    return starts + (taps - static_cast<double>(window.pads[axis])).unsqueeze(1);
  });
}

Term convByMatMul(const Site &site) {
  const auto [inputs, outputs, kernel] = Filters(site);
  const Sliding sliding(site, kernel);
  const int64_t numTerms = inputs * productOf(kernel);
  const bool isPadded = sumOf(sliding.window.pads) != 0;
  Term windows = sliding.image;
  if (numTerms != inputs || isPadded || productOf(sliding.window.strides) != 1) {
    Integers target(sliding.numAxes() + 1, 0);
    target.push_back(numTerms);
    windows = reshaped(
        pixelsAt(sliding.image, placesOf(sliding), isPadded ? Outside::Zeros : Outside::Nearest, /*tapsLast=*/true),
        target);
  }
  const Term weights = reshaped(tapsFirst(site[1]), {numTerms, outputs});
  return channelsFirst(plusOptional(op("MatMul", {windows, weights}), site[2]));
}

/// A pixel at the edge stands in for the padding, as it is in the window anyway.
Term poolByRows(const Site &site) {
  require(site.node.results().size() == 1);
  const Sliding sliding(site, site.node.intsAttribute("kernel_shape"));
  for (auto [side, padding] : llvm::enumerate(sliding.window.pads)) {
    const size_t axis = side % sliding.kernel.size();
    require(padding == 0 || (padding < sliding.kernel[axis] && sliding.window.dilations[axis] == 1),
            "a window may miss the pixel at the edge");
  }
  return channelsFirst(pixelsAt(sliding.image, placesOf(sliding), Outside::Nearest)
                           .reduce("ReduceMax", allAxes(sliding.numAxes()), false));
}

/// From [inputs, outputs, taps...] to [phases... * outputs, inputs, steps...]: output `t * stride + phase` gets the
/// taps `step * stride + phase` of the inputs `t - step`.
Term filtersByPhase(const Term &weights, ArrayRef<int64_t> strides, ArrayRef<int64_t> steps) {
  const Integers dims = weights.staticShape();
  const int64_t rank = std::ssize(dims);
  Integers padding(2 * rank), split = {dims[0], dims[1]}, phases, others = {0}, target = {-1, dims[0]};
  for (auto [axis, stride, count] : llvm::enumerate(strides, steps)) {
    padding[rank + 2 + axis] = count * stride - dims[2 + axis];
    others.push_back(std::ssize(split));
    phases.push_back(std::ssize(split) + 1);
    split.append({count, stride});
    target.push_back(count);
  }
  Term filters = reshaped(weights.pad(padding), split);
  for (const int64_t axis : llvm::drop_begin(others))
    filters = filters.reversed(axis);
  phases.push_back(1);
  phases.append(others);
  return reshaped(filters.transpose(phases), target);
}

/// Each phase of the stride is a Conv of its own, and their results are interleaved.
Term convTransposeByShuffle(const Site &site) {
  const auto [inputs, outputs, kernel] = Filters(site);
  const Sliding sliding(site, kernel);
  const ops::Window &window = sliding.window;
  require(productOf(window.dilations) == 1 && !site.node.attribute("output_shape"));
  const int64_t numAxes = sliding.numAxes();
  Integers steps, padding;
  for (auto [taps, stride] : llvm::zip_equal(kernel, window.strides))
    steps.push_back(llvm::divideCeilSigned(taps, stride));
  for (const int64_t side : allAxes(2 * numAxes))
    padding.push_back(steps[side % numAxes] - 1);
  const Term filters = filtersByPhase(site[1], window.strides, steps);
  const Term phases = channelsLast(op("Conv", {site[0], filters}, Attribute::ofInts("pads", padding)));

  const ArrayRef<int64_t> added = site.node.intsAttribute("output_padding");
  Term pixel = spreadOver(positions(site.rewriter, site[0].length(0)), 0, numAxes + 1), phase = pixel.number(0);
  for (const int64_t axis : allAxes(numAxes)) {
    const int64_t stride = window.strides[axis];
    const int64_t reach = kernel[axis] - window.pads[numAxes + axis] + (axis < std::ssize(added) ? added[axis] : 0);
    require(reach <= steps[axis] * stride, "its output is longer than its filters reach");
    const Term all =
        positions(site.rewriter, (site[0].length(axis + 2) - 1) * stride + (reach - window.pads[axis]));
    const Term places = spreadOver(all + static_cast<double>(window.pads[axis]), axis + 1, numAxes + 1);
    const Term sources = places / static_cast<double>(stride);
    pixel = pixel * phases.length(axis + 1).asScalar(site.rewriter) + sources;
    phase = (phase - sources) * static_cast<double>(stride) + places;
  }
  const Term rows = pixel * static_cast<double>(productOf(window.strides)) + phase;
  return channelsFirst(plusOptional(reshaped(phases, {-1, outputs}).gather(0, rows), site[2]));
}

/// The factors of a Resize that repeats each pixel of an image.
std::optional<Integers> repeatsOfResize(Node *node) {
  const auto resize = node ? ops::Resize::match(*node) : std::nullopt;
  auto says = [&](StringRef name, StringRef text) { return node->stringAttribute(name, "") == text; };
  if (!resize || resize->scales.size() != 4 || node->attribute("axes") ||
      node->stringAttribute("mode", "nearest") != "nearest" || !says("nearest_mode", "floor") ||
      !says("coordinate_transformation_mode", "asymmetric"))
    return std::nullopt;
  constexpr double mostRepeats = 16;
  auto isWhole = [](double scale) { return scale >= 1 && scale <= mostRepeats && std::floor(scale) == scale; };
  const std::vector<double> &scales = resize->scales;
  if (scales[0] != 1 || scales[1] != 1 || !llvm::all_of(scales, isWhole))
    return std::nullopt;
  return Integers{static_cast<int64_t>(scales[2]), static_cast<int64_t>(scales[3])};
}

Term resizeByRows(const Site &site) {
  const Integers repeats = required(repeatsOfResize(&site.node));
  require(site.rewriter.opset() >= opsetOfIntegerBounds);
  const Term image = channelsLast(site[0]);
  const Terms places = llvm::map_to_vector(llvm::seq(2), [&](int axis) {
    const Term all = positions(site.rewriter, image.length(axis + 1) * repeats[axis]);
    return (all / static_cast<double>(repeats[axis])).unsqueeze(0);
  });
  return channelsFirst(pixelsAt(image, places, Outside::Nearest).squeeze({0, 1}));
}

/// Conv(Resize(x)) as a ConvTranspose of x, whose filters are the sums of the taps that meet one pixel.
Term convOfRepeated(const Term &small, ArrayRef<int64_t> repeats, const Term &filters, const Sliding &sliding) {
  Term spread = filters.transpose({1, 0, 2, 3});
  Integers pads;
  for (const int64_t side : allAxes(4))
    pads.push_back(sliding.kernel[side % 2] - 1 - sliding.window.pads[side]);
  require(std::ranges::min(pads) >= 0, "its padding is wider than its filters");
  for (const int64_t axis : {1, 0}) {
    const int64_t taps = sliding.kernel[axis], width = taps + repeats[axis] - 1;
    std::vector<double> sums(taps * width);
    for (const int64_t tap : llvm::seq(taps))
      std::fill_n(&sums[tap * width + taps - 1 - tap], repeats[axis], 1);
    spread = op("MatMul", {spread, spread.numbers({taps, width}, sums)}).transpose({0, 1, 3, 2});
  }
  return op("ConvTranspose", {small, spread},
            {Attribute::ofInts("strides", repeats), Attribute::ofInts("pads", pads)});
}

/// Of a Conv that reads such a Resize, alone or as one part of its channels. With 3 by 3 taps and twice the size,
/// that part takes four ninths of the arithmetic.
Term convBeforeResize(const Site &site) {
  require(site[0].value()->hasOneUse());
  const Sliding sliding(site, Filters(site).kernel);
  require(sliding.numAxes() == 2 && productOf(sliding.window.strides) * productOf(sliding.window.dilations) == 1 &&
          bitWidth(site[0].element()) >= 32);
  Node *joining = producerOf(site[0].value(), "Concat");
  const Terms parts = joining && matchers::axisOf(*joining, 0, site.rewriter) == 1
                          ? Site(*joining, site.rewriter).operands()
                          : Terms{site[0]};
  auto isRepeated = [](const Term &part) { return repeatsOfResize(producerOf(part.value())).has_value(); };
  require(parts.size() <= 2 && llvm::any_of(parts, isRepeated));

  Term sum, bias = site[2];
  int64_t first = 0;
  for (const Term &part : parts) {
    const Term filters = site[1].slice(1, first, first + part.staticLength(1));
    first += part.staticLength(1);
    Node *resize = producerOf(part.value());
    const Term own = isRepeated(part) ? convOfRepeated(site.term(resize->operand(0)),
                                                       required(repeatsOfResize(resize)), filters, sliding)
                                      : site.same({part, filters, std::exchange(bias, Term())})[0];
    sum = plusOptional(own, sum);
  }
  return bias ? sum + bias.withTrailingAxes(3) : sum;
}

} // namespace

Lowerings lessWorkOnImages() {
  return {lowering("conv-before-resize", "Conv of a Resize that repeats pixels -> ConvTranspose of the small image",
                   "Conv", convBeforeResize)};
}

Lowerings imageAlternatives() {
  return {
      lowering("conv-over-image", "Conv along one axis -> along two, for which runtimes have better kernels",
               "Conv", overImage),
      lowering("conv-by-matmul", "Conv -> Gather and MatMul, channels last", "Conv", convByMatMul),
      lowering("conv-transpose-by-shuffle", "ConvTranspose -> Conv, and a shuffle of its channels", "ConvTranspose",
               convTransposeByShuffle),
      lowering("pool-by-rows", "MaxPool -> Gather and ReduceMax, channels last", "MaxPool", poolByRows),
      lowering("resize-by-rows", "Resize that repeats pixels -> Gather, channels last", "Resize", resizeByRows),
  };
}

} // namespace onnxopt::lowerings
