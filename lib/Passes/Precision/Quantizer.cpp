#include "Precision/Quantizer.h"

namespace onnxopt {

using namespace builders;

namespace {

/// An activation's integers take 255 steps, or 127 each way if they are centred on 0.
constexpr double stepsInAll = 255, stepsEachWay = 127, middleOfUInt8 = 128;
constexpr float smallestStep = 1e-12F;

ops::IntegerForm integerFormOf(Node &node) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || node.results().size() != 1)
    return ops::IntegerForm::None;
  if (const auto resize = ops::Resize::match(node)) {
    const bool onlyPicks = node.stringAttribute("mode", "nearest") == "nearest" && !resize->crops;
    return onlyPicks ? ops::IntegerForm::SharesScale : ops::IntegerForm::None;
  }
  return row->integerForm;
}

bool sharesScale(Node &node) { return integerFormOf(node) == ops::IntegerForm::SharesScale; }

/// The operands that are quantized if the node is; none for a node that cannot be.
ArrayRef<Value *> dataOf(Node &node) {
  if (integerFormOf(node) == ops::IntegerForm::None && !Layer::of(node))
    return {};
  size_t count = 0;
  while (node.operand(count) && ops::hasRole(node, count, ops::Role::Data))
    ++count;
  return node.operands().take_front(count);
}

Node *activationAfter(Node &node) {
  Node *user = node.result()->soleUser();
  const auto clip = user && !user->isKept() && !sharesScale(node) ? ops::Clip::match(*user) : std::nullopt;
  return clip && clip->data() == node.result() && clip->low.value_or(0) <= 0 && clip->high.value_or(0) >= 0
             ? user
             : nullptr;
}

} // namespace

Value *dequantize(const Tensor &integers, const Tensor &scale, const Tensor &zeroPoint, int64_t axis,
                  Rewriter &rewriter) {
  SmallVector<Attribute> attributes;
  if (scale.rank() != 0)
    attributes.push_back(Attribute::ofInt("axis", axis));
  return rewriter.create(
      "DequantizeLinear",
      {rewriter.constant(integers), rewriter.constant(scale), zeroPoint ? rewriter.constant(zeroPoint) : nullptr},
      attributes);
}

bool Quantizer::mayQuantize(Node &node) { return !dataOf(node).empty() || ops::Clip::match(node); }

Quantizer::Quantizer(Graph &graph, QuantizeSettings settings, Shapes &shapes,
                     function_ref<bool(const Node &)> isExcluded)
    : settings(settings) {
  std::vector<Step> candidates;
  for (Node &node : graph.nodes())
    if (!dataOf(node).empty() && !node.isKept() && !isExcluded(node) &&
        shapes.elementTypeOf(node.result()) == ElementType::Float) {
      Node *activation = activationAfter(node);
      candidates.push_back({&node, activation && !isExcluded(*activation) ? activation : nullptr, false});
    }
  auto resultOf = [](const Step &step) { return (step.activation ? step.activation : step.node)->result(); };

  // A node between layers runs on integers if its operands can come as such, and its result is wanted as such.
  llvm::DenseSet<const Value *> available, wanted;
  for (const Step &step : candidates)
    if (Layer::of(*step.node) ||
        llvm::all_of(dataOf(*step.node), [&](Value *operand) { return available.contains(operand); }))
      available.insert(resultOf(step));
  for (Step &step : llvm::reverse(candidates)) {
    step.quantizesResult = step.node->opType() == "Conv" ||
                           (settings.usesOperators && step.node->opType() == "MatMul") ||
                           wanted.contains(resultOf(step));
    if (!Layer::of(*step.node) && !(step.quantizesResult && available.contains(resultOf(step))))
      continue;
    wanted.insert_range(dataOf(*step.node));
    observed.insert_range(dataOf(*step.node));
    if (step.quantizesResult)
      observed.insert(resultOf(step));
    steps.push_back(step);
  }
  std::ranges::reverse(steps);
}

Quantizer::Quantized Quantizer::parametersFor(const Statistics &statistics, Rewriter &rewriter) const {
  const double low = std::min(statistics.low, 0.0), high = std::max(statistics.high, 0.0);
  const double exactStep = settings.isSymmetric ? std::max(-low, high) / stepsEachWay : (high - low) / stepsInAll;
  const double step = std::max(static_cast<float>(exactStep), smallestStep);
  const double unsignedZero =
      settings.isSymmetric ? middleOfUInt8 : std::min(std::nearbyint(-low / step), stepsInAll);
  const double zero = settings.isSigned ? unsignedZero - middleOfUInt8 : unsignedZero;
  return {nullptr, rewriter.constant(Tensor::ofReals(ElementType::Float, {}, step)),
          rewriter.constant(Tensor::ofReals(settings.activationType(), {}, zero)), nullptr, step};
}

Quantizer::Quantized Quantizer::finish(Quantized value, Rewriter &rewriter) const {
  value.reals = rewriter.create("DequantizeLinear", {value.integers, value.scale, value.zeroPoint});
  return value;
}

Quantizer::Quantized Quantizer::quantized(Value *value, Quantized parameters, Rewriter &rewriter) const {
  parameters.integers = rewriter.create("QuantizeLinear", {value, parameters.scale, parameters.zeroPoint});
  return finish(parameters, rewriter);
}

/// Returns the result as reals, or else sets the integers of `output`.
Value *Quantizer::buildLayer(const Layer &layer, const QuantizedLayer &weights, const Quantized &input,
                             Quantized &output, Rewriter &rewriter) const {
  const Node &node = *layer.node;
  if (!settings.usesOperators)
    return rewriter
        .recreate(node,
                  {input.reals,
                   dequantize(weights.weight, weights.scale, weights.zeroPoint, layer.weightOutputAxis, rewriter),
                   weights.bias ? dequantize(weights.bias, weights.biasScale, {}, 0, rewriter) : nullptr})
        .result();
  Value *bias = weights.bias ? rewriter.constant(weights.bias) : nullptr;
  if (node.opType() == "Gemm") {
    // ONNX has no QLinearGemm.
    Value *weight =
        rewriter.constant(layer.weightOutputAxis == 0 ? weights.weight.transposed({1, 0}) : weights.weight);
    Value *sums = rewriter.create("MatMulInteger", {input.integers, weight, input.zeroPoint});
    Value *reals =
        ops::Cast::build(rewriter, bias ? rewriter.create("Add", {sums, bias}) : sums, ElementType::Float);
    return rewriter.create("Mul", {reals, rewriter.constant(weights.biasScale)});
  }
  output.integers = rewriter.create(("QLinear" + node.opType()).str(),
                                    {input.integers, input.scale, input.zeroPoint,
                                     rewriter.constant(weights.weight), rewriter.constant(weights.scale),
                                     rewriter.constant(weights.zeroPoint), output.scale, output.zeroPoint, bias},
                                    node.attributes());
  return nullptr;
}

void Quantizer::applyStep(const Step &step, const llvm::DenseMap<const Value *, Statistics> &statistics,
                          Rewriter &rewriter) {
  Node &node = *step.node, &last = step.activation && step.quantizesResult ? *step.activation : node;
  auto statisticsOf = [&](const Value *value) -> const Statistics & {
    return statistics.at(originals.lookup_or(value, value));
  };
  if (!llvm::all_of(dataOf(node), [&](Value *operand) { return statisticsOf(operand).isUsable(); }) ||
      (step.quantizesResult && !statisticsOf(last.result()).isUsable()))
    return rewriter.context().warn(node.describe() + " stays in float32, as the samples give it no finite range");
  rewriter.insertBefore(node);
  SmallVector<Value *> operands(node.operands());
  for (auto [index, operand] : llvm::enumerate(dataOf(node))) {
    if (!known.contains(operand))
      known[operand] = quantized(operand, parametersFor(statisticsOf(operand), rewriter), rewriter);
    operands[index] = known[operand].reals;
  }
  const Quantized input = known[node.operand(0)];
  Quantized output;
  if (sharesScale(node))
    output = input;
  else if (step.quantizesResult)
    output = parametersFor(statisticsOf(last.result()), rewriter);
  Value *reals = nullptr;
  if (const auto layer = Layer::of(node)) {
    const auto weights =
        QuantizedLayer::of(*layer, settings.weights, input.step, statisticsOf(node.operand(0)).channelMeans);
    if (!weights)
      return rewriter.context().warn(node.describe() + " stays in float32, as its weights are not finite");
    reals = buildLayer(*layer, *weights, input, output, rewriter);
  } else if (settings.usesOperators && sharesScale(node) &&
             targetRuns(node.opType(), settings.activationType(), rewriter)) {
    operands[0] = input.integers;
    output.integers = rewriter.recreate(node, operands).result();
  } else {
    reals = rewriter.recreate(node, operands).result();
  }
  if (!step.quantizesResult) {
    originals[reals] = node.result();
    return rewriter.replace(node, reals);
  }
  output = reals ? quantized(reals, output, rewriter) : finish(output, rewriter);
  // An asymmetric range clips by itself.
  if (&last != &node && settings.isSymmetric) {
    SmallVector<Value *> bounds(last.operands());
    bounds[0] = output.reals;
    rewriter.insertBefore(last);
    output = quantized(rewriter.recreate(last, bounds).result(), output, rewriter);
  }
  known[output.reals] = output;
  originals[output.reals] = last.result();
  rewriter.replace(last, output.reals);
}

void Quantizer::apply(const llvm::DenseMap<const Value *, Statistics> &statistics, Rewriter &rewriter) {
  for (const Step &step : steps)
    applyStep(step, statistics, rewriter);
}

} // namespace onnxopt
