// RoiAlign and DeformConv, which both read an image at computed positions.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

namespace onnxopt::lowerings {
namespace {

/// Where RoiAlign takes its samples along one axis of the image. Both have the axes region and sample.
struct Samples {
  Samples(const Site &site, int64_t axis, int64_t count) {
    constexpr int64_t opsetOfHalfPixel = 16;
    const bool isCentred = site.rewriter.opset() >= opsetOfHalfPixel &&
                           site.text("coordinate_transformation_mode", "half_pixel") == "half_pixel";
    // Before opset 11, ONNX's inference gives a Slice of a dynamic axis the length of the whole.
    const Term regions = site[1].type().dim(1).is(4) ? site[1] : site[1].reshape({site[1].length(0), 4});
    const Term corners = regions.widened() * site.number("spatial_scale", 1) - (isCentred ? 0.5 : 0);
    // A region is x1, y1, x2, y2.
    const Term start = corners.slice(1, 3 - axis, 4 - axis), extent = corners.slice(1, 5 - axis, 6 - axis) - start;
    const auto shares = llvm::map_to_vector(allAxes(count), [&](int64_t index) {
      return (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    });
    const Term exact =
        start + (isCentred ? extent : op("Max", {extent, extent.number(1)})) * start.numbers(count, shares);
    const Term length = site[0].length(axis).asScalar(site.rewriter).cast(exact.element());
    isInside = (~(exact < -1) & ~(exact > length)).cast(exact.element());
    pixels = op("Min", {op("Relu", exact), length - 1});
  }

  Term pixels, isInside;
};

// The images are stacked into one, so that each region can read its own.
Term alignRegions(const Site &site) {
  const int64_t ratio = site.integer("sampling_ratio", 0), height = site.integer("output_height", 1),
                width = site.integer("output_width", 1);
  require(site.text("mode", "avg") == "avg", "runtimes differ on the mode max");
  require(ratio > 0, "with a sampling_ratio of 0, the number of its samples depends on the regions");
  require(height > 0 && width > 0 && std::max({ratio, height, width}) <= 1 << 12,
          "it takes too many samples, or none");
  const Term x = site[0].widened();
  require(x.rank() == 4 && site[1].rank() == 2);
  const Length regions = site[1].length(0), channels = x.length(1);
  const Samples down(site, 2, height * ratio), across(site, 3, width * ratio);
  Term rows = down.pixels;
  if (!x.length(0).dim.is(1))
    rows = rows + site[2].cast(x.element()).unsqueeze(1) * x.length(2).asScalar(site.rewriter).cast(x.element());
  const Term stacked = x.transpose({1, 0, 2, 3}).reshape({1, channels, x.length(0) * x.length(2), x.length(3)});
  auto onGrid = [&](const Term &each) {
    return each.expand({regions, height * ratio, width * ratio})
        .reshape({1, regions * (height * ratio), width * ratio});
  };
  const Term samples =
      sampleBilinearly(stacked, onGrid(across.pixels.unsqueeze(1)), onGrid(rows.unsqueeze(2)), "border") *
      onGrid(down.isInside.unsqueeze(2) * across.isInside.unsqueeze(1));
  return samples.reshape({channels * regions * height, ratio, width, ratio})
      .reduce("ReduceMean", {1, 3}, false)
      .reshape({channels, regions, height, width})
      .transpose({1, 0, 2, 3})
      .cast(site[0].element());
}

// Each tap of the kernel is sampled into channels of its own, which a Conv of 1 by 1 then mixes.
Term deformBySampling(const Site &site) {
  const Term x = site[0].widened(), weight = site[1], offsets = site[2].widened();
  require(x.rank() == 4 && offsets.rank() == 4, "there is a formula only for images");
  const ops::Window window = required(ops::Window::of(site.node, 2), "its window is not valid");
  const Integers kernel = weight.staticShape();
  const int64_t groups = site.integer("offset_group", 1), channels = x.staticLength(1);
  require(kernel.size() == 4 && groups > 0 && channels % groups == 0, "its channels cannot be cut into groups");
  const int64_t taps = kernel[2] * kernel[3];
  const Length batch = x.length(0) * groups, height = offsets.length(2), width = offsets.length(3);
  const Term pairs = offsets.reshape({batch, taps, 2, height * width});
  auto pixelsAlong = [&](int64_t axis) {
    const auto ofTaps = llvm::map_to_vector(allAxes(taps), [&](int64_t tap) {
      return static_cast<double>((axis == 0 ? tap / kernel[3] : tap % kernel[3]) * window.dilations[axis] -
                                 window.pads[axis]);
    });
    const Term steps = positions(site.rewriter, axis == 0 ? height : width).cast(x.element()).unsqueeze(1 - axis);
    const Term starts = (steps * static_cast<double>(window.strides[axis])).expand({height, width}).flat();
    return pairs.pick(2, axis) + (starts + x.numbers({taps, 1}, ofTaps));
  };
  Term samples = sampleBilinearly(x.reshape({batch, channels / groups, x.length(2), x.length(3)}), pixelsAlong(1),
                                  pixelsAlong(0), "zeros");
  if (site[4])
    samples = samples * site[4].widened().reshape({batch, 1, taps, height * width});
  return op("Conv",
            {samples.cast(weight.element()).reshape({x.length(0), channels * taps, height, width}),
             weight.reshape({kernel[0], kernel[1] * taps, 1, 1}), site[3]},
            site.attributes({"group"}));
}

} // namespace

Lowerings regionLowerings() {
  return {
      lowering("align-by-sampling", "RoiAlign with a fixed sampling_ratio -> GridSample or Gathers, and a mean",
               "RoiAlign", alignRegions),
      lowering("deform-by-sampling", "DeformConv -> GridSample or Gathers, and Conv", "DeformConv",
               deformBySampling),
  };
}

} // namespace onnxopt::lowerings
