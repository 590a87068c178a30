#include "Compression/Find/Placement.h"

#include "Compression/Find/Bounds.h"
#include "Compression/Formats/Forms.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

using ops::IntegerForm, ops::Role;

bool isDequantized(const Value *value) { return producerOf(value, "DequantizeLinear") != nullptr; }

IntegerForm integerFormOf(Node &node) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || node.results().size() != 1)
    return IntegerForm::None;
  if (const auto resize = ops::Resize::match(node)) {
    const bool onlyPicks = node.stringAttribute("mode", "nearest") == "nearest" && !resize->crops;
    return onlyPicks ? IntegerForm::SharesScale : IntegerForm::None;
  }
  return row->integerForm;
}

/// An NPU rescales in none of these.
bool keepsRangeOfData(Node &node) {
  if (const auto pad = ops::Pad::match(node))
    return addsNoNewNumber(*pad);
  const auto resize = ops::Resize::match(node);
  return ops::rearranges(node) || (resize && !resize->crops && node.stringAttribute("mode") != "cubic");
}

/// ONNX Runtime's kernel on integers for an elementwise operator, such as QLinearSigmoid.
bool hasIntegerKernel(const Node &node, const targets::Target &target) {
  const std::string kernel = ("QLinear" + node.opType()).str();
  return ops::isElementwise(node) && ops::hasRole(node, 0, Role::Data) && node.domain().empty() &&
         ops::findVendorRow("com.microsoft", kernel) &&
         target.runs({"com.microsoft", kernel, 1, {ElementType::UInt8}});
}

/// Whether a constant loses nothing in that coding, as a single number does.
bool hasExactCodes(const Tensor &constant, const Coding &coding) {
  constexpr int64_t mostElements = 1 << 16;
  constexpr double tolerance = 1e-3;
  if (!constant || constant.numElements() == 0 || constant.numElements() > mostElements)
    return false;
  const double step = coding.stepOf(rangeOfConstant(constant));
  return llvm::all_of(constant.reals(),
                      [&](double number) { return std::abs(std::remainder(number / step, 1)) < tolerance; });
}

class Placer {
public:
  Placer(Graph &graph, const PlacementRequest &request, PassContext &context)
      : graph(graph), request(request), settings(request.settings), shapes(context.shapes()), forms(context) {}

  /// A node between layers runs on integers if its operands can come as such, and its result is wanted as such.
  std::vector<IntegerNode> aroundKernels() {
    std::vector<IntegerNode> candidates;
    for (Node &node : graph.nodes()) {
      if (!isLayer(node) && !canJoin(node))
        continue;
      const bool sharesScale = integerFormOf(node) == IntegerForm::SharesScale;
      Node *activation = sharesScale ? nullptr : activationAfter(node);
      Value *result = (activation ? activation : &node)->result();
      candidates.push_back({&node, dataOf(node), {result}, activation, sharesScale});
      const bool followsConv = isLayer(node) ? isOp(node, "Conv") : readsConvolved(node);
      available[result] = followsConv;
    }
    std::vector<IntegerNode> placed;
    llvm::DenseSet<const Value *> wanted;
    for (IntegerNode &each : llvm::reverse(candidates)) {
      // These kernels give nothing but integers.
      const bool givesIntegers = isOp(*each.node, "Conv") || (settings.usesOperators && isOp(*each.node, "MatMul"));
      if (!givesIntegers && !wanted.contains(each.results.front())) {
        if (!isLayer(*each.node))
          continue;
        each = {each.node, each.operands};
      }
      for (const unsigned index : each.operands)
        wanted.insert(each.node->operand(index));
      placed.push_back(each);
    }
    std::ranges::reverse(placed);
    return placed;
  }

  /// The runtime merges a layer with what follows, up to the next quantizer. It gives integers only if a residual
  /// connection that is added on the way, and a pool that ends the chain, take them too.
  std::vector<IntegerNode> beforeLayers() const {
    std::vector<IntegerNode> placed;
    for (Node &node : graph.nodes()) {
      if (!isFree(node))
        continue;
      const bool averages = (ops::is(node, ops::Kind::Pooling) && integerFormOf(node) == IntegerForm::Rescales) ||
                            averagesAllPixels(node, shapes);
      if (isLayer(node) || (averages && !settings.coding.isFloat8() && followsConvolution(node.operand(0))))
        placed.push_back({&node, {0}});
      else if (const std::optional<unsigned> residual = residualOf(node))
        placed.push_back({&node, {*residual}});
    }
    return placed;
  }

  std::vector<IntegerNode> aroundEveryNode() const {
    std::vector<IntegerNode> placed;
    NodeSet merged;
    for (Node &node : graph.nodes()) {
      if (merged.contains(&node) || !isFree(node) || !computesOnFloats(node, shapes) || !hasIntegerForm(node))
        continue;
      IntegerNode own = {&node};
      for (const unsigned index : llvm::seq<unsigned>(isLayer(node) ? 1 : node.operands().size()))
        if (isFloat(node.operand(index)) && takesQuantizer(node, index))
          own.operands.push_back(index);
      if (own.operands.empty())
        continue;
      own.sharesScale = integerFormOf(node) == IntegerForm::SharesScale || keepsRangeOfData(node);
      if (!own.sharesScale && node.results().size() == 1)
        own.activation = activationAfter(node);
      merged.insert(own.activation);
      for (Value *result : (own.activation ? own.activation : &node)->results())
        if (isFloat(result) && result->isUsed())
          own.results.push_back(result);
      placed.push_back(own);
    }
    return placed;
  }

private:
  bool isFloat(const Value *value) const { return shapes.elementTypeOf(value) == ElementType::Float; }
  bool isFree(const Node &node) const {
    return !node.isKept() && !request.excluded.contains(node) && !settings.staysInFloats(node);
  }
  bool isLayer(const Node &node) const { return request.layers.contains(&node) && isFree(node); }

  static SmallVector<unsigned, 2> dataOf(const Node &node) {
    SmallVector<unsigned, 2> data;
    while (node.operand(data.size()) && ops::hasRole(node, data.size(), Role::Data))
      data.push_back(data.size());
    return data;
  }

  Node *activationAfter(const Node &node) const {
    Node *user = node.result()->soleUser();
    const auto clip = user && isFree(*user) ? ops::Clip::match(*user) : std::nullopt;
    const bool holdsZero = clip && clip->low.value_or(0) <= 0 && clip->high.value_or(0) >= 0;
    return holdsZero && clip->data() == node.result() ? user : nullptr;
  }

  bool readsConvolved(const Node &node) const {
    return llvm::any_of(node.operands(), [&](const Value *operand) { return available.lookup(operand); });
  }

  /// A convolution gives integers anyway, so the activations after it gain by their kernels. A matrix product can
  /// give floats, which lose less.
  bool canJoin(Node &node) const {
    if (!isFree(node) || !isFloat(node.result()))
      return false;
    const bool isBetweenConvs = readsConvolved(node);
    const bool hasKernel = hasIntegerKernel(node, forms.target) || averagesAllPixels(node, shapes) ||
                           (forms.hasVendorKernels && !settings.coding.isSymmetric && Ramp::of(node));
    if (integerFormOf(node) == IntegerForm::None && !(isBetweenConvs && hasKernel))
      return false;
    return llvm::all_of(dataOf(node), [&](unsigned index) {
      return available.contains(node.operand(index)) ||
             (isBetweenConvs && hasKernel && hasExactCodes(constantOf(node.operand(index)), settings.coding));
    });
  }

  bool isConvolved(const Value *value) const {
    return value->producer() && isOp(*value->producer(), "Conv") && isLayer(*value->producer());
  }

  bool followsConvolution(const Value *value) const {
    constexpr int mostSteps = 3;
    for (int step = 0; step < mostSteps && value->producer() && ops::isElementwise(*value->producer()); ++step)
      value = value->producer()->operand(0);
    return isConvolved(value);
  }

  /// The operand of an Add that bypasses the convolution which gives the other. If both come from one, it is that
  /// whose layer reads the earlier value.
  std::optional<unsigned> residualOf(const Node &node) const {
    if (!isOp(node, "Add") || llvm::any_of(node.operands(), [](Value *each) { return !!constantOf(each); }))
      return std::nullopt;
    const Value *first = node.operand(0), *second = node.operand(1);
    if (isConvolved(first) != isConvolved(second))
      return isConvolved(first) ? 1 : 0;
    if (!isConvolved(first))
      return std::nullopt;
    const Node *beforeFirst = first->producer()->operand(0)->producer(),
               *beforeSecond = second->producer()->operand(0)->producer();
    auto isHere = [&](const Node *each) { return each && &each->graph() == &graph; };
    return isHere(beforeFirst) && (!isHere(beforeSecond) || beforeSecond->isBefore(*beforeFirst)) ? 1 : 0;
  }

  bool hasIntegerForm(Node &node) const {
    using enum ops::Kind;
    if (!ops::rowOf(node) ||
        llvm::is_contained({Recurrent, Attention, Quantization, Generator, ControlFlow, Container},
                           ops::kindOf(node)))
      return false;
    // What has been quantized before stays as it is.
    auto isStoredAsCodes = [](const Value *operand) {
      return isDequantized(operand) && constantOf(operand->producer()->operand(0));
    };
    if (runsOnIntegers(node, shapes) || llvm::any_of(node.operands(), isStoredAsCodes))
      return false;
    // A layer whose weight was left in floats has been left for a reason.
    const auto layer = ops::LinearLayer::match(node);
    const bool hasLargeWeight = layer && constantOf(layer->weight()) && constantOf(layer->weight()).rank() > 1 &&
                                constantOf(layer->weight()).numElements() >= leastElements;
    return isLayer(node) || !hasLargeWeight;
  }

  static bool takesQuantizer(const Node &node, unsigned index) {
    // The mean of a BatchNormalization is more than a number or two.
    const Role role = ops::rowOf(node)->roleOf(index);
    return llvm::is_contained({Role::Data, Role::Weight, Role::Bias, Role::Divisor}, role) ||
           ops::is(node, ops::Kind::Normalization);
  }

  Graph &graph;
  const PlacementRequest &request;
  const StaticSettings &settings;
  Shapes &shapes;
  const Forms forms;
  /// The values that can come as integers, and whether they stem from a convolution.
  llvm::DenseMap<const Value *, bool> available;
};

} // namespace

bool StaticSettings::canBeStatic(const Reader &reader) const {
  // ONNX Runtime has no kernel for it.
  const bool isTransposedConv =
      placement != Placement::Kernels && isOp(*reader.node, "ConvTranspose") && reader.layout.groups == 1;
  if ((reader.kind != Reader::Kind::Product && reader.kind != Reader::Kind::Convolution && !isTransposedConv) ||
      reader.type != ElementType::Float)
    return false;
  const auto layer = ops::LinearLayer::match(*reader.node);
  if (!(layer->productFactor > 0) || !std::isfinite(layer->productFactor))
    return false;
  if (!layer->bias())
    return true;
  const Tensor bias = constantOf(layer->bias());
  const int64_t channels = reader.layout.rows();
  return bias && bias.isNumeric() &&
         (bias.numElements() == 1 || (bias.numElements() == channels && bias.dims().back() == channels));
}

std::vector<IntegerNode> placeQuantizers(Graph &graph, const PlacementRequest &request, PassContext &context) {
  Placer placer(graph, request, context);
  if (request.settings.placement == Placement::Kernels)
    return placer.aroundKernels();
  return request.settings.placement == Placement::LayerInputs ? placer.beforeLayers() : placer.aroundEveryNode();
}

std::vector<IntegerNode> placeQuantizers(const PlacementRequest &request, PassContext &context) {
  std::vector<IntegerNode> all;
  context.model().graph().walk(
      [&](Graph &graph) { llvm::append_range(all, placeQuantizers(graph, request, context)); });
  return all;
}

bool mayJoinLayers(Node &node) {
  return integerFormOf(node) != IntegerForm::None || ops::Clip::match(node) || Ramp::of(node) ||
         isOp(node, "ReduceMean") || hasIntegerKernel(node, targets::defaultTarget());
}

bool averagesAllPixels(Node &node, Shapes &shapes) {
  const auto mean = isOp(node, "ReduceMean") ? ops::Reduce::match(node) : std::nullopt;
  const int64_t rank = shapes.rankOf(node.operand(0));
  return mean && mean->keepDims && rank > 2 &&
         mean->axes(rank) == Integers(llvm::to_vector(llvm::seq<int64_t>(2, rank)));
}

bool addsNoNewNumber(const ops::Pad &pad) {
  return pad.fill == 0 || pad.node->stringAttribute("mode", "constant") != "constant";
}

bool runsOnIntegers(Node &node, Shapes &shapes) {
  auto isQuantizer = [](const Use &use) { return use.user() && isOp(*use.user(), "QuantizeLinear"); };
  auto isQuantized = [&](const Value *result) {
    if (Node *user = result ? result->soleUser() : nullptr; user && ops::Clip::match(*user))
      result = user->result();
    return !isReal(shapes.elementTypeOf(result)) || llvm::all_of(result->uses(), isQuantizer);
  };
  if (const Node *before = ops::Clip::match(node) ? node.operand(0)->producer() : nullptr;
      before && llvm::any_of(before->operands(), isDequantized))
    return llvm::all_of(node.results(), isQuantized);
  return llvm::any_of(node.operands(), isDequantized) && llvm::all_of(node.results(), isQuantized);
}

bool computesOnFloats(const Node &node, Shapes &shapes) {
  auto isFloat = [&](const Value *value) { return isReal(shapes.elementTypeOf(value)); };
  return llvm::any_of(node.operands(), isFloat) && !ops::is(node, ops::Kind::Generator) &&
         !ops::is(node, ops::Kind::Quantization) && !targets::isArithmeticOnShapes(node, shapes) &&
         llvm::any_of(node.operands(), [](const Value *operand) { return operand && !constantOf(operand); });
}

} // namespace onnxopt::compression
