// Other forms of convolutions, pools and resizes, which `tune` times. Those with the channels last seldom gain by
// themselves, but save their neighbours the change of layout.
#include "Lowerings/Formulas.h"
#include "Lowerings/Pixels.h"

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
  const ops::ConstantLayer layer = required(ops::ConstantLayer::match(site.node));
  require(layer.groups == 1);
  const Sliding sliding(site, layer.weightTensor.dims().drop_front(2));
  const int64_t numTerms = layer.inputChannels() * llvm::product_of(sliding.kernel);
  const bool isPadded = llvm::sum_of(sliding.window.pads) != 0;
  Term windows = channelsLast(site[0]);
  if (numTerms != layer.inputChannels() || isPadded || llvm::product_of(sliding.window.strides) != 1) {
    Integers target(sliding.numAxes() + 1, 0);
    target.push_back(numTerms);
    windows = reshaped(pixelsAt(site[0], placesOf(sliding), isPadded ? Outside::Zeros : Outside::Nearest, /*tapsLast=*/true), target);
  }
  const Term weights = reshaped(site[1].moveAxis(1, -1).moveAxis(0, -1), {numTerms, layer.outputChannels()});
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
  return channelsFirst(pixelsAt(site[0], placesOf(sliding), Outside::Nearest).reduce("ReduceMax", allAxes(sliding.numAxes()), false));
}

Term resizeByRows(const Site &site) {
  const ops::Resize view = required(ops::Resize::match(site.node));
  const std::vector<double> &scales = view.scales;
  require(site[0].rank() == 4 && scales.size() == 4 && scales[0] == 1 && scales[1] == 1 && !site.node.attribute("axes") &&
          site.text("mode", "nearest") == "nearest" && site.text("nearest_mode", "") == "floor" &&
          site.text("coordinate_transformation_mode", "") == "asymmetric");
  const Terms places = llvm::map_to_vector(llvm::seq(2, 4), [&](int axis) {
    const auto factor = static_cast<int64_t>(scales[axis]);
    require(factor >= 1 && static_cast<double>(factor) == scales[axis], "it does not enlarge by a whole factor");
    return (positions(site.rewriter, site[0].length(axis) * factor) / scales[axis]).unsqueeze(0);
  });
  return channelsFirst(pixelsAt(site[0], places, Outside::Nearest).squeeze({0, 1}));
}

/// From [inputs, outputs, taps...] to [outputs * phases..., inputs, steps...]: output `t * stride + phase` gets the
/// taps `step * stride + phase` of the inputs `t - step`.
Term filtersByPhase(const Term &weights, ArrayRef<int64_t> strides, ArrayRef<int64_t> steps) {
  const Integers dims = weights.staticShape();
  const int64_t rank = std::ssize(dims);
  Integers padding(2 * rank), split = {dims[0], dims[1]}, phases = {1}, others = {0}, target = {-1, dims[0]};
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
  phases.append(others);
  return reshaped(filters.transpose(phases), target);
}

/// Each phase of the stride is a Conv of its own, and their results are interleaved.
Term convTransposeByShuffle(const Site &site) {
  const ops::ConstantLayer layer = required(ops::ConstantLayer::match(site.node));
  const Sliding sliding(site, layer.weightTensor.dims().drop_front(2));
  const ops::Window &window = sliding.window;
  require(layer.groups == 1 && llvm::product_of(window.dilations) == 1 && !site.node.attribute("output_shape"));
  const int64_t numAxes = sliding.numAxes();
  const Integers steps = llvm::map_to_vector(allAxes(numAxes), [&](int64_t axis) {
    return llvm::divideCeilSigned(sliding.kernel[axis], window.strides[axis]);
  });
  const Integers padding = llvm::map_to_vector(allAxes(2 * numAxes), [&](int64_t side) { return steps[side % numAxes] - 1; });
  const Term phases = op("Conv", {site[0], filtersByPhase(site[1], window.strides, steps)}, Attribute::ofInts("pads", padding));

  Lengths apart = {phases.length(0), layer.outputChannels()}, joined = apart;
  Integers perm = {0, 1};
  apart.append(window.strides.begin(), window.strides.end());
  for (const int64_t axis : allAxes(numAxes)) {
    apart.push_back(phases.length(axis + 2));
    joined.push_back(phases.length(axis + 2) * window.strides[axis]);
    perm.append({2 + numAxes + axis, 2 + axis});
  }
  Term image = phases.reshape(apart).transpose(perm).reshape(joined);
  const ArrayRef<int64_t> added = site.node.intsAttribute("output_padding");
  for (const int64_t axis : allAxes(numAxes)) {
    const int64_t excess = steps[axis] * window.strides[axis] - sliding.kernel[axis] + window.pads[numAxes + axis] -
                           (axis < std::ssize(added) ? added[axis] : 0);
    require(excess >= 0, "its output is longer than its filters reach");
    image = image.slice(axis + 2, window.pads[axis], excess == 0 ? INT32_MAX : -excess);
  }
  return site[2] ? image + site[2].withTrailingAxes(numAxes + 1) : image;
}

} // namespace

Lowerings imageAlternatives() {
  return {
      lowering("conv-over-image", "Conv along one axis -> along two, for which runtimes have better kernels", "Conv", overImage),
      lowering("conv-by-matmul", "Conv -> Gather and MatMul, channels last", "Conv", convByMatMul),
      lowering("conv-transpose-by-shuffle", "ConvTranspose -> Conv, and a shuffle of its channels", "ConvTranspose", convTransposeByShuffle),
      lowering("pool-by-rows", "MaxPool -> Gather and ReduceMax, channels last", "MaxPool", poolByRows),
      lowering("resize-by-rows", "Resize that repeats pixels -> Gather, channels last", "Resize", resizeByRows),
  };
}

} // namespace onnxopt::lowerings
