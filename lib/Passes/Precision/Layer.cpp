#include "Precision/Layer.h"

#include <cfloat>
#include <cmath>

namespace onnxopt {
namespace {

void forEachElement(const Tensor &tensor, function_ref<void(int64_t first, ArrayRef<double>)> visit) {
  std::vector<double> values;
  for (int64_t first = 0; first < tensor.numElements(); first += std::ssize(values)) {
    values.resize(std::min<int64_t>(1 << 16, tensor.numElements() - first));
    tensor.readReals(first, values);
    visit(first, values);
  }
}

/// Knows the channel, and so the scale, of each element of a weight.
struct Grid {
  int64_t channelOf(int64_t index) const { return index / stride % channels; }
  double scaleAt(int64_t index) const { return scales[scales.size() == 1 ? 0 : channelOf(index)]; }
  double rounded(double number, int64_t index) const {
    return std::clamp(std::nearbyint(number / scaleAt(index)), -largest, largest);
  }

  int64_t stride, channels;
  double largest;
  std::vector<double> scales;
};

/// Padding is left out of account.
void correctBias(const Layer &layer, const Grid &grid, ArrayRef<double> means, std::vector<double> &bias) {
  const ArrayRef<int64_t> dims = layer.weight.dims();
  const int64_t groups = layer.node->intAttribute("group", 1), perGroup = dims[1 - layer.axis];
  if (layer.node->opType() == "MatMul" || groups < 1 || std::ssize(means) != groups * perGroup ||
      grid.channels % groups != 0)
    return;
  const int64_t stride = layer.axis == 0 ? grid.stride / perGroup : grid.channels;
  bias.resize(grid.channels);
  forEachElement(layer.weight, [&](int64_t index, ArrayRef<double> values) {
    for (double value : values) {
      const int64_t channel = grid.channelOf(index),
                    source = channel / (grid.channels / groups) * perGroup + index / stride % perGroup;
      bias[channel] -= (grid.rounded(value, index) * grid.scaleAt(index) - value) * means[source];
      ++index;
    }
  });
}

} // namespace

std::optional<Layer> Layer::of(const Node &node) {
  const StringRef op = standardOp(node);
  Layer layer{&node, constantOf(node.operand(1)), op == "Conv" || node.intAttribute("transB", 0) != 0 ? 0 : 1, {}};
  if (!llvm::is_contained({"Conv", "Gemm", "MatMul"}, op) || node.isKept() || !layer.weight ||
      layer.weight.elementType() != ElementType::Float || layer.weight.numElements() == 0 ||
      (op == "Conv" ? layer.weight.rank() < 3 : layer.weight.rank() != 2))
    return std::nullopt;
  if (node.intAttribute("transA", 0) != 0 || node.floatAttribute("alpha", 1) != 1 ||
      node.floatAttribute("beta", 1) != 1)
    return std::nullopt;
  if (!node.operand(2))
    return layer;
  const Tensor bias = constantOf(node.operand(2));
  if (!bias || !isReal(bias.elementType()) || bias.rank() == 0 || bias.numElements() != layer.channels() ||
      bias.dims().back() != layer.channels())
    return std::nullopt;
  layer.bias = bias.reals();
  return layer;
}

std::optional<QuantizedLayer> QuantizedLayer::of(const Layer &layer, WeightFormat format, double inputScale,
                                                 ArrayRef<double> inputMeans) {
  const bool perChannel = format.isPerChannel;
  const Tensor &weight = layer.weight;
  const bool isDepthwise = layer.node->intAttribute("group", 1) == layer.channels() && weight.rank() > 2 &&
                           weight.dims()[1] == 1 && layer.channels() > 1;
  Grid grid{product(weight.type().shape().drop_front(layer.axis + 1)).lowerBound(), layer.channels(),
            format.avoidsSaturation && !isDepthwise ? 64.0 : 127.0,
            std::vector<double>(perChannel ? layer.channels() : 1)};
  bool isFinite = true;
  auto widen = [&](int64_t channel, double scale) {
    double &own = grid.scales[perChannel ? channel : 0];
    own = std::max(own, scale);
    isFinite &= std::isfinite(scale);
  };
  forEachElement(weight, [&](int64_t index, ArrayRef<double> values) {
    for (double value : values)
      widen(grid.channelOf(index++), std::abs(value) / grid.largest);
  });
  // Where the weights are tiny beside the bias, a coarser scale keeps that within int32.
  for (auto [channel, value] : llvm::enumerate(inputScale != 0 ? layer.bias : std::vector<double>()))
    widen(static_cast<int64_t>(channel), std::abs(value) / inputScale / 0x1p30);
  if (!isFinite)
    return std::nullopt;
  for (double &scale : grid.scales)
    scale = scale < 1e-20 ? 1e-20F : static_cast<float>(scale);

  QuantizedLayer result;
  const Integers dims = perChannel ? Integers{grid.channels} : Integers();
  result.scale = Tensor::ofReals(ElementType::Float, dims, grid.scales);
  result.zeroPoint = Tensor::ofReals(ElementType::Int8, dims, std::vector<double>(grid.scales.size()));
  result.weight = Tensor::computed(ElementType::Int8, weight.dims(),
                                   [weight, grid](int64_t index, llvm::MutableArrayRef<double> values) {
                                     weight.readReals(index, values);
                                     for (double &value : values)
                                       value = grid.rounded(value, index++);
                                   });
  if (inputScale == 0)
    return result;
  std::vector<double> bias = layer.bias, scales;
  correctBias(layer, grid, inputMeans, bias);
  for (double scale : grid.scales)
    scales.push_back(static_cast<float>(scale) * static_cast<float>(inputScale));
  for (auto [channel, value] : llvm::enumerate(bias))
    value = std::clamp<double>(std::nearbyint(value / std::max<double>(scales[perChannel ? channel : 0], FLT_MIN)),
                               INT32_MIN, INT32_MAX);
  result.biasScale = Tensor::ofReals(ElementType::Float, dims, scales);
  if (!bias.empty())
    result.bias = Tensor::ofReals(ElementType::Int32, grid.channels, bias);
  return result;
}

} // namespace onnxopt
