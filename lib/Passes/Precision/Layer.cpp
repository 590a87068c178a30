#include "Precision/Layer.h"

#include <cfloat>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int64_t elementsAtOnce = 1 << 16;
/// The largest integer of a weight: in full, and where products must not saturate.
constexpr double fullRange = 127, reducedRange = 64;
/// A quantized bias stays within this, to leave room in int32 for the products.
constexpr double largestBias = 0x1p30;
constexpr float smallestScale = 1e-20F;

void forEachElement(const Tensor &tensor, function_ref<void(int64_t first, ArrayRef<double>)> visit) {
  std::vector<double> values;
  for (int64_t first = 0; first < tensor.numElements(); first += std::ssize(values)) {
    values.resize(std::min<int64_t>(elementsAtOnce, tensor.numElements() - first));
    tensor.readReals(first, values);
    visit(first, values);
  }
}

/// Knows the channel, and so the scale, of each element of a weight.
struct Grid {

  double scaleAt(int64_t index) const { return scales[scales.size() == 1 ? 0 : channelOf(index)]; }
  double rounded(double number, int64_t index) const {
    return std::clamp(std::nearbyint(number / scaleAt(index)), -largest, largest);
  }

  ops::ChannelMap channelOf;
  double largest;
  std::vector<double> scales;
};

/// Padding is left out of account.
void correctBias(const Layer &layer, const Grid &grid, ArrayRef<double> means, std::vector<double> &bias) {
  if (!layer.takesBias || std::ssize(means) != layer.inputChannels())
    return;
  const ops::ChannelMap inputChannelOf = layer.inputChannelMap();
  bias.resize(layer.outputChannels());
  forEachElement(layer.weightTensor, [&](int64_t index, ArrayRef<double> values) {
    for (double value : values) {
      const double error = grid.rounded(value, index) * grid.scaleAt(index) - value;
      bias[grid.channelOf(index)] -= error * means[inputChannelOf(index)];
      ++index;
    }
  });
}

} // namespace

std::optional<Layer> Layer::of(Node &node) {
  const auto view = ops::ConstantLayer::match(node);
  // There is no integer kernel for a ConvTranspose.
  if (!view || isOp(node, "ConvTranspose") || node.isKept() ||
      view->weightTensor.elementType() != ElementType::Float || view->transposesData || view->productFactor != 1 ||
      view->biasFactor != 1)
    return std::nullopt;
  if (!view->bias())
    return Layer{*view, {}};
  const auto bias = view->biasPerChannel();
  return bias ? std::optional(Layer{*view, *bias}) : std::nullopt;
}

std::optional<QuantizedLayer> QuantizedLayer::of(const Layer &layer, WeightFormat format, double inputScale,
                                                 ArrayRef<double> inputMeans) {
  const bool perChannel = format.isPerChannel;
  const Tensor &weight = layer.weightTensor;
  const int64_t channels = layer.outputChannels();
  const bool isDepthwise = channels > 1 && layer.groups == channels && layer.inputChannels() == channels;
  Grid grid{layer.outputChannelMap(), format.avoidsSaturation && !isDepthwise ? reducedRange : fullRange,
            std::vector<double>(perChannel ? channels : 1)};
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
  if (inputScale != 0)
    for (auto [channel, value] : llvm::enumerate(layer.biasTerms))
      widen(static_cast<int64_t>(channel), std::abs(value) / inputScale / largestBias);
  if (!isFinite)
    return std::nullopt;
  for (double &scale : grid.scales)
    scale = std::max(static_cast<float>(scale), smallestScale);

  QuantizedLayer result;
  const Integers dims = perChannel ? Integers{channels} : Integers();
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
  std::vector<double> bias = layer.biasTerms, scales;
  correctBias(layer, grid, inputMeans, bias);
  for (double scale : grid.scales)
    scales.push_back(static_cast<float>(scale) * static_cast<float>(inputScale));
  for (auto [channel, value] : llvm::enumerate(bias))
    value = std::clamp<double>(std::nearbyint(value / std::max<double>(scales[perChannel ? channel : 0], FLT_MIN)),
                               INT32_MIN, INT32_MAX);
  result.biasScale = Tensor::ofReals(ElementType::Float, dims, scales);
  if (!bias.empty())
    result.bias = Tensor::ofReals(ElementType::Int32, channels, bias);
  return result;
}

} // namespace onnxopt
