// The experimental operators of early opsets, which ONNX has since withdrawn.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

Term upgradeActivation(const Site &site) {
  const Term x = site[0];
  const double alpha = site.number("alpha", 1);
  if (site.is("Scale"))
    return x * site.number("scale", 1);
  if (site.is("Affine"))
    return x * alpha + site.number("beta", 0);
  return op(site.is("ScaledTanh") ? "Tanh" : "Softplus", x * site.number("beta", 1)) * alpha;
}

Term upgradeImageScaler(const Site &site) {
  const Term scaled = site[0] * site.number("scale", 1);
  const std::vector<double> bias = site.list("bias");
  return bias.empty() ? scaled : scaled + scaled.numbers({std::ssize(bias), 1, 1}, bias);
}

// The border is left, top, right and bottom. With `scale`, the result has that height and width.
Term upgradeCrop(const Site &site) {
  const ArrayRef<int64_t> border = site.node.intsAttribute("border"), size = site.node.intsAttribute("scale");
  require(border.size() == 4 && (size.empty() || size.size() == 2),
          "its border needs four numbers, and its scale two");
  auto rangeOf = [&](int64_t axis, int64_t before, int64_t after) -> ops::Slice::Range {
    if (!size.empty())
      return {axis, before, (Dim(before) + size[axis - 2]).upperBound(), 1};
    return {axis, before, after > 0 ? -after : INT32_MAX, 1};
  };
  return site.term(ops::Slice::build(site.rewriter, site.node.operand(0),
                                     {rangeOf(2, border[1], border[3]), rangeOf(3, border[0], border[2])}));
}

Term upgradeDynamicSlice(const Site &site) {
  constexpr int64_t opsetOfOperands = 10;
  if (site.rewriter.opset() >= opsetOfOperands)
    return op("Slice", site.operands());
  SmallVector<Attribute> bounds = {Attribute::ofInts("starts", site[1].integers("its bounds")),
                                   Attribute::ofInts("ends", site[2].integers("its bounds"))};
  if (site[3])
    bounds.push_back(Attribute::ofInts("axes", site[3].integers("its axes")));
  return op("Slice", site[0], bounds);
}

} // namespace

Lowerings retiredLowerings() {
  return {
      lowering("upgrade-activation", "Affine, Scale, ScaledTanh and ParametricSoftplus -> Mul and the like",
               "Affine Scale ScaledTanh ParametricSoftplus", upgradeActivation),
      lowering("upgrade-image-scaler", "ImageScaler -> Mul and Add", "ImageScaler", upgradeImageScaler),
      lowering("upgrade-crop", "Crop -> Slice", "Crop", upgradeCrop),
      lowering("upgrade-dynamic-slice", "DynamicSlice -> Slice", "DynamicSlice", upgradeDynamicSlice),
  };
}

} // namespace onnxopt::lowerings
