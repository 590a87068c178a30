#include "Lowerings/Pixels.h"

namespace onnxopt::lowerings {

Sliding::Sliding(const Site &site, ArrayRef<int64_t> kernel)
    : kernel(kernel), window(required(ops::Window::of(site.node, std::ssize(kernel)))) {
  require(numAxes() <= 2 && site[0].rank() == numAxes() + 2);
  require(site.rewriter.opset() >= opsetOfIntegerBounds, "it needs opset 12");
  require(!window.same && !site.flag("ceil_mode"), "its padding depends on the lengths");
  image = channelsLast(site[0]);
}

Length Sliding::outputLength(int64_t axis) const {
  const int64_t reach = (kernel[axis] - 1) * window.dilations[axis] + 1;
  const int64_t padding = window.pads[axis] + window.pads[axis + numAxes()];
  // A division that truncates, as in ONNX Runtime, leaves a window for an image that is a little too small.
  const Length travel = image.length(axis + 1) + (padding - reach);
  require(travel.dim.upperBound() >= 0, "its window is larger than its input");
  return travel / window.strides[axis] + 1;
}

Filters::Filters(const Site &site) {
  const Integers dims = site[1].staticShape();
  require(dims.size() > 2 && productOf(dims) > 0 && site.integer("group", 1) == 1);
  std::tie(inputs, outputs) = site.is("Conv") ? std::pair(dims[1], dims[0]) : std::pair(dims[0], dims[1]);
  kernel.assign(dims.begin() + 2, dims.end());
}

Length operator/(const Length &length, int64_t divisor) {
  return divisor == 1 ? length : combine("Div", length, divisor, floorDiv(length.dim, divisor));
}

Term channelsLast(const Term &image) { return image.moveAxis(1, -1); }

Term channelsFirst(const Term &image) { return image.moveAxis(-1, 1); }

Term tapsFirst(const Term &filters) {
  Integers perm = llvm::to_vector(llvm::seq<int64_t>(2, filters.rank()));
  perm.append({1, 0});
  return filters.transpose(perm);
}

Term reshaped(const Term &x, ArrayRef<int64_t> target) {
  return op("Reshape", {x, {x.rewriter(), x.rewriter().int64s(target)}});
}

Term spreadOver(const Term &x, ArrayRef<int64_t> axes, int64_t rank) {
  return x.unsqueeze(filterToVector(allAxes(rank), [&](int64_t axis) { return !llvm::is_contained(axes, axis); }));
}

Term pixelsAt(const Term &image, ArrayRef<Term> places, Outside outside, bool tapsLast) {
  Rewriter &rewriter = image.rewriter();
  const int64_t numAxes = std::ssize(places), rank = 2 * numAxes + 1;
  const Term end = productOf(ArrayRef(image.lengths()).drop_back()).asScalar(rewriter);
  require(image.staticLength(-1) > 0, "it has no channels");
  const Term rows = reshaped(image, {-1, image.staticLength(-1)});

  Term indices = spreadOver(positions(rewriter, image.length(0)), tapsLast ? 0 : numAxes, rank);
  for (auto [axis, wanted] : llvm::enumerate(places)) {
    const auto tap = static_cast<int64_t>(axis), window = tap + 1;
    const Term length = image.length(tap + 1).asScalar(rewriter);
    const Term own = outside == Outside::Nearest ? op("Min", {op("Max", {wanted, wanted.number(0)}), length - 1})
                                                 : where((wanted > -1) & (wanted < length), wanted, end);
    indices = indices * length + (tapsLast ? spreadOver(own.transpose({1, 0}), {window, numAxes + 1 + tap}, rank)
                                           : spreadOver(own, {tap, numAxes + window}, rank));
  }
  if (outside == Outside::Nearest)
    return rows.gather(0, indices);
  // Each place outside has led past the last row, to this one.
  const Term zeros = rows.numbers({1, 1}, 0).expand({1, image.length(-1)});
  return concat({rows, zeros}, 0).gather(0, op("Min", {indices, end}));
}

} // namespace onnxopt::lowerings
