// Folds a constant scale and shift for each channel into the weights of the layer before or after it. New weights
// are computed in double precision; shared ones are not changed.
#include "Patterns/Affine.h"
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {

using namespace builders;

namespace {

using Reals = std::vector<double>;

/// A linear layer or a normalization: its result is linear in a constant weight, plus a bias.
struct Layer {
  Node *node;
  Tensor weight;
  Channels channels;         ///< Of the result.
  ops::ChannelMap channelOf; ///< For the elements of the weight.
  std::optional<Reals> bias; ///< Zeros if it has none; nothing if it is not one constant for each channel.
};

std::optional<Layer> asLinearLayer(Node &node, Rewriter &rewriter) {
  const auto layer = ops::ConstantLayer::match(node);
  if (!layer)
    return std::nullopt;
  const int64_t rank = layer->isConvolution ? layer->weightTensor.rank() : rewriter.rankOf(node.result());
  const auto axis = normalizeAxis(layer->channelAxis(), rank);
  if (!axis)
    return std::nullopt;
  return Layer{&node,
               layer->weightTensor,
               {rank, *axis, layer->outputChannels()},
               layer->outputChannelMap(),
               layer->biasPerChannel()};
}

/// The axis of the result along which a normalization's weight lies, if that is a vector.
std::optional<int64_t> weightAxisOf(const Node &node, const ops::Row &row, int64_t rank) {
  if (row.axes == ops::AxisRule::FirstOnly)
    return normalizeAxis(1, rank);
  const auto last = normalizeAxis(-1, rank);
  const bool isAlongLast = row.axes == ops::AxisRule::BeforeLast ||
                           (row.axes == ops::AxisRule::BeforeAxis &&
                            normalizeAxis(node.intAttribute("axis", row.defaultAxis), rank) == last);
  return isAlongLast ? last : std::nullopt;
}

std::optional<Layer> asNormalization(Node &node, Rewriter &rewriter) {
  const ops::Row &row = *ops::rowOf(node);
  const auto weightAt = row.operandWith(ops::Role::Weight), biasAt = row.operandWith(ops::Role::Bias);
  const Tensor weight = weightAt ? constantOf(node.operand(*weightAt)) : Tensor();
  if (!weight || !isReal(weight.elementType()) || weight.rank() != 1 || weight.numElements() == 0)
    return std::nullopt;
  const Type &result = rewriter.typeOf(node.result());
  const auto axis = weightAxisOf(node, row, result.rank());
  const int64_t count = weight.numElements();
  if (!axis || !result.dim(*axis).is(count) || node.results().size() != 1)
    return std::nullopt;
  Layer layer{&node, weight, {result.rank(), *axis, count}, {1, count}, Reals(count)};
  if (const Value *bias = biasAt ? node.operand(*biasAt) : nullptr)
    layer.bias = rewriter.rankOf(bias) <= 1 ? valuesPerChannel(bias, count) : std::nullopt;
  return layer;
}

std::optional<Layer> layerThatGives(const Value *value, Rewriter &rewriter) {
  Node *node = ops::knownProducerOf(value);
  if (!node)
    return std::nullopt;
  return ops::is(*node, ops::Kind::Normalization) ? asNormalization(*node, rewriter)
                                                  : asLinearLayer(*node, rewriter);
}

size_t weightOperandOf(const Layer &layer) { return *ops::rowOf(*layer.node)->operandWith(ops::Role::Weight); }
std::optional<size_t> biasOperandOf(const Layer &layer) {
  return ops::rowOf(*layer.node)->operandWith(ops::Role::Bias);
}

/// The layer's operands, with the weight multiplied by the scale. Empty if that does not fit its type.
SmallVector<Value *> withScaledWeight(const Layer &layer, const Affine &affine, ops::ChannelMap channelOf,
                                      Rewriter &rewriter) {
  SmallVector<Value *> operands(layer.node->operands());
  if (!affine.scales())
    return operands;
  const Tensor weight = scaledTensor(layer.weight, affine.scale, channelOf);
  if (!weight)
    return {};
  operands[weightOperandOf(layer)] = rewriter.constant(weight);
  return operands;
}

/// Ends with a layer like the given one, on these operands and with this bias.
Outcome replaceByLayer(const Layer &layer, SmallVector<Value *> operands, const Reals &bias, Rewriter &rewriter) {
  const Tensor tensor = finiteTensor(layer.weight.elementType(), std::ssize(bias), bias);
  if (operands.empty() || !tensor)
    return rewriter.decline("the new weights would not fit their type");
  const auto biasAt = biasOperandOf(layer);
  const bool hasBias =
      (biasAt && layer.node->operand(*biasAt)) || llvm::any_of(bias, [](double term) { return term != 0; });
  if (hasBias && !biasAt) {
    ONNXOPT_ASSERT(isOp(*layer.node, "MatMul"));
    return rewriter.replaceIfSmaller(
        rewriter.create("Gemm", {operands[0], operands[1], rewriter.constant(tensor)}));
  }
  if (hasBias) {
    operands.resize(std::max(operands.size(), *biasAt + 1));
    operands[*biasAt] = rewriter.constant(tensor);
  }
  // The new bias has Gemm's factor in it.
  const StringRef factor = isOp(*layer.node, "Gemm") ? "beta" : "";
  return rewriter.replaceIfSmaller(rewriter.recreate(*layer.node, operands, {}, factor).results());
}

void applyToBias(const Affine &affine, Reals &bias) {
  for (auto [term, scale, shift] : llvm::zip(bias, affine.scale, affine.shift))
    term = term * scale + shift;
}

/// Affine(Layer(x, w) + b) -> Layer(x, w * scale) + (b * scale + shift), for a layer that takes no bias itself.
Outcome foldThroughAdd(const Node &root, const Node &add, const Layer &layer, Rewriter &rewriter) {
  const auto affine = Affine::of(root, layer.channels);
  auto added = Affine::of(add, layer.channels);
  if (!affine || !added)
    return rewriter.decline("it is not one constant scale and shift for each channel");
  applyToBias(*affine, added->shift);
  const auto operands = withScaledWeight(layer, *affine, layer.channelOf, rewriter);
  const Tensor shift = finiteTensor(rewriter.elementTypeOf(add.result()), layer.channels.count, added->shift);
  if (operands.empty() || !shift)
    return rewriter.decline("the new weights would not fit their type");
  Value *product = rewriter.recreate(*layer.node, operands).result();
  return rewriter.replaceWith(rewriter.create("Add", {product, rewriter.constant(shift)}));
}

// Affine(Layer(x, w, b)) -> Layer(x, w * scale, b * scale + shift).
Outcome foldIntoLayer(Node &root, Rewriter &rewriter) {
  Value *value = Affine::variableOf(root);
  const Node *add = value && value->hasOneUse() ? producerOf(value, "Add") : nullptr;
  if (add)
    value = Affine::variableOf(*add);
  auto layer = layerThatGives(value, rewriter);
  if (!layer || (add && biasOperandOf(*layer)))
    return rewriter.noMatch();
  if (!value->hasOneUse())
    return rewriter.decline("something else reads the result of the " + layer->node->opType());
  if (add)
    return foldThroughAdd(root, *add, *layer, rewriter);
  const auto affine = Affine::of(root, layer->channels);
  if (!affine || !layer->bias)
    return rewriter.decline("it is not one constant scale and shift for each channel");
  // A plain Add after a MatMul is left to fuse-gemm.
  const bool becomesGemm = isOp(*layer->node, "MatMul") && isOp(root, "BatchNormalization") &&
                           rewriter.rankOf(layer->node->operand(0)) == 2;
  if (affine->shifts() && !biasOperandOf(*layer) && !becomesGemm)
    return rewriter.noMatch();
  applyToBias(*affine, *layer->bias);
  return replaceByLayer(*layer, withScaledWeight(*layer, *affine, layer->channelOf, rewriter), *layer->bias,
                        rewriter);
}

/// Taking a large offset away after the products, rather than before them, would lose the digits that matter.
bool canShiftLater(const Affine &affine, ElementType type) {
  const double maxShiftPerScale = bitWidth(type) < 32 ? 0 : 256;
  for (auto [scale, shift] : llvm::zip(affine.scale, affine.shift))
    if (std::abs(shift) > std::abs(scale) * maxShiftPerScale)
      return false;
  return true;
}

/// Adds to each output channel what a convolution makes of the shifts of its input channels.
void addShiftsToBias(const ops::ConstantLayer &conv, const Affine &affine, Reals &bias) {
  const ops::ChannelMap inputChannelOf = conv.inputChannelMap();
  const int64_t filterSize = conv.weightTensor.numElements() / conv.outputChannels();
  Reals filter(filterSize);
  for (int64_t channel = 0; channel < conv.outputChannels(); ++channel) {
    conv.weightTensor.readReals(channel * filterSize, filter);
    for (int64_t i = 0; i < filterSize; ++i)
      bias[channel] += filter[i] * affine.shift[inputChannelOf(channel * filterSize + i)];
  }
}

// Conv(Affine(x), w, b) -> Conv(x, w * scale, b + w . shift). A shift would also reach the padding, so there must
// be none.
Outcome foldIntoNextConv(Node &node, Rewriter &rewriter) {
  const Node *before = producerOf(node.operand(0));
  Value *x = before ? Affine::variableOf(*before) : nullptr;
  if (!x || !node.operand(0)->hasOneUse() || !sameShape(rewriter.typeOf(x), rewriter.typeOf(node.operand(0))))
    return rewriter.noMatch();
  const auto conv = ops::ConstantLayer::match(node);
  auto layer = asLinearLayer(node, rewriter);
  if (!conv || !layer)
    return rewriter.noMatch();
  if (endsFusedActivation(*before, rewriter))
    return rewriter.decline("runtimes fuse it into the activation before it");
  const int64_t rank = layer->channels.rank;
  const auto affine = Affine::of(*before, {rank, 1, conv->inputChannels()});
  const auto window = ops::Window::of(node, rank - 2);
  if (!affine || !layer->bias || !window)
    return rewriter.decline("it is not one constant scale and shift for each channel");
  if (affine->shifts() && (window->same || llvm::any_of(window->pads, [](int64_t pad) { return pad != 0; })))
    return rewriter.decline("the shift does not apply to the padding");
  if (!canShiftLater(*affine, layer->weight.elementType()))
    return rewriter.decline("the shift is too large for the precision");
  if (affine->shifts())
    addShiftsToBias(*conv, *affine, *layer->bias);
  auto operands = withScaledWeight(*layer, *affine, conv->inputChannelMap(), rewriter);
  if (!operands.empty())
    operands[0] = x;
  return replaceByLayer(*layer, operands, *layer->bias, rewriter);
}

} // namespace

Patterns layerPatterns() {
  return {
      {"fold-into-layer", "Fold BatchNormalization, a scale or a bias into the layer before it",
       "BatchNormalization Add Sub Mul Div", unlessRoundingMatters(foldIntoLayer)},
      {"fold-into-next-conv", "Fold BatchNormalization, a scale or a bias into the Conv after it", "Conv",
       unlessRoundingMatters(foldIntoNextConv)},
  };
}

} // namespace onnxopt
