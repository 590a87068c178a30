#include "Compression/Transform/Equalize.h"

#include "Compression/Find/Bounds.h"

#include <cmath>
#include <set>

namespace onnxopt::compression {
namespace {

using builders::op, builders::Term;
using ops::ConstantLayer;

/// A channel that is quiet in the samples may not be so later. None counts as less than this share of the loudest.
constexpr double quietestShare = 1.0 / 256;

class LinkFinder {
public:
  LinkFinder(const PlacementRequest &request, Shapes &shapes) : request(request), shapes(shapes) {}

  std::optional<Link> after(Node &producer) {
    if (!isScalableConv(producer))
      return std::nullopt;
    Link link = {&producer};
    auto isEarlier = [](const Node *a, const Node *b) { return a->isBefore(*b); };
    std::set<Node *, decltype(isEarlier)> readers;
    auto join = [&](Value &value) {
      auto isReadHere = [&](const Use &use) { return use.user() && &use.graph() == &producer.graph(); };
      if (value.isKept() || taken.contains(&value) || link.values.size() == mostValues ||
          !llvm::all_of(value.uses(), isReadHere))
        return false;
      link.values.push_back(&value);
      for (const Use &use : value.uses())
        readers.insert(use.user());
      return true;
    };
    if (!join(*producer.result()))
      return std::nullopt;
    // In the order of the graph, so that it is known which of a node's operands belong to the link.
    while (!readers.empty()) {
      Node &reader = *readers.extract(readers.begin()).value();
      const Role role = roleOf(reader, link);
      if (role == Role::None)
        return std::nullopt;
      if (Value *next = add(reader, role, link); next && !join(*next))
        return std::nullopt;
    }
    if (link.consumers.empty())
      return std::nullopt;
    insertAll(taken, link.values);
    return link;
  }

private:
  static constexpr size_t mostValues = 32;
  enum class Role { None, Consumer, Passage, Gate, Curve };

  bool isScalableConv(Node &node) const {
    const bool isLayer = isOp(node, "Conv") && request.layers.contains(&node);
    const auto layer = isLayer ? ConstantLayer::match(node) : std::nullopt;
    return layer && layer->weightTensor.elementType() == ElementType::Float && layer->weight()->hasOneUse() &&
           layer->biasPerChannel();
  }

  Role roleOf(Node &node, const Link &link) const {
    const ops::Row *row = ops::rowOf(node);
    auto isInLink = [&](const Value *value) { return llvm::is_contained(link.values, value); };
    if (!row || node.isKept() || node.results().size() != 1 || llvm::count_if(node.operands(), isInLink) != 1)
      return Role::None;
    const ConstantLayer producer = *ConstantLayer::match(*link.producer);
    const int64_t channels = producer.outputChannels(), rank = producer.weightTensor.rank();
    const Type &result = shapes.typeOf(node.result());
    const bool keepsChannels = result.rank() == rank && result.dim(1).is(channels);
    if (isOp(node, "Mul"))
      return keepsChannels ? Role::Passage : Role::None;
    if (!isInLink(node.operand(0)))
      return Role::None;
    if (isScalableConv(node))
      return ConstantLayer::match(node)->inputChannels() == channels ? Role::Consumer : Role::None;
    if (!keepsChannels || result.elementType() != ElementType::Float)
      return Role::None;
    if (passesFactors(node, *row, rank))
      return Role::Passage;
    if (row->kind != ops::Kind::Unary || row->has(ops::Property::Discontinuous) || request.excluded.contains(node))
      return Role::None;
    if (row->range == ops::Range::Bounded || isOp(node, "HardSwish"))
      return Role::Gate;
    // An NPU would quantize the true operand too.
    return request.settings.placement == Placement::EveryNode ? Role::None : Role::Curve;
  }

  bool passesFactors(Node &node, const ops::Row &row, int64_t rank) const {
    if (const auto pad = ops::Pad::match(node)) {
      const auto amounts = pad->pads(rank);
      return addsNoNewNumber(*pad) && amounts && (*amounts)[1] == 0 && (*amounts)[rank + 1] == 0;
    }
    const bool isHomogeneous = row.has(ops::Property::Homogeneous) || row.has(ops::Property::PositivelyHomogeneous);
    return averagesAllPixels(node, shapes) ||
           (isHomogeneous &&
            llvm::is_contained({ops::Kind::Unary, ops::Kind::Gating, ops::Kind::Pooling}, row.kind));
  }

  /// Returns the value with which the link goes on, if any.
  static Value *add(Node &node, Role role, Link &link) {
    if (role == Role::Consumer)
      link.consumers.push_back(&node);
    else if (role == Role::Gate)
      link.gates.push_back(&node);
    else if (role == Role::Curve)
      link.curves.push_back(&node);
    const bool ends = role == Role::Consumer || (role == Role::Gate && !isOp(node, "HardSwish"));
    return ends ? nullptr : node.result();
  }

  const PlacementRequest &request;
  Shapes &shapes;
  llvm::DenseSet<const Value *> taken;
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
  std::vector<double> sizes(ConstantLayer::match(*link.producer)->outputChannels());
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

/// False if a weight would overflow.
bool scaleWeights(const Link &link, ArrayRef<double> inverses, Rewriter &rewriter) {
  bool fits = true;
  auto scale = [&](Node &node, unsigned operand, ArrayRef<double> by, ops::ChannelMap channelOf) {
    const Tensor scaled = builders::scaledTensor(constantOf(node.operand(operand)), by.vec(), channelOf);
    fits &= static_cast<bool>(scaled);
    rewriter.insertAtEnd(node.operand(operand)->graph());
    if (scaled)
      rewriter.setOperand(node, operand, rewriter.constant(scaled));
  };
  const ConstantLayer producer = *ConstantLayer::match(*link.producer);
  scale(*link.producer, 1, inverses, producer.outputChannelMap());
  if (producer.bias())
    scale(*link.producer, 2, inverses, {1, producer.outputChannels()});
  for (Node *node : link.consumers)
    scale(*node, 1, link.factors, ConstantLayer::match(*node)->inputChannelMap());
  return fits;
}

/// Returns the scales that must not be quantized.
SmallVector<const Node *> addExplicitScales(const Link &link, ArrayRef<double> inverses, Rewriter &rewriter) {
  Integers dims(constantOf(link.producer->operand(1)).rank(), 1);
  dims[1] = std::ssize(inverses);
  for (Node *gate : link.gates) {
    rewriter.insertBefore(*gate);
    const Term evened(rewriter, gate->operand(0)), restored = evened * evened.numbers(dims, link.factors);
    if (isOp(*gate, "HardSwish")) {
      const auto slope = Attribute::ofFloat("alpha", static_cast<float>(Ramp::of(*gate)->slope));
      rewriter.replace(*gate, (evened * op("HardSigmoid", restored, slope)).value());
    } else {
      rewriter.setOperand(*gate, 0, restored.value());
    }
  }
  SmallVector<const Node *> floatNodes;
  for (Node *curve : link.curves) {
    rewriter.insertBefore(*curve);
    const Term evened(rewriter, curve->operand(0)), restored = evened * evened.numbers(dims, link.factors);
    const Term curved(rewriter, builders::withFirstOperand(*curve, restored.value(), rewriter).result());
    const Term result = curved * evened.numbers(dims, inverses);
    floatNodes.append({restored.value()->producer(), result.value()->producer()});
    rewriter.replace(*curve, result.value());
  }
  return floatNodes;
}

/// The bounds of the producer's result once it is divided, with a margin for the channels that have not yet
/// reached theirs.
Range evenedBoundsOf(const Link &link, Extremes extremes, const Coding &coding) {
  constexpr double margin = 1.5;
  const Range bounds = boundsOf(*link.producer->result(), coding);
  for (Range &channel : extremes.channels)
    channel = channel.times(margin);
  const Range evened = extremes.rangeAfter(link.factors, bounds);
  return {std::isfinite(bounds.low) ? evened.low : bounds.low,
          std::isfinite(bounds.high) ? evened.high : bounds.high};
}

} // namespace

std::vector<Link> findLinks(const PlacementRequest &request, PassContext &context) {
  LinkFinder finder(request, context.shapes());
  std::vector<Link> links;
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (std::optional<Link> link = finder.after(node))
        links.push_back(std::move(*link));
  });
  return links;
}

/// The activations and the weights share the unevenness, except that a depthwise convolution can take it all.
bool chooseFactors(Link &link, const Survey &survey, const Coding &coding) {
  const std::vector<double> sizes = sharesOf(weightSizesOf(link));
  std::vector<double> peaks(sizes.size());
  for (Value *value : link.values) {
    const Range bounds = boundsOf(*value, coding);
    for (auto [peak, channel] : llvm::zip(peaks, survey.find(value)->second.channels))
      peak = std::max(peak, channel.within(bounds).peak());
  }
  if (!sizes.empty())
    peaks = sharesOf(peaks);
  if (peaks.empty())
    return false;
  const bool isDepthwise =
      llvm::all_of(link.consumers, [](Node *node) { return constantOf(node->operand(1)).dims()[1] == 1; });
  const double share = isDepthwise ? 0.9 : 0.5;
  for (auto [peak, size] : llvm::zip_equal(peaks, sizes))
    link.factors.push_back(std::pow(peak, share) / std::pow(size, 1 - share));
  // An explicit scale is quantized too, so its numbers are whole steps.
  const double largest = *llvm::max_element(link.factors), steps = coding.numSteps();
  for (double &factor : link.factors)
    factor = link.isExplicit() ? std::ceil(factor / largest * steps) / steps : factor / largest;
  return true;
}

void equalize(const Link &link, const Survey &survey, const Coding &coding, Equalized &equalized,
              PassContext &context) {
  Value *result = link.producer->result();
  const Range bounds = evenedBoundsOf(link, survey.find(result)->second, coding);
  const auto inverses = llvm::map_to_vector(link.factors, [](double factor) { return 1 / factor; });
  SmallVector<const Node *> floatNodes;
  const bool isDone = context.rewrite("equalize-channels", link.producer, [&](Rewriter &rewriter) {
    if (!scaleWeights(link, inverses, rewriter))
      return rewriter.decline("a weight would overflow");
    for (Value *value : link.values)
      rewriter.forgetOrigin(*value);
    floatNodes = addExplicitScales(link, inverses, rewriter);
    return rewriter.done();
  });
  if (!isDone || !link.isExplicit())
    return;
  equalized.bounds[result] = bounds;
  insertAll(equalized.floatNodes, floatNodes);
}

} // namespace onnxopt::compression
