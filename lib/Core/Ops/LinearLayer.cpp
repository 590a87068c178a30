#include "onnxopt/Ops/LinearLayer.h"

namespace onnxopt::ops {

std::optional<LinearLayer> LinearLayer::match(Node &node) {
  const StringRef op = standardOp(node);
  const bool isConvolution = op == "Conv" || op == "ConvTranspose";
  if (!isConvolution && op != "Gemm" && op != "MatMul")
    return std::nullopt;
  const bool hasChannelsInRows = op == "Conv" || node.intAttribute("transB", 0) != 0;
  return LinearLayer{{&node},
                     isConvolution,
                     /*takesBias=*/op != "MatMul",
                     /*transposesData=*/node.intAttribute("transA", 0) != 0,
                     /*weightOutputAxis=*/hasChannelsInRows ? 0 : 1,
                     node.intAttribute("group", 1),
                     node.floatAttribute("alpha", 1),
                     node.floatAttribute("beta", 1)};
}

std::optional<ConstantLayer> ConstantLayer::match(Node &node) {
  const auto layer = LinearLayer::match(node);
  const Tensor weight = layer ? constantOf(layer->weight()) : Tensor();
  if (!weight || !isReal(weight.elementType()) || weight.numElements() == 0)
    return std::nullopt;
  const bool hasUsualRank = layer->isConvolution ? weight.rank() > 2 : weight.rank() == 2;
  if (!hasUsualRank || layer->groups < 1 || weight.dims()[0] % layer->groups != 0)
    return std::nullopt;
  return ConstantLayer{*layer, weight};
}

// The groups lie one after the other along axis 0 of a weight, and axis 1 holds the channels of one group.

int64_t ConstantLayer::channelsAlong(int64_t axis) const {
  return axis == 0 ? weightTensor.dims()[0] : weightTensor.dims()[1] * groups;
}

ChannelMap ConstantLayer::mapAlong(int64_t axis) const {
  const ArrayRef<int64_t> dims = weightTensor.dims();
  const int64_t rowSize = weightTensor.numElements() / dims[0];
  if (axis == 0)
    return {rowSize, dims[0]};
  return {rowSize / dims[1], dims[1], weightTensor.numElements() / groups};
}

std::optional<std::vector<double>> ConstantLayer::biasPerChannel() const {
  const int64_t channels = outputChannels();
  if (!bias())
    return std::vector<double>(channels);
  const Tensor tensor = constantOf(bias());
  if (!tensor || !isReal(tensor.elementType()))
    return std::nullopt;
  const bool isOneNumber = tensor.numElements() == 1;
  if (!isOneNumber && (tensor.numElements() != channels || tensor.dims().back() != channels))
    return std::nullopt;
  std::vector<double> terms = tensor.reals();
  terms.resize(channels, terms.front());
  for (double &term : terms)
    term *= biasFactor;
  return terms;
}

} // namespace onnxopt::ops
