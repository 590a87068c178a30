// A Conv, Gemm or MatMul with a constant weight, and that weight in int8.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

struct Layer : ops::ConstantLayer {
  /// Nothing unless the weight, and the bias if there is one, are float constants in the usual form.
  static std::optional<Layer> of(Node &node);

  std::vector<double> biasTerms; ///< Empty, or one for each channel.
};

struct WeightFormat {
  bool isPerChannel;
  /// x86 processors without VNNI add each two products in 16 bits, which saturate unless weights stay within 64 of
  /// 0. Depthwise convolutions have kernels that do not. Otherwise the integers run from -127 to 127.
  bool avoidsSaturation;
};

struct QuantizedLayer {
  /// With an `inputScale` other than 0 the bias is quantized too. With the mean of each input channel, the bias
  /// makes up for what rounding the weight does to the mean of the result. Nothing if a number is not finite.
  static std::optional<QuantizedLayer> of(const Layer &layer, WeightFormat format, double inputScale,
                                          ArrayRef<double> inputMeans);

  Tensor weight, scale, zeroPoint;
  Tensor bias, biasScale; ///< The bias is null if there is none.
};

} // namespace onnxopt
