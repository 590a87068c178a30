// Folds a constant scale and shift for each channel (BatchNormalization, Mul, Div, Add, Sub) into the weights of
// the node before or after it. New weights are computed in double precision; shared ones are not changed.
#include "Patterns/Families.h"

#include <cmath>

namespace onnxopt {
namespace {

using Reals = std::vector<double>;

/// y = x * scale + shift along one axis.
struct Affine {
  bool scales() const {
    return llvm::any_of(scale, [](double factor) { return factor != 1; });
  }
  bool shifts() const {
    return llvm::any_of(shift, [](double term) { return term != 0; });
  }
  Reals scale, shift;
};

/// The value that an affine node works on, or null if it cannot be one.
Value *variableOf(const Node &node) {
  if (node.opType() == "BatchNormalization")
    return node.operand(0);
  if (!llvm::is_contained({"Add", "Sub", "Mul", "Div"}, node.opType()))
    return nullptr;
  return constantOf(node.operand(1))                             ? node.operand(0)
         : constantOf(node.operand(0)) && node.opType() != "Div" ? node.operand(1)
                                                                 : nullptr;
}

/// A real constant of `count` elements, or of one that stands for all.
std::optional<Reals> channelsOf(const Value *value, int64_t count) {
  const Tensor tensor = constantOf(value);
  if (!tensor || !isReal(tensor.elementType()) || (tensor.numElements() != count && tensor.numElements() != 1))
    return std::nullopt;
  Reals values = tensor.reals();
  values.resize(count, values[0]);
  return values;
}

std::optional<Affine> affineOfBatchNorm(const Node &node, int64_t count) {
  const auto gain = channelsOf(node.operand(1), count), bias = channelsOf(node.operand(2), count);
  const auto mean = channelsOf(node.operand(3), count), variance = channelsOf(node.operand(4), count);
  if (!gain || !bias || !mean || !variance || node.results().size() != 1 ||
      node.intAttribute("training_mode", 0) != 0 || node.intAttribute("spatial", 1) != 1)
    return std::nullopt;
  Affine affine;
  for (int64_t i = 0; i < count; ++i) {
    affine.scale.push_back((*gain)[i] / std::sqrt((*variance)[i] + node.floatAttribute("epsilon", 1e-5F)));
    affine.shift.push_back((*bias)[i] - (*mean)[i] * affine.scale[i]);
  }
  return affine;
}

/// What `node` does to a tensor of rank `rank`, if that varies along `axis` alone, which has `count` entries.
std::optional<Affine> affineOf(const Node &node, int64_t rank, int64_t axis, int64_t count) {
  const StringRef op = node.opType();
  if (count < 1 || count > (1 << 24))
    return std::nullopt;
  if (op == "BatchNormalization")
    return axis == 1 ? affineOfBatchNorm(node, count) : std::nullopt;
  const Value *constant = otherOperand(&node, variableOf(node));
  const Tensor tensor = constantOf(constant);
  const int64_t aligned = axis - (rank - tensor.rank());
  const auto values = channelsOf(constant, count);
  if (!values || tensor.rank() > rank ||
      (tensor.numElements() != 1 && (aligned < 0 || tensor.dims()[aligned] != count)))
    return std::nullopt;
  const bool isReversed = op == "Sub" && constant == node.operand(0);
  Affine affine;
  for (double value : *values) {
    affine.scale.push_back(op == "Mul" ? value : op == "Div" ? 1 / value : isReversed ? -1 : 1);
    affine.shift.push_back(op == "Add" || isReversed ? value : op == "Sub" ? -value : 0);
  }
  return affine;
}

/// Maps an element of a grouped weight to its channel, for channels that lie on axis 1 within each group of rows.
std::function<size_t(int64_t)> byGroupedColumn(const Tensor &weight, int64_t groups) {
  const int64_t row = weight.numElements() / weight.dims()[0], rows = weight.dims()[0] / groups,
                width = weight.dims()[1];
  return [row, rows, width](int64_t index) { return index / row / rows * width + index % row / (row / width); };
}

/// A node whose result is linear in a constant weight, plus a bias.
struct Layer {
  Tensor weight;
  int64_t rank = 0, axis = 0, count = 0;    ///< Of the result, its channel axis, and its channels.
  std::function<size_t(int64_t)> channelOf; ///< Of an element of the weight.
};

std::optional<Layer> layerOf(const Node &node, Rewriter &rewriter) {
  const StringRef op = node.opType();
  const Tensor weight = constantOf(node.operand(1));
  if (!weight || !isReal(weight.elementType()) || weight.numElements() == 0 || weight.rank() == 0 ||
      node.results().size() != 1)
    return std::nullopt;
  const ArrayRef<int64_t> dims = weight.dims();
  const int64_t row = weight.numElements() / dims[0], rank = rewriter.rankOf(node.result());
  auto byRow = [row](int64_t index) { return index / row; };
  auto byColumn = [columns = dims.back()](int64_t index) { return index % columns; };
  if (op == "Conv" && weight.rank() > 2)
    return Layer{weight, weight.rank(), 1, dims[0], byRow};
  // The output channels of ConvTranspose lie on axis 1, within each group of rows.
  if (const int64_t groups = node.intAttribute("group", 1);
      op == "ConvTranspose" && weight.rank() > 2 && groups > 0 && dims[0] % groups == 0)
    return Layer{weight, weight.rank(), 1, dims[1] * groups, byGroupedColumn(weight, groups)};
  if (op == "Gemm" && weight.rank() == 2)
    return node.intAttribute("transB", 0) != 0 ? Layer{weight, 2, 1, dims[0], byRow}
                                               : Layer{weight, 2, 1, dims[1], byColumn};
  const bool isLastAxisNorm =
      op == "LayerNormalization" && weight.rank() == 1 && axisOf(node, -1, rewriter) == rank - 1;
  if (((op == "MatMul" && weight.rank() == 2) || isLastAxisNorm) && rank > 0 &&
      rewriter.typeOf(node.result()).dim(-1).is(dims.back()))
    return Layer{weight, rank, rank - 1, dims.back(), byColumn};
  if ((op == "BatchNormalization" || op == "InstanceNormalization") && weight.rank() == 1 && rank > 1)
    return Layer{weight, rank, 1, dims[0], byColumn};
  return std::nullopt;
}

/// The constant that a layer adds to each channel.
std::optional<Reals> biasOf(const Node &node, int64_t count) {
  const Tensor tensor = constantOf(node.operand(2));
  auto bias = !node.operand(2) ? Reals(count, 0) : channelsOf(node.operand(2), count);
  if (!bias || (tensor && tensor.numElements() != 1 && tensor.dims().back() != count))
    return std::nullopt;
  for (double &term : *bias)
    term *= node.floatAttribute("beta", 1);
  return bias;
}

Outcome replaceLayer(const Node &node, Value *data, Value *weight, const Reals &bias, Rewriter &rewriter) {
  const Tensor tensor = finiteTensor(rewriter.elementTypeOf(node.operand(1)), std::ssize(bias), bias);
  if (!weight || !tensor)
    return rewriter.decline("the new weights would not fit their type");
  SmallVector<Value *> operands(node.operands());
  operands.resize(std::max<size_t>(operands.size(), 3));
  operands[0] = data;
  operands[1] = weight;
  const bool isNeeded = node.operand(2) || llvm::any_of(bias, [](double term) { return term != 0; });
  operands[2] = isNeeded ? rewriter.constant(tensor) : nullptr;
  if (node.opType() != "MatMul" || !isNeeded)
    return rewriter.replaceIfSmaller(rewriter.recreate(node, operands, {}, StringRef("beta")).results());
  return rewriter.replaceIfSmaller(rewriter.create("Gemm", operands));
}

Value *scaledWeight(const Node &node, const Affine &affine, std::function<size_t(int64_t)> channelOf,
                    Rewriter &rewriter) {
  if (!affine.scales())
    return node.operand(1);
  const Tensor tensor = scaledTensor(constantOf(node.operand(1)), affine.scale, std::move(channelOf));
  return tensor ? rewriter.constant(tensor) : nullptr;
}

// Affine(Layer(x, w, b)) -> Layer(x, w * scale, b * scale + shift). MatMul and the Add after it count as one layer.
Outcome foldIntoLayer(Node &root, Rewriter &rewriter) {
  Value *value = variableOf(root);
  const Node *node = producerOf(value), *add = nullptr;
  if (node && node->opType() == "Add" && value->hasOneUse() && producerOf(variableOf(*node), "MatMul")) {
    add = node;
    node = (value = variableOf(*add))->producer();
  }
  const auto layer = node ? layerOf(*node, rewriter) : std::nullopt;
  if (!layer)
    return rewriter.noMatch();
  if (!value->hasOneUse())
    return rewriter.decline("something else reads the result of the " + node->opType());
  const auto affine = affineOf(root, layer->rank, layer->axis, layer->count);
  const auto added = add ? affineOf(*add, layer->rank, layer->axis, layer->count) : std::nullopt;
  auto bias = added ? added->shift : biasOf(*node, layer->count);
  if (!affine || !bias || (add && !added))
    return rewriter.decline("it is not one constant scale and shift for each channel");
  for (auto [term, scale, shift] : llvm::zip(*bias, affine->scale, affine->shift))
    term = term * scale + shift;
  const ElementType type = layer->weight.elementType();
  const bool needsAdd = node->opType() == "MatMul" && (add || affine->shifts());
  if (needsAdd && !add &&
      (root.opType() != "BatchNormalization" || layer->rank != 2 || rewriter.rankOf(node->operand(0)) != 2))
    return rewriter.noMatch();
  Value *weight = scaledWeight(*node, *affine, layer->channelOf, rewriter);
  if (!add)
    return replaceLayer(*node, node->operand(0), weight, *bias, rewriter);
  const Tensor shift = finiteTensor(type, layer->count, *bias);
  if (!weight || !shift)
    return rewriter.decline("the new weights would not fit their type");
  return rewriter.replaceWith(
      rewriter.create("Add", {rewriter.create("MatMul", {node->operand(0), weight}), rewriter.constant(shift)}));
}

// Conv(Affine(x), w, b) -> Conv(x, w * scale, b + w . shift). A shift would also reach the padding, so that needs
// none.
Outcome foldIntoNextConv(Node &conv, Rewriter &rewriter) {
  const Node *node = producerOf(conv.operand(0));
  Value *x = node ? variableOf(*node) : nullptr;
  const auto layer = x && conv.operand(0)->hasOneUse() ? layerOf(conv, rewriter) : std::nullopt;
  const int64_t groups = conv.intAttribute("group", 1);
  if (!layer || groups < 1 || layer->count % groups != 0 ||
      !sameShape(rewriter.typeOf(x), rewriter.typeOf(conv.operand(0))))
    return rewriter.noMatch();
  if (endsActivation(*node))
    return rewriter.decline("runtimes fuse it into the activation before it");
  const int64_t width = layer->weight.dims()[1], row = layer->weight.numElements() / layer->count;
  const auto affine = affineOf(*node, layer->rank, 1, width * groups);
  auto bias = biasOf(conv, layer->count);
  const auto window = ops::Window::of(conv, layer->rank - 2);
  if (!affine || !bias || !window)
    return rewriter.decline("it is not one constant scale and shift for each channel");
  if (affine->shifts() && (window->same || llvm::any_of(window->pads, [](int64_t pad) { return pad != 0; })))
    return rewriter.decline("the shift does not apply to the padding");
  // Taking a large offset away after the products, rather than before, would lose the digits that matter.
  for (auto [scale, shift] : llvm::zip(affine->scale, affine->shift))
    if (std::abs(shift) > std::abs(scale) * (bitWidth(layer->weight.elementType()) < 32 ? 0 : 256))
      return rewriter.decline("the shift is too large for the precision");
  const auto channelOf = byGroupedColumn(layer->weight, groups);
  Reals values(row);
  for (int64_t channel = 0; affine->shifts() && channel < layer->count; ++channel) {
    layer->weight.readReals(channel * row, values);
    for (int64_t i = 0; i < row; ++i)
      (*bias)[channel] += values[i] * affine->shift[channelOf(channel * row + i)];
  }
  return replaceLayer(conv, x, scaledWeight(conv, *affine, channelOf, rewriter), *bias, rewriter);
}

} // namespace

Patterns affinePatterns() {
  return {
      {"fold-into-layer", "Fold BatchNormalization, a scale or a bias into the layer before it",
       "BatchNormalization Add Sub Mul Div", foldIntoLayer},
      {"fold-into-next-conv", "Fold BatchNormalization, a scale or a bias into the Conv after it", "Conv",
       foldIntoNextConv},
  };
}

} // namespace onnxopt
