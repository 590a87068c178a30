// What several lowerings build. Each makes ONNX's own operator if the opset has it, and else spells it out.
#pragma once

#include "Lowerings/Families.h"

namespace onnxopt::lowerings {

// Activations.cpp
Term gelu(const Term &x, bool byTanh);
/// One of the activations that recurrent cells and fused layers name, such as "LeakyRelu". It takes its parameters
/// from the front of the two lists, or else has its defaults.
Term activate(const Term &x, StringRef name, ArrayRef<double> &alphas, ArrayRef<double> &betas);

// Reductions.cpp
Term softmaxOfRows(const Term &x);

// Normalizations.cpp
/// Over the axes from `axis` on. `bias` may be left out.
Term layerNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale, const Term &bias);
Term rmsNormalization(const Term &x, int64_t axis, double epsilon, const Term &scale);

// FloatOnly.cpp
/// Declines unless float32 is proved to hold each element.
Term inFloat(const Term &x);
/// With the largest numbers of float32 for the infinities.
Term finite(const Term &x);
/// Whether it is a constant with an infinity or a NaN.
bool holdsInfinity(const Term &x);

// Resampling.cpp
/// The images at positions in pixels, which have the axes batch, row and column. `padding` is that of GridSample.
Term sampleBilinearly(const Term &images, const Term &columns, const Term &rows, StringRef padding);

// Classical.cpp
/// `x` times the rows of a matrix that an attribute lists.
Term timesRows(const Term &x, ArrayRef<double> numbers, int64_t count);
/// Applies a `post_transform` of ai.onnx.ml to rows of scores.
Term transformScores(const Term &scores, StringRef transform);
/// Features as rows of floats.
Term rowsOfFeatures(const Term &x);

/// A convolution or a pool along one axis, as one along two.
Term overImage(const Site &site);

} // namespace onnxopt::lowerings
