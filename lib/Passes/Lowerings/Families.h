// The built-in lowerings, one function for each file.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::lowerings {

using namespace builders;

using Lowerings = std::vector<Pattern>;

Lowerings constantLowerings();
Lowerings defaultLowerings();
Lowerings floatOnlyLowerings();
Lowerings lookupLowerings();
Lowerings typeLowerings();
Lowerings rankLowerings();
Lowerings guardedSoftmaxLowerings();
Lowerings elementwiseLowerings();
Lowerings activationLowerings();
Lowerings reductionLowerings();
Lowerings layoutLowerings();
Lowerings indexingLowerings();
Lowerings selectionLowerings();
Lowerings einsumLowerings();
Lowerings resamplingLowerings();
Lowerings regionLowerings();
Lowerings suppressionLowerings();
Lowerings windowLowerings();
Lowerings productLowerings();
Lowerings fourierLowerings();
Lowerings normalizationLowerings();
Lowerings attentionLowerings();
Lowerings vendorLowerings();
Lowerings retiredLowerings();
Lowerings quantizedLowerings();
Lowerings recurrentLowerings();
Lowerings controlFlowLowerings();
Lowerings classicalLowerings();
Lowerings supportVectorLowerings();
Lowerings treeLowerings();

Lowerings barrierLowerings();
/// The last resort: the function by which ONNX defines an operator.
Lowerings definitionLowerings();
/// These narrow int64 and double without a proof that the values fit.
Lowerings trustingLowerings();

/// For `tune`.
Lowerings winogradAlternatives();
Lowerings imageAlternatives();
Lowerings lessWorkOnImages();

} // namespace onnxopt::lowerings
