// Convolutions and pools, with their windows spelt in other ways.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

/// The window of a Conv, a ConvTranspose or a pool, with nothing left to a default or to auto_pad.
struct Geometry {
  explicit Geometry(const Site &site)
      : rank(site[0].rank() - 2), window(required(ops::Window::of(site.node, rank), "its window is not valid")),
        kernel(site.node.intsAttribute("kernel_shape")), overhang(rank, 0) {
    for (int64_t axis = std::ssize(kernel); axis < rank; ++axis)
      kernel.push_back(site[1].staticLength(axis + 2));
    const ArrayRef<int64_t> wanted = site.node.intsAttribute("output_shape");
    for (const int64_t axis : allAxes(rank)) {
      if (window.same || !wanted.empty())
        settlePads(site, axis);
      else if (site.flag("ceil_mode"))
        settleOverhang(site, axis);
    }
  }

  int64_t extent(int64_t axis) const { return (kernel[axis] - 1) * window.dilations[axis] + 1; }
  bool overhangs() const {
    return llvm::any_of(overhang, [](int64_t amount) { return amount != 0; });
  }

  /// Those of the node, and what ceil_mode adds at the end.
  Integers fullPads() const {
    Integers pads = window.pads;
    for (const int64_t axis : allAxes(rank))
      pads[rank + axis] += overhang[axis];
    return pads;
  }

  /// As a Pad takes them.
  Integers padsOfAllAxes() const {
    Integers pads = fullPads();
    pads.insert(pads.begin() + rank, 2, 0);
    pads.insert(pads.begin(), 2, 0);
    return pads;
  }

  int64_t rank;
  ops::Window window;
  Integers kernel, overhang;

private:
  int64_t totalPadOfTransposed(const Site &site, int64_t axis) const {
    const ArrayRef<int64_t> wanted = site.node.intsAttribute("output_shape"),
                            extra = site.node.intsAttribute("output_padding");
    require((wanted.empty() || std::ssize(wanted) == rank) && (extra.empty() || std::ssize(extra) == rank),
            "its window is not valid");
    const int64_t stride = window.strides[axis], beyond = extent(axis) + (extra.empty() ? 0 : extra[axis]) - stride;
    return wanted.empty() ? beyond : site[0].staticLength(axis + 2) * stride + beyond - wanted[axis];
  }

  void settlePads(const Site &site, int64_t axis) {
    const int64_t stride = window.strides[axis];
    int64_t total = extent(axis) - 1;
    if (site.is("ConvTranspose"))
      total = totalPadOfTransposed(site, axis);
    else if (stride != 1)
      total -= (site[0].staticLength(axis + 2) - 1) % stride;
    require(total >= 0 || site.is("Conv"), "runtimes differ on a window that is narrower than its stride");
    require(window.dilations[axis] == 1 || site[1], "runtimes differ on auto_pad beside dilations");
    total = std::max<int64_t>(total, 0);
    window.pads[axis] = site.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2;
    window.pads[rank + axis] = total - window.pads[axis];
  }

  void settleOverhang(const Site &site, int64_t axis) {
    const int64_t stride = window.strides[axis], after = window.pads[rank + axis];
    const Dim reached = (site.resultType().dim(axis + 2) - 1) * stride + extent(axis);
    const auto beyond = (reached - site[0].type().dim(axis + 2) - window.pads[axis] - after).constant();
    // With less than a window of padding, no window starts in it.
    requireStatic(beyond || after + stride - 1 < extent(axis));
    overhang[axis] = std::max<int64_t>(beyond.value_or(stride - 1), 0);
  }
};

constexpr StringRef impliedAttributes[] = {"auto_pad", "ceil_mode", "output_shape"};

SmallVector<Attribute> attributesOf(const Geometry &geometry, ArrayRef<int64_t> pads) {
  return {Attribute::ofInts("kernel_shape", geometry.kernel), Attribute::ofInts("strides", geometry.window.strides),
          Attribute::ofInts("pads", pads)};
}

Terms spellWindowOut(const Site &site) {
  require(site.cause() != Refusal::Cause::Operator);
  const Geometry geometry(site);
  require(!geometry.overhangs() || !site.flag("count_include_pad"));
  return site.same(site.operands(), attributesOf(geometry, geometry.fullPads()), impliedAttributes);
}

/// What adds nothing to a window.
double neutralOf(const Site &site) {
  if (!site.is("MaxPool"))
    return 0;
  const ElementType type = site[0].element();
  return isReal(type) ? -INFINITY : Interval::of(type).low;
}

Term padBeforeWindow(const Site &site) {
  require(site.cause() == Refusal::Cause::Form && !site.uses(1));
  const Geometry geometry(site);
  require(!site.is("AveragePool") || (site.flag("count_include_pad") && !geometry.overhangs()));
  Terms operands = site.operands();
  operands[0] = site[0].pad(geometry.padsOfAllAxes(), neutralOf(site));
  return site.same(operands, attributesOf(geometry, Integers(2 * geometry.rank, 0)), impliedAttributes)[0];
}

/// How many elements each window of an AveragePool counts along one axis.
Term countsAlong(const Site &site, const Geometry &geometry, int64_t axis, const Term &like) {
  const int64_t before = geometry.window.pads[axis], after = geometry.window.pads[geometry.rank + axis];
  const bool countsPads = site.flag("count_include_pad");
  if (geometry.overhang[axis] == 0 && (countsPads || before + after == 0))
    return like.number(static_cast<double>(geometry.kernel[axis]));
  const int64_t first = countsPads ? 0 : before,
                end = before + site[0].staticLength(axis + 2) + (countsPads ? after : 0);
  Integers dims(geometry.rank - axis, 1);
  dims[0] = like.staticLength(axis + 2);
  require(dims[0] <= maxTableElements);
  std::vector<double> counts;
  for (const int64_t place : allAxes(dims[0]))
    counts.push_back(static_cast<double>(llvm::count_if(allAxes(geometry.kernel[axis]), [&](int64_t tap) {
      const int64_t index = place * geometry.window.strides[axis] + tap * geometry.window.dilations[axis];
      return index >= first && index < end;
    })));
  return like.numbers(dims, counts);
}

// A pool is separable: it can be taken along one axis after the other.
Term poolBySlices(const Site &site) {
  constexpr int64_t maxKernel = 64;
  const Geometry geometry(site);
  const auto power = static_cast<double>(site.integer("p", 2));
  // A sum may overflow a narrow float, although the mean fits.
  Term x = site.is("MaxPool") ? site[0] : site[0].widened();
  if (site.is("LpPool"))
    x = op("Pow", {op("Abs", x), x.number(power)});
  x = x.pad(geometry.padsOfAllAxes(), neutralOf(site));
  for (const int64_t axis : allAxes(geometry.rank)) {
    require(geometry.kernel[axis] <= maxKernel, "its window is too large");
    Term total;
    for (const int64_t tap : allAxes(geometry.kernel[axis])) {
      const int64_t start = tap * geometry.window.dilations[axis], spared = geometry.extent(axis) - 1 - start;
      const Term taken = x.slice(axis + 2, start, spared == 0 ? INT32_MAX : -spared, geometry.window.strides[axis]);
      total = total ? op(site.is("MaxPool") ? "Max" : "Add", {total, taken}) : taken;
    }
    x = site.is("AveragePool") ? total / countsAlong(site, geometry, axis, total) : total;
  }
  return (site.is("LpPool") ? op("Pow", {x, x.number(1 / power)}) : x).cast(site[0].element());
}

Term addBiasApart(const Site &site) {
  require(site[2] && site.cause() != Refusal::Cause::Operator);
  return site.same({site[0], site[1]})[0] + site[2].withTrailingAxes(site[0].rank() - 1);
}

// Spreads the elements by the stride, with zeros between them, and convolves with the mirrored weight.
Term transposedByConv(const Site &site) {
  const Geometry geometry(site);
  const ArrayRef<int64_t> extra = site.node.intsAttribute("output_padding");
  const int64_t rank = geometry.rank + 2, groups = site.integer("group", 1);
  Term x = site[0], weight = site[1];
  require(groups > 0 && weight.staticLength(0) % groups == 0 &&
              (extra.empty() || std::ssize(extra) == geometry.rank),
          "its window is not valid");
  Integers pads(2 * rank, 0);
  for (const int64_t axis : allAxes(geometry.rank)) {
    const int64_t stride = geometry.window.strides[axis];
    Lengths lengths = x.lengths();
    lengths[axis + 2] = lengths[axis + 2] * stride;
    Integers gaps(2 * (rank + 1), 0);
    gaps[rank + 1 + axis + 3] = stride - 1;
    x = stride == 1 ? x : x.unsqueeze(axis + 3).pad(gaps).reshape(lengths);
    weight = weight.reversed(axis + 2);
    pads[axis + 2] = geometry.extent(axis) - 1 - geometry.window.pads[axis];
    pads[rank + axis + 2] = geometry.extent(axis) - stride - geometry.window.pads[geometry.rank + axis] +
                            (extra.empty() ? 0 : extra[axis]);
  }
  const int64_t inputs = weight.staticLength(0) / groups, outputs = weight.staticLength(1);
  Lengths shape = weight.lengths();
  const Length taps = productOf(ArrayRef(shape).drop_front(2));
  shape[0] = groups * outputs;
  shape[1] = inputs;
  weight = weight.reshape({groups, inputs, outputs, taps}).transpose({0, 2, 1, 3}).reshape(shape);
  SmallVector<Attribute> attributes = site.attributes({"dilations", "group"});
  attributes.push_back(Attribute::ofInts("kernel_shape", geometry.kernel));
  return op("Conv", {x.pad(pads), weight, site[2]}, attributes);
}

// Kernels work on four channels at a time, and take other counts on paths that are less well trodden.
Term padChannels(const Site &site) {
  const int64_t missing = -site[1].staticLength(1) & 3;
  require(site.cause() == Refusal::Cause::Form && site.integer("group", 1) == 1 && missing != 0);
  Integers pads(2 * site[0].rank());
  pads[site[0].rank() + 1] = missing;
  const Term result = site.same({site[0].pad(pads), site[1].pad(pads), site[2]})[0];
  require(site.takesNewest());
  return result;
}

} // namespace

Lowerings windowLowerings() {
  return {
      lowering("spell-window-out",
               "Replace auto_pad, ceil_mode, output_shape and defaults by plain pads and strides",
               "Conv ConvTranspose MaxPool AveragePool LpPool", spellWindowOut),
      lowering("pad-before-window", "Move the padding of a Conv or a pool into a Pad",
               "Conv MaxPool AveragePool LpPool", padBeforeWindow),
      lowering("pad-channels", "Give a Conv channels of zeros, up to a multiple of 4", "Conv", padChannels),
      lowering("add-bias-apart", "Move the bias of a convolution into an Add", "Conv ConvTranspose", addBiasApart),
      lowering("pool-by-slices", "A pool -> Slices, with Max or Add", "MaxPool AveragePool LpPool", poolBySlices),
      lowering("conv-transpose-by-conv", "ConvTranspose -> Pad and Conv", "ConvTranspose", transposedByConv),
  };
}

} // namespace onnxopt::lowerings
