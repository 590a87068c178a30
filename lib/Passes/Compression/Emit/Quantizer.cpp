#include "Compression/Emit/Quantizer.h"

#include "Compression/Emit/Bias.h"
#include "Compression/Find/Bounds.h"

#include <cmath>

namespace onnxopt::compression {

using namespace builders;

namespace {

/// An NPU takes no narrower range.
constexpr double leastExtent = 1e-4;

/// An NPU has these curves as tables, whose results have just this scale.
std::optional<Range> prescribedRangeOf(const Node &node, const Coding &coding) {
  const double numCodes = std::ldexp(1, static_cast<int>(bitWidth(coding.type)));
  if (coding.isSymmetric)
    return std::nullopt;
  if (isOp(node, "Sigmoid") || isOp(node, "Softmax"))
    return Range{0, 1 - 1 / numCodes};
  return isOp(node, "Tanh") ? std::optional(Range{-1, 1 - 2 / numCodes}) : std::nullopt;
}

Range withStepOfOne(Range range, const Coding &coding) {
  return {std::floor(range.low), coding.numSteps() + (coding.isSymmetric ? 0 : std::floor(range.low))};
}

bool isSmallWholeNumber(const Value *value) {
  const std::optional<double> number = matchers::scalarOf(value);
  return number && *number == std::trunc(*number) && std::abs(*number) <= stepsEachWay;
}

/// Whether the operand is added to the product of the first two, and so takes the scale of that in int32.
bool isIntegerBias(const Node &node, unsigned index) {
  return index == 2 && ops::hasRole(node, index, ops::Role::Bias) && constantOf(node.operand(index)) &&
         !isOp(node, "BatchNormalization");
}

/// An NPU takes a weight of 16 bits only if it is centred on 0.
Coding codingOfOperand(const Node &node, unsigned index, Coding coding) {
  coding.isSymmetric |=
      coding.isWide() && ops::hasRole(node, index, ops::Role::Weight) && constantOf(node.operand(index));
  return coding;
}

} // namespace

/// An NPU may be off by one code, which must not turn a mask's 0 into true. So there each code is a whole number.
bool Quantizer::mustStayWhole(const Value *value) const {
  return ranges.lookup(value).isWhole && matchers::magnifierOfRounding(value);
}

Range Quantizer::rangeOf(const Value *value, const Coding &coding) const {
  const Tensor constant = constantOf(value);
  if (constant)
    return rangeOfConstant(constant);
  Range range = ranges.lookup(value).in(coding);
  if (settings.placement != Placement::EveryNode || !range.isUsable())
    return range;
  if (const auto prescribed = value->producer() ? prescribedRangeOf(*value->producer(), coding) : std::nullopt)
    return *prescribed;
  if (mustStayWhole(value))
    return withStepOfOne(range, coding);
  range.high = std::max(range.high, range.low + leastExtent);
  return range;
}

double Quantizer::stepOf(const Value *value, const Coding &coding) const {
  const auto found = known.find(keyOf(value, coding));
  return found != known.end() ? found->second.step : coding.stepOf(rangeOf(value, coding));
}

float Quantizer::stepOfBias(const Node &node, const Coding &coding) const {
  return static_cast<float>(stepOf(node.operand(0), coding)) *
         static_cast<float>(stepOf(node.operand(1), codingOfOperand(node, 1, coding)));
}

Refusal Quantizer::checkConstant(const Node &node, unsigned index, const Coding &coding) const {
  constexpr double leastStepsOfDivisor = 16;
  const Tensor constant = constantOf(node.operand(index));
  if (!ops::hasRole(node, index, ops::Role::Divisor))
    return {};
  const double least = leastStepsOfDivisor * stepOf(node.operand(index), coding);
  return Refusal::unless(llvm::all_of(constant.reals(), [&](double number) { return std::abs(number) >= least; }),
                         "no one scale fits all its divisors");
}

Refusal Quantizer::check(const IntegerNode &placed, const Coding &coding) const {
  const Node &node = *placed.node;
  auto values = llvm::map_to_vector(placed.operands, [&](unsigned index) { return node.operand(index); });
  if (!placed.sharesScale)
    llvm::append_range(values, placed.results);
  if (llvm::any_of(values, [&](const Value *value) { return !rangeOf(value, coding).isUsable(); }))
    return Refusal("the samples give it nothing but zeros, or numbers that are not finite");
  if (llvm::any_of(values, [&](const Value *value) { return ranges.lookup(value).holdsMaskValue; }))
    return Refusal("no one scale fits both a mask's value and the other numbers");
  if (const auto layer = layers.find(&node); layer != layers.end()) {
    const Bias bias(*layer->second.reader, layer->second.weight->encoding, stepOf(node.operand(0), coding));
    const bool staysFloat = settings.placement == Placement::LayerInputs;
    return Refusal::unless(staysFloat || bias.fits(), "its bias does not fit int32");
  }
  for (const unsigned index : placed.operands)
    if (Refusal refusal = constantOf(node.operand(index)) ? checkConstant(node, index, coding) : Refusal())
      return refusal;
  if (settings.placement != Placement::EveryNode || ops::is(node, ops::Kind::Normalization))
    return {};
  for (const Value *value : values)
    if (!constantOf(value) && !ranges.lookup(value).isWhole)
      if (const Node *magnifier = matchers::magnifierOfRounding(value))
        return Refusal(magnifier->describe() + " needs the exact numbers");
  return {};
}

Quantized Quantizer::quantized(Value *value, const Coding &coding) {
  if (const auto found = known.find(keyOf(value, coding)); found != known.end())
    return found->second;
  const Tensor constant = constantOf(value);
  return known[keyOf(value, coding)] =
             constant ? Quantized::ofConstant(constant, rangeOfConstant(constant), coding, rewriter)
                      : Quantized::forRange(rangeOf(value, coding), coding, rewriter).ofFloats(value, rewriter);
}

Value *Quantizer::quantizedOperand(const Node &node, unsigned index, const Coding &coding) {
  const Tensor constant = constantOf(node.operand(index));
  if (isSmallWholeNumber(node.operand(index)) && mustStayWhole(node.result())) {
    const Range range = withStepOfOne(rangeOfConstant(constant), coding);
    return Quantized::ofConstant(constant, range, coding, rewriter).floats;
  }
  const Tensor bias = isIntegerBias(node, index) ? constant : Tensor();
  const float step = bias ? stepOfBias(node, coding) : 0;
  // Beside two operands of 16 bits it may not fit, and is then held as they are.
  if (!bias || rangeOfConstant(bias).peak() > largestBias * step)
    return quantized(node.operand(index), codingOfOperand(node, index, coding)).floats;
  std::vector<double> codes = bias.reals();
  for (double &code : codes)
    code = std::nearbyint(code / step);
  return rewriter.create("DequantizeLinear",
                         {rewriter.constant(Tensor::ofReals(ElementType::Int32, bias.dims(), codes)),
                          scalar(rewriter, ElementType::Float, step)});
}

/// Returns the result as floats, or else sets the integers of `output`.
Value *Quantizer::buildLayer(const StaticLayer &layer, const Quantized &input, Quantized &output) const {
  const Reader &reader = *layer.reader;
  Node &node = *reader.node;
  StoredWeight &weight = *layer.weight;
  const Channels channels = weight.channelsFor(reader);
  const Bias bias(reader, weight.encoding, input.step);
  // A DequantizeLinear outside a body is not fused, and one inside would need a copy of the weight.
  const bool isSharedByGraphs = &weight.home != &node.graph() && forms.hasIntegerProduct &&
                                settings.placement == Placement::Kernels && !settings.codingOf(node).isWide() &&
                                weight.encoding.format.grid.isPerChannel();
  if (!settings.usesOperators && !isSharedByGraphs) {
    const Term floats = channels.dequantized(reader.layout, reader.dims, bias.weightFactor);
    // An accelerator that takes no such DequantizeLinear by itself needs it as a part of the layer.
    const bool hasIntegerBias = settings.placement == Placement::EveryNode ||
                                (settings.placement == Placement::Kernels && forms.hasIntegerBias);
    const Term terms = hasIntegerBias ? bias.dequantized(rewriter) : bias.in(ElementType::Float, rewriter);
    return rewriter.recreate(node, {input.floats, floats.value(), terms.value()}, {}, {"alpha", "beta"}).result();
  }
  // ONNX has no QLinearGemm.
  if (node.opType() == "Gemm" || !output.scale) {
    const Term codes = channels.codesInColumns(), data(rewriter, input.integers);
    const Term rows = node.intAttribute("transA", 0) != 0 ? op("Transpose", data) : data;
    const Term sums = op("MatMulInteger", {rows, codes, {rewriter, input.zeroPoint}});
    const Term floats = plusOptional(sums, bias.in(ElementType::Int32, rewriter)).cast(ElementType::Float);
    return (floats * bias.scalesIn(rewriter)).value();
  }
  const Term codes = channels.codes(reader.layout, reader.dims), scales = channels.scales(bias.weightFactor),
             zeros = channels.zeroPoints();
  output.integers =
      rewriter.create(("QLinear" + node.opType()).str(),
                      {input.integers, input.scale, input.zeroPoint, codes.value(), scales.value(), zeros.value(),
                       output.scale, output.zeroPoint, bias.in(ElementType::Int32, rewriter).value()},
                      node.attributes());
  return nullptr;
}

/// ONNX Runtime has no HardSigmoid on integers. An Add has one, whose range clips as the ramp does. The codes of
/// its result are those of the gate, under another scale.
Value *Quantizer::buildRamp(const Node &node, const Quantized &input, const Coding &coding) const {
  const Ramp ramp = *Ramp::of(node);
  const Tensor shift = Tensor::ofReals(ElementType::Float, {}, ramp.offset / ramp.slope);
  Value *shifted = rewriter.create(
      "Add", {input.floats, Quantized::ofConstant(shift, rangeOfConstant(shift), coding, rewriter).floats});
  const Quantized ofRamp = Quantized::forRange({0, 1 / ramp.slope}, coding, rewriter);
  return rewriter.create("QuantizeLinear", {shifted, ofRamp.scale, ofRamp.zeroPoint});
}

/// Returns the results as floats, or else sets the integers of `output`.
SmallVector<Value *> Quantizer::build(const IntegerNode &placed, ArrayRef<Value *> operands, const Quantized &input,
                                      Quantized &output) const {
  Node &node = *placed.node;
  const Coding coding = settings.codingOf(node);
  if (const auto layer = layers.find(&node); layer != layers.end())
    return {buildLayer(layer->second, input, output)};
  if (settings.usesOperators && placed.sharesScale && targetRuns(node.opType(), coding.type, rewriter)) {
    output.integers = withFirstOperand(node, input.integers, rewriter).result();
    return {nullptr};
  }
  if (settings.placement == Placement::Kernels && Ramp::of(node)) {
    const Quantized gate = Quantized::forRange({0, 1}, coding, rewriter);
    Value *codes = buildRamp(node, input, coding);
    if (isOp(node, "HardSwish"))
      return {rewriter.create("Mul", {input.floats, gate.ofIntegers(codes, rewriter).floats})};
    output = gate;
    output.integers = codes;
    return {nullptr};
  }
  if (settings.placement == Placement::Kernels && averagesAllPixels(node, rewriter.shapes()))
    return {rewriter.create("GlobalAveragePool", input.floats)};
  return SmallVector<Value *>(rewriter.recreate(node, operands).results());
}

/// `floats` is null if `output` has its integers.
void Quantizer::replaceResult(const IntegerNode &placed, Value &result, Value *floats, Quantized output) {
  // An asymmetric range clips by itself.
  const bool keepsActivation = placed.activation && settings.coding.isSymmetric;
  const bool fusesActivation =
      forms.target.has(targets::Quirk::QuantizerSplitsActivation) || settings.placement == Placement::EveryNode;
  if (!floats)
    output = output.ofIntegers(output.integers, rewriter);
  else if (!keepsActivation || !fusesActivation)
    output = output.ofFloats(floats, rewriter);
  if (keepsActivation) {
    rewriter.insertBefore(*placed.activation);
    Value *before = output.floats ? output.floats : floats;
    output = output.ofFloats(withFirstOperand(*placed.activation, before, rewriter).result(), rewriter);
  }
  known[keyOf(output.floats, settings.codingOf(*placed.node))] = output;
  ranges[output.floats] = ranges.lookup(&result);
  rewriter.replace(result, *output.floats);
}

Refusal Quantizer::quantize(const IntegerNode &placed) {
  Node &node = *placed.node;
  const Coding coding = settings.codingOf(node);
  if (Refusal refusal = check(placed, coding))
    return refusal;
  rewriter.insertBefore(node);
  SmallVector<Value *> operands(node.operands());
  for (const unsigned index : placed.operands)
    operands[index] = quantizedOperand(node, index, coding);
  const Quantized input = quantized(node.operand(placed.operands.front()), coding);
  auto outputFor = [&](const Value *result) {
    return placed.sharesScale ? Quantized{input.scale, input.zeroPoint, input.step}
                              : Quantized::forRange(rangeOf(result, coding), coding, rewriter);
  };
  Quantized first = placed.results.empty() ? Quantized() : outputFor(placed.results.front());
  const SmallVector<Value *> built = build(placed, operands, input, first);
  for (auto [own, floats] : llvm::zip(SmallVector<Value *>(node.results()), built)) {
    Value *result = placed.activation ? placed.activation->result() : own;
    if (llvm::is_contained(placed.results, result)) {
      replaceResult(placed, *result, floats, result == placed.results.front() ? first : outputFor(result));
    } else if (result && result->isUsed()) {
      ranges[floats] = ranges.lookup(result);
      rewriter.replace(*result, *floats);
    }
  }
  for (Node *replaced : {placed.activation, &node})
    if (replaced && !replaced->isErased())
      rewriter.erase(*replaced);
  return {};
}

} // namespace onnxopt::compression
