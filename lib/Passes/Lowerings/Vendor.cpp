// The fused layers of com.microsoft, as the nodes that they were fused from.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

namespace onnxopt::lowerings {
namespace {

constexpr double vendorEpsilon = 1e-12;

Term lowerGelu(const Site &site) {
  if (site.is("QuickGelu"))
    return site[0] * op("Sigmoid", site[0] * site.number("alpha", 1.702));
  if (site.is("GemmFastGelu"))
    return gelu(plusOptional(op("MatMul", {site[0], site[1]}), site[2]), true);
  return gelu(plusOptional(site[0], site[1]), site.is("FastGelu"));
}

Term lowerBiasAdd(const Site &site) { return site[0] + site[1] + site[2]; }

Term lowerFusedMatMul(const Site &site) {
  auto oriented = [&](size_t index, StringRef side) {
    Term x = site[index];
    if (site.flag(("transBatch" + side).str()))
      x = x.moveAxis(0, -2);
    return site.flag(("trans" + side).str()) && x.rank() > 1 ? x.moveAxis(-1, -2) : x;
  };
  return op("MatMul", {oriented(0, "A"), oriented(1, "B")}) * site.number("alpha", 1);
}

Term lowerFusedGemm(const Site &site) {
  const std::vector<double> alpha = site.list("activation_alpha"), beta = site.list("activation_beta");
  ArrayRef<double> alphas = alpha, betas = beta;
  return activate(op("Gemm", site.operands(), site.attributes({"alpha", "beta", "transA", "transB"})),
                  site.text("activation", ""), alphas, betas);
}

Term lowerFusedConv(const Site &site) {
  const auto window = site.attributes({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"});
  const Term sum = plusOptional(op("Conv", {site[0], site[1], site[2]}, window), site[3]);
  const StringRef name = site.text("activation", "");
  const std::vector<double> parameters = site.list("activation_params");
  if (name.empty())
    return sum;
  if (name == "Clip" && parameters.size() == 2)
    return sum.clip(parameters[0], parameters[1]);
  ArrayRef<double> alphas = parameters, betas = alphas.empty() ? alphas : alphas.drop_front();
  return activate(sum, name, alphas, betas);
}

Terms lowerSkipNormalization(const Site &site) {
  const bool centres = site.is("SkipLayerNormalization");
  const Term sum = plusOptional(site[0] + site[1], site[centres ? 4 : 3]);
  const double epsilon = site.number("epsilon", vendorEpsilon);
  return {centres ? layerNormalization(sum, -1, epsilon, site[2], site[3])
                  : rmsNormalization(sum, -1, epsilon, site[2]),
          {},
          {},
          sum};
}

Terms lowerEmbedNormalization(const Site &site) {
  const Term ids = site[0], mask = site[7];
  Term sum =
      site[2].gather(0, ids) + site[3].gather(0, site[8] ? site[8] : positions(site.rewriter, ids.length(1)));
  if (site[1])
    sum = sum + site[4].gather(0, site[1]);
  const Term lengths = mask ? op("Equal", {mask, mask.number(1)}).cast(mask.element()).reduce("ReduceSum", 1, false)
                            : ids.number(0).expand(ids.length(0));
  return {layerNormalization(sum, -1, site.number("epsilon", vendorEpsilon), site[5], site[6]), lengths, sum};
}

Term lowerDistances(const Site &site) {
  const StringRef metric = site.text("metric", "sqeuclidean");
  require(metric == "sqeuclidean" || metric == "euclidean", "there is no formula for the metric " + quote(metric));
  const Term differences = site[0].unsqueeze(1) - site[1],
             squares = (differences * differences).reduce("ReduceSum", 2, false);
  return metric == "euclidean" ? op("Sqrt", squares) : squares;
}

} // namespace

Lowerings vendorLowerings() {
  return {
      lowering("lower-vendor-gelu", "The Gelus of com.microsoft -> ONNX's own operators",
               "com.microsoft.Gelu com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.QuickGelu "
               "com.microsoft.GemmFastGelu",
               lowerGelu),
      lowering("lower-bias-add", "BiasAdd -> Add", "com.microsoft.BiasAdd", lowerBiasAdd),
      lowering("lower-fused-matmul", "FusedMatMul -> Transpose and MatMul",
               "com.microsoft.FusedMatMul com.microsoft.TransposeMatMul", lowerFusedMatMul),
      lowering("lower-fused-gemm", "FusedGemm -> Gemm and an activation", "com.microsoft.FusedGemm",
               lowerFusedGemm),
      lowering("lower-fused-conv", "FusedConv -> Conv and an activation", "com.microsoft.FusedConv",
               lowerFusedConv),
      lowering("lower-skip-normalization",
               "SkipLayerNormalization and its simplified form -> Add and a normalization",
               "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
               lowerSkipNormalization),
      lowering("lower-embed-normalization", "EmbedLayerNormalization -> Gather and a normalization",
               "com.microsoft.EmbedLayerNormalization", lowerEmbedNormalization),
      lowering("lower-cdist", "CDist -> Sub and ReduceSum", "com.microsoft.CDist", lowerDistances),
  };
}

} // namespace onnxopt::lowerings
