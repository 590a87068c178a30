#include "Compression/Transform/Equalize.h"

#include "Compression/Find/Matrix.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

using ops::ConstantLayer;

/// They only have to show which channels are loud.
constexpr size_t enoughSamples = 16;
/// A channel that is quiet in the samples may not be so later. None counts as less than this share of the loudest.
constexpr double quietestShare = 1.0 / 256;

struct Link {
  Node *producer;
  Value *shared; ///< What the consumers read.
  SmallVector<Node *, 2> consumers;
  std::vector<double> peaks; ///< Of each channel.
};

bool isScalableConv(Node &node, const selectors::NodeSelection &excluded) {
  const auto layer =
      isOp(node, "Conv") && !node.isKept() && !excluded.contains(node) ? ConstantLayer::match(node) : std::nullopt;
  return layer && layer->weightTensor.elementType() == ElementType::Float && layer->weight()->hasOneUse() &&
         layer->biasPerChannel();
}

bool passesChannelFactors(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row && !node.isKept() && node.operands().size() == 1 && node.results().size() == 1 &&
         (row->kind == ops::Kind::Unary || row->kind == ops::Kind::Pooling) &&
         (row->has(ops::Property::Homogeneous) || row->has(ops::Property::PositivelyHomogeneous));
}

std::optional<Link> linkAfter(Node &producer, const selectors::NodeSelection &excluded) {
  if (!isScalableConv(producer, excluded))
    return std::nullopt;
  Value *value = producer.result();
  while (!value->isKept() && value->soleUser() && passesChannelFactors(*value->soleUser()))
    value = value->soleUser()->result();
  const int64_t channels = ConstantLayer::match(producer)->outputChannels();
  Link link = {&producer, value, {}, std::vector<double>(channels)};
  for (const Use &use : value->uses()) {
    if (!use.user() || use.index() != 0 || !isScalableConv(*use.user(), excluded) ||
        ConstantLayer::match(*use.user())->inputChannels() != channels)
      return std::nullopt;
    link.consumers.push_back(use.user());
  }
  return link.consumers.empty() || value->isKept() ? std::nullopt : std::optional(link);
}

class PeakObserver final : public samples::Observer {
public:
  PeakObserver(llvm::MutableArrayRef<Link> links, PassContext &context) : links(links), context(context) {}

  void see(size_t position, const Tensor &tensor) override {
    std::vector<double> &peaks = links[position].peaks;
    if (tensor.numElements() == 0)
      return;
    std::vector<float> plane(llvm::product_of(tensor.dims().drop_front(2)));
    for (int64_t index = 0; index * std::ssize(plane) < tensor.numElements(); ++index) {
      readFloats(tensor, index * std::ssize(plane), plane);
      double &peak = peaks[index % peaks.size()];
      for (const float number : plane)
        peak = std::abs(number) > peak && std::isfinite(number) ? std::abs(number) : peak;
    }
  }
  void finish(size_t) override {}
  void progress(double share) override { context.progress("comparing the channels", share); }

private:
  llvm::MutableArrayRef<Link> links;
  PassContext &context;
};

/// As shares of the largest. Empty if that is 0 or not finite.
std::vector<double> sharesOf(std::vector<double> sizes) {
  const double largest = *llvm::max_element(sizes);
  if (largest == 0 || !llvm::all_of(sizes, [](double size) { return std::isfinite(size); }))
    return {};
  for (double &size : sizes)
    size = std::max(size / largest, quietestShare);
  return sizes;
}

/// The size of the weights by which each channel is multiplied, beside the others of their rows.
std::vector<double> weightSizesOf(const Link &link) {
  std::vector<double> sizes(link.peaks.size());
  std::vector<float> strip;
  for (Node *node : link.consumers) {
    const ConstantLayer layer = *ConstantLayer::match(*node);
    const int64_t columns = layer.weightTensor.numElements() / layer.outputChannels();
    const ops::ChannelMap channelOf = layer.inputChannelMap();
    Matrix{layer.weightTensor, Layout::ofRows(layer.outputChannels(), columns)}.forEachStrip(
        strip, [&](int64_t top, int64_t) {
          for (auto [index, number] : llvm::enumerate(strip))
            sizes[channelOf(top * columns + static_cast<int64_t>(index))] += static_cast<double>(number) * number;
        });
  }
  for (double &size : sizes)
    size = std::sqrt(size);
  return sizes;
}

/// The activations and the weights share the unevenness, except that a depthwise convolution can take it all.
Outcome equalize(const Link &link, Rewriter &rewriter) {
  const std::vector<double> peaks = sharesOf(link.peaks), sizes = sharesOf(weightSizesOf(link));
  if (peaks.empty() || sizes.empty())
    return rewriter.decline("the channels are all 0, or a weight is not finite");
  const bool isDepthwise =
      llvm::all_of(link.consumers, [](Node *node) { return constantOf(node->operand(1)).dims()[1] == 1; });
  const double share = isDepthwise ? 0.9 : 0.5;
  std::vector<double> factors, inverses;
  for (auto [peak, size] : llvm::zip_equal(peaks, sizes)) {
    factors.push_back(std::pow(peak, share) / std::pow(size, 1 - share));
    inverses.push_back(1 / factors.back());
  }
  bool overflows = false;
  auto scale = [&](Node &node, unsigned operand, const std::vector<double> &by, ops::ChannelMap channelOf) {
    const Tensor scaled = builders::scaledTensor(constantOf(node.operand(operand)), by, channelOf);
    overflows |= !scaled;
    rewriter.insertAtEnd(node.operand(operand)->graph());
    if (scaled)
      rewriter.setOperand(node, operand, rewriter.constant(scaled));
  };
  const ConstantLayer producer = *ConstantLayer::match(*link.producer);
  scale(*link.producer, 1, inverses, producer.outputChannelMap());
  if (producer.bias())
    scale(*link.producer, 2, inverses, {1, producer.outputChannels()});
  for (Node *node : link.consumers)
    scale(*node, 1, factors, ConstantLayer::match(*node)->inputChannelMap());
  return overflows ? rewriter.decline("a weight would overflow") : rewriter.done();
}

} // namespace

Error equalizeChannels(samples::Source &source, const selectors::NodeSelection &excluded, PassContext &context) {
  std::vector<Link> links;
  std::vector<samples::Watch> watches;
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (auto link = linkAfter(node, excluded)) {
        watches.push_back({link->shared, 0});
        links.push_back(std::move(*link));
      }
  });
  if (links.empty())
    return Error::success();
  samples::Subset few = samples::Subset::spreadOver(source, enoughSamples);
  PeakObserver observer(links, context);
  if (Error error = samples::watchInStages(context.model(), few, watches, observer))
    return error;
  for (const Link &link : links)
    context.rewrite("equalize-channels", link.producer,
                    [&](Rewriter &rewriter) { return equalize(link, rewriter); });
  return Error::success();
}

} // namespace onnxopt::compression
