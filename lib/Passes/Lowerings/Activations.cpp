// Activations in terms of simpler ones. Unlike ONNX's definitions, these hold in every opset.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

#include <cmath>
#include <numbers>

namespace onnxopt::lowerings {
namespace {

Term spellGelu(const Term &x, bool byTanh) {
  constexpr double cubicShare = 0.044715;
  const Term curve = byTanh ? op("Tanh", (x + x * x * x * cubicShare) * std::sqrt(2 / std::numbers::pi))
                            : op("Erf", x / std::numbers::sqrt2);
  return x * 0.5 * (curve + 1);
}

Term hardSigmoid(const Term &x, double alpha, double beta) { return (x * alpha + beta).clip(0, 1); }

Term negativePart(const Term &x) { return -op("Relu", -x); }

// Relu(x) + Log(1 + Exp(-|x|)), less the error with which the sum with 1 is rounded.
Term softplus(const Term &x) {
  const Term tail = op("Exp", -op("Abs", x)), sum = tail + 1;
  return op("Relu", x) + (op("Log", sum) - (sum - 1 - tail) / sum);
}

Term spellActivation(const Site &site) {
  const Term x = site[0];
  require(isReal(x.element()));
  if (site.is("Gelu"))
    return spellGelu(x, site.text("approximate", "none") == "tanh");
  if (site.is("HardSigmoid"))
    return hardSigmoid(x, site.number("alpha", 0.2), site.number("beta", 0.5));
  if (site.is("HardSwish"))
    return x * op("HardSigmoid", x, {Attribute::ofFloat("alpha", 1.F / 6), Attribute::ofFloat("beta", 0.5F)});
  if (site.is("Swish"))
    return x * op("Sigmoid", x * site.number("alpha", 1));
  if (site.is("Mish"))
    return x * op("Tanh", op("Softplus", x));
  if (site.is("Softplus"))
    return softplus(x);
  if (site.is("Softsign"))
    return x / (op("Abs", x) + 1);
  if (site.is("LeakyRelu"))
    return op("Relu", x) + negativePart(x) * site.number("alpha", 0.01);
  if (site.is("PRelu"))
    return op("Relu", x) + negativePart(x) * site[1];
  if (site.is("ThresholdedRelu"))
    return where(x > site.number("alpha", 1), x, x.number(0));
  constexpr double seluAlpha = 1.67326319217681884765625, seluGamma = 1.05070102214813232421875;
  const double alpha = site.number("alpha", site.is("Selu") ? seluAlpha : 1);
  require(!site.is("Celu") || alpha > 0, "its formula needs a positive alpha");
  const Term exponent = site.is("Celu") ? negativePart(x) / alpha : negativePart(x);
  return (op("Relu", x) + (op("Exp", exponent) - 1) * alpha) *
         (site.is("Selu") ? site.number("gamma", seluGamma) : 1);
}

// Past the clip, the Exp of some runtimes wraps around.
Term sigmoidByExp(const Site &site) {
  constexpr double maxExponent = 80;
  return 1 / (op("Exp", -site[0].clip(-maxExponent, maxExponent)) + 1);
}

/// Near 0 a formula that ends in a difference has few correct digits, so the start of an odd series stands in.
Term withSeriesNearZero(const Term &x, const Term &formula, std::array<double, 3> coefficients) {
  constexpr double near = 0.05;
  const Term square = x * x;
  return where(square < near * near, x * ((square * coefficients[2] + coefficients[1]) * square + coefficients[0]),
               formula);
}

Term tanhBySigmoid(const Site &site) {
  const Term x = site[0].widened();
  return withSeriesNearZero(x, op("Sigmoid", x * 2) * 2 - 1, {1, -1.0 / 3, 2.0 / 15}).cast(site[0].element());
}

// Formula 7.1.26 of Abramowitz and Stegun, which is off by at most 1.5e-7: about the rounding of float32.
Term erfByPolynomial(const Site &site) {
  const ElementType type = site[0].element();
  require(isReal(type) && type != ElementType::Double, "its formula is only as exact as float32");
  const Term x = site[0].widened(), t = 1 / (op("Abs", x) * 0.3275911 + 1);
  Term polynomial = t * 1.061405429;
  for (const double coefficient : {-1.453152027, 1.421413741, -0.284496736, 0.254829592})
    polynomial = (polynomial + coefficient) * t;
  // This has the sign of x, and is 0 only where Erf is.
  constexpr double steep = 1e30;
  constexpr double slope = 2 * std::numbers::inv_sqrtpi;
  const Term formula = (1 - polynomial * op("Exp", -(x * x))) * (x * steep).clip(-1, 1);
  return withSeriesNearZero(x, formula, {slope, -slope / 3, slope / 10}).cast(type);
}

} // namespace

Term gelu(const Term &x, bool byTanh) {
  if (!opsetDefines(x.rewriter().opset(), "Gelu"))
    return spellGelu(x, byTanh);
  return byTanh ? op("Gelu", x, Attribute::ofString("approximate", "tanh")) : op("Gelu", x);
}

Term activate(const Term &x, StringRef name, ArrayRef<double> &alphas, ArrayRef<double> &betas) {
  auto next = [](ArrayRef<double> &list, std::optional<double> fallback) {
    return list.empty() ? required(fallback, "an activation lacks its parameter") : consumeFront(list);
  };
  auto withAlpha = [&](StringRef opType, double fallback) {
    return op(opType, x, Attribute::ofFloat("alpha", static_cast<float>(next(alphas, fallback))));
  };
  for (StringRef plain : {"Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"})
    if (name.equals_insensitive(plain))
      return op(plain, x);
  if (name.equals_insensitive("LeakyRelu"))
    return withAlpha("LeakyRelu", 0.01);
  if (name.equals_insensitive("Elu"))
    return withAlpha("Elu", 1);
  if (name.equals_insensitive("HardSigmoid"))
    return hardSigmoid(x, next(alphas, 0.2), next(betas, 0.5));
  if (name.equals_insensitive("Affine"))
    return x * next(alphas, {}) + next(betas, {});
  if (name.equals_insensitive("ScaledTanh"))
    return op("Tanh", x * next(betas, {})) * next(alphas, {});
  decline("there is no formula for the activation " + quote(name));
}

Lowerings activationLowerings() {
  return {
      lowering(
          "lower-activation", "Gelu, Swish, Mish, Elu, PRelu and their kin -> Relu, Sigmoid, Exp and the like",
          "Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Softplus Softsign Swish ThresholdedRelu",
          spellActivation)
          .markAsFormula(),
      lowering("sigmoid-by-exp", "Sigmoid -> Exp", "Sigmoid", sigmoidByExp),
      lowering("tanh-by-sigmoid", "Tanh -> Sigmoid", "Tanh", tanhBySigmoid),
      lowering("erf-by-polynomial", "Erf -> a polynomial and Exp, as exact as float32", "Erf", erfByPolynomial),
  };
}

} // namespace onnxopt::lowerings
