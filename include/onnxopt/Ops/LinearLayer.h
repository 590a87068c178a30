// One view of the operators that multiply data by a weight and add a bias.
#pragma once

#include "onnxopt/Ops/Views.h"

namespace onnxopt::ops {

/// Tells the channel to which an element of a weight belongs, from its position in the flattened weight.
struct ChannelMap {
  int64_t operator()(int64_t element) const { return element / groupSize * perGroup + element / stride % perGroup; }

  int64_t stride;   ///< Between the elements of neighbouring channels.
  int64_t perGroup; ///< How many channels a group has.
  /// The elements of one group, if the axis of the channels starts anew in each.
  int64_t groupSize = INT64_MAX;
};

/// Conv, ConvTranspose, Gemm or MatMul, as  result = productFactor * data x weight + biasFactor * bias.
struct LinearLayer : View {
  static std::optional<LinearLayer> match(Node &node);

  Value *weight() const { return node->operand(1); }
  /// Null if there is none.
  Value *bias() const { return node->operand(2); }
  /// The axis of the result along which its channels lie: 1, or -1 for a matrix product.
  int64_t channelAxis() const { return isConvolution ? 1 : -1; }

  bool isConvolution;
  /// Whether the node has an operand for a bias, which MatMul does not.
  bool takesBias;
  /// Whether the channels of the data lie on its last axis but one, as with Gemm's transA.
  bool transposesData;
  /// The axis of the weight along which the result's channels lie: 0 or 1. Those of the data lie on the other.
  int64_t weightOutputAxis;
  int64_t groups;
  double productFactor, biasFactor;
};

/// A linear layer whose weight is a constant of floats, and not empty: a matrix, or the filters of a convolution.
struct ConstantLayer : LinearLayer {
  static std::optional<ConstantLayer> match(Node &node);

  int64_t outputChannels() const { return channelsAlong(weightOutputAxis); }
  int64_t inputChannels() const { return channelsAlong(1 - weightOutputAxis); }
  ChannelMap outputChannelMap() const { return mapAlong(weightOutputAxis); }
  ChannelMap inputChannelMap() const { return mapAlong(1 - weightOutputAxis); }
  /// What the layer adds to each output channel, with the factor applied: zeros if it has no bias. Nothing if the
  /// bias is not constant, or varies along another axis.
  std::optional<std::vector<double>> biasPerChannel() const;

  Tensor weightTensor;

private:
  int64_t channelsAlong(int64_t axis) const;
  ChannelMap mapAlong(int64_t axis) const;
};

} // namespace onnxopt::ops
