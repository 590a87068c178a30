// Normalizations, in terms of reductions.
#include "Lowerings/Formulas.h"

namespace onnxopt::lowerings {
namespace {

/// An axis that is counted from the end needs no rank.
Integers axesFrom(const Term &x, int64_t first) {
  return llvm::to_vector(first < 0 ? llvm::seq<int64_t>(first, 0) : llvm::seq(x.axis(first), x.rank()));
}

Term meanSquare(const Term &x, ArrayRef<int64_t> axes) { return (x * x).reduce("ReduceMean", axes); }

/// In float32, if `x` is narrower.
struct Moments {
  Moments(const Term &x, ArrayRef<int64_t> axes) {
    const Term wide = x.widened();
    mean = wide.reduce("ReduceMean", axes);
    // A mean that is far above the spread is off by a good part of it. The mean of what is left makes up for that.
    const Term rest = wide - mean;
    centred = rest - rest.reduce("ReduceMean", axes);
    variance = meanSquare(centred, axes);
  }

  Term mean, centred, variance;
};

Term standardized(const Term &x, ArrayRef<int64_t> axes, double epsilon) {
  const Moments moments(x, axes);
  return (moments.centred / op("Sqrt", moments.variance + epsilon)).cast(x.element());
}

/// The result, the mean and the inverse of the deviation.
Terms spellLayerNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale, const Term &bias) {
  const Moments moments(x, axesFrom(x, axis));
  const Term deviation = op("Sqrt", moments.variance + epsilon);
  return {plusOptional((moments.centred / deviation).cast(x.element()) * scale, bias), moments.mean,
          op("Reciprocal", deviation)};
}

Term spellRms(const Term &x, int64_t axis, double epsilon, const Term &scale) {
  const Term wide = x.widened();
  return (wide / op("Sqrt", meanSquare(wide, axesFrom(x, axis)) + epsilon)).cast(scale.element()) * scale;
}

constexpr double usualEpsilon = 1e-5;

Term lowerRmsNormalization(const Site &site) {
  const auto build = site.is("RMSNormalization") ? spellRms : rmsNormalization;
  return build(site[0], site.integer("axis", -1), site.number("epsilon", usualEpsilon), site[1]);
}

Terms lowerLayerNormalization(const Site &site) {
  const Terms results = spellLayerNormalization(site[0], site.integer("axis", -1),
                                                site.number("epsilon", usualEpsilon), site[1], site[2]);
  const auto stashed = static_cast<ElementType>(site.integer("stash_type", 1));
  return {results[0], results[1].cast(stashed), results[2].cast(stashed)};
}

Term lowerMeanVarianceNormalization(const Site &site) {
  const Integers axes = site.node.attribute("axes") ? Integers(site.node.intsAttribute("axes")) : Integers{0, 2, 3};
  require(!axes.empty(), "it has no axes");
  const Moments moments(site[0], axes);
  return (moments.centred / (op("Sqrt", moments.variance) + site.number("epsilon", 1e-9))).cast(site[0].element());
}

/// In the type of `x`, and along its channels.
Term perChannel(const Term &x, const Term &vector) {
  return vector.cast(x.element()).withTrailingAxes(x.rank() - 1);
}

Term lowerBatchNormalization(const Site &site) {
  require(!site.flag("training_mode") && site.node.results().size() == 1 && site.integer("spatial", 1) == 1,
          "it is in training mode");
  const Term variance = site[4].widened();
  const Term factor =
      site[1].cast(variance.element()) / op("Sqrt", variance + site.number("epsilon", usualEpsilon));
  const Term x = site[0].widened();
  return ((x - perChannel(x, site[3])) * perChannel(x, factor) + perChannel(x, site[2])).cast(site[0].element());
}

Term lowerInstanceNormalization(const Site &site) {
  return standardized(site[0], axesFrom(site[0], 2), site.number("epsilon", usualEpsilon)) *
             perChannel(site[0], site[1]) +
         perChannel(site[0], site[2]);
}

Term groupsByInstances(const Site &site) {
  const Term x = site[0];
  const int64_t groups = site.integer("num_groups", 0);
  require(groups > 0 && x.staticLength(1) % groups == 0);
  const Term grouped =
      x.reshape({x.length(0), groups, x.staticLength(1) / groups, productOf(ArrayRef(x.lengths()).drop_front(2))});
  const Term ones = x.numbers(groups, std::vector<double>(groups, 1)),
             zeros = x.numbers(groups, std::vector<double>(groups, 0));
  const Term normal = op("InstanceNormalization", {grouped, ones, zeros}, site.attributes({"epsilon"}));
  return normal.reshape(x.lengths()) * perChannel(site[0], site[1]) + perChannel(site[0], site[2]);
}

// Before opset 21 the scale and the bias have one element for each group, rather than for each channel.
Term lowerGroupNormalization(const Site &site) {
  const Term x = site[0], groups = op("Reshape", {x, site.indices(3, {0, site.integer("num_groups", 1), -1})});
  auto scaled = [&](const Term &normal) {
    return normal * perChannel(normal, site[1]) + perChannel(normal, site[2]);
  };
  const Term normal = standardized(groups, 2, site.number("epsilon", usualEpsilon));
  const bool isPerGroup = site.rewriter.opset() < ops::rowOf(site.node)->opsetOf(ops::Change::Meaning);
  return isPerGroup ? op("Reshape", {scaled(normal), op("Shape", x)})
                    : scaled(op("Reshape", {normal, op("Shape", x)}));
}

Term lowerLpNormalization(const Site &site) {
  const Term x = site[0],
             norm = x.reduce(site.integer("p", 2) == 1 ? "ReduceL1" : "ReduceL2", site.integer("axis", -1));
  return x / (norm + (~(norm > 0)).cast(x.element()));
}

Term lowerResponseNormalization(const Site &site) {
  constexpr int64_t maxSize = 64;
  const Term x = site[0];
  const int64_t size = site.integer("size", 0), channels = x.staticLength(1);
  require(size > 0 && size <= maxSize, "its window is too large");
  Integers pads(2 * x.rank(), 0);
  pads[1] = (size - 1) / 2;
  pads[x.rank() + 1] = size / 2;
  const Term squares = (x * x).pad(pads);
  Term total;
  for (const int64_t start : allAxes(size))
    total = plusOptional(squares.slice(1, start, start + channels), total);
  const Term base = total * (site.number("alpha", 1e-4) / static_cast<double>(size)) + site.number("bias", 1);
  return x / op("Pow", {base, x.number(site.number("beta", 0.75))});
}

} // namespace

Term layerNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale, const Term &bias) {
  if (!opsetDefines(x.rewriter().opset(), "LayerNormalization"))
    return spellLayerNormalization(x, axis, epsilon, scale, bias)[0];
  return op("LayerNormalization", {x, scale, bias},
            {Attribute::ofInt("axis", axis), Attribute::ofFloat("epsilon", static_cast<float>(epsilon))});
}

Term rmsNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale) {
  if (!opsetDefines(x.rewriter().opset(), "RMSNormalization"))
    return spellRms(x, axis, epsilon, scale);
  return op("RMSNormalization", {x, scale},
            {Attribute::ofInt("axis", axis), Attribute::ofFloat("epsilon", static_cast<float>(epsilon))});
}

Lowerings normalizationLowerings() {
  return {
      lowering("lower-rms-normalization", "RMSNormalization and its forerunner -> ReduceMean",
               "RMSNormalization SimplifiedLayerNormalization", lowerRmsNormalization)
          .markAsFormula(),
      lowering("lower-layer-normalization", "LayerNormalization, also before opset 17 -> ReduceMean",
               "LayerNormalization", lowerLayerNormalization)
          .markAsFormula(),
      lowering("lower-batch-normalization", "BatchNormalization -> Sub, Mul and Add", "BatchNormalization",
               lowerBatchNormalization),
      lowering("lower-instance-normalization", "InstanceNormalization -> ReduceMean", "InstanceNormalization",
               lowerInstanceNormalization),
      lowering("groups-by-instances", "GroupNormalization -> InstanceNormalization", "GroupNormalization",
               groupsByInstances),
      lowering("lower-group-normalization", "GroupNormalization -> ReduceMean", "GroupNormalization",
               lowerGroupNormalization)
          .markAsFormula(),
      lowering("lower-mean-variance-normalization", "MeanVarianceNormalization -> ReduceMean",
               "MeanVarianceNormalization", lowerMeanVarianceNormalization)
          .markAsFormula(),
      lowering("lower-lp-normalization", "LpNormalization -> a reduction and Div", "LpNormalization",
               lowerLpNormalization),
      lowering("lower-lrn", "LRN -> Slices and Pow", "LRN", lowerResponseNormalization),
  };
}

} // namespace onnxopt::lowerings
