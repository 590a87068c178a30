#include "Precision/Magnitudes.h"

#include "Precision/Masks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <cfloat>
#include <cmath>

namespace onnxopt {

using namespace matchers;

namespace {

using ops::Range, ops::Role;

/// How many terms a sum is taken to have if that is not known.
constexpr double assumedTerms = 1 << 16;
/// Stands for the bound of Sigmoid, Sin and the like.
constexpr Magnitude bounded{.largest = 1};
constexpr Magnitude count{.largest = INT32_MAX, .isCount = true};

/// Other than 0; 1 if there is none.
double smallestIn(const Tensor &tensor) {
  double smallest = INFINITY;
  for (double number : tensor.reals())
    if (number != 0)
      smallest = std::min(smallest, std::abs(number));
  return std::isinf(smallest) ? 1 : smallest;
}

/// Holds for a value that may be either.
Magnitude unionOf(const Magnitude &a, const Magnitude &b) {
  return {std::max(a.largest, b.largest),    std::min(a.smallest, b.smallest),     a.isCount || b.isCount,
          a.isReciprocal || b.isReciprocal,  a.hasPassedLayer || b.hasPassedLayer, a.isSize || b.isSize,
          a.isWideRanging || b.isWideRanging};
}

Magnitude unionOf(ArrayRef<Magnitude> magnitudes) {
  Magnitude all{.largest = 0};
  for (const Magnitude &each : magnitudes)
    all = unionOf(all, each);
  return all;
}

Magnitude powerOf(Magnitude base, double exponent) {
  if (exponent < 0)
    return {.largest = std::max(std::pow(base.smallest, exponent), 1.0), .isReciprocal = true};
  return {.largest = std::pow(std::max(base.largest, 1.0), exponent),
          .smallest = std::pow(std::min(base.smallest, 1.0), exponent),
          .isWideRanging = exponent > 1 || (exponent == 1 && base.isWideRanging)};
}

Magnitude scaledBy(Magnitude value, const Magnitude &constant) {
  value.largest *= constant.largest;
  if (constant.largest < smallestNormalHalf || value.smallest < smallestNormalHalf)
    value.smallest *= constant.largest == 0 ? 1 : constant.largest;
  return value;
}

Magnitude ofProduct(const Node &node, const Magnitude &a, const Magnitude &b) {
  if (constantOf(node.operand(1)))
    return scaledBy(a, b);
  if (constantOf(node.operand(0)))
    return scaledBy(b, a);
  if (node.operand(0) == node.operand(1))
    return powerOf(a, 2);
  if (a.isSize || b.isSize)
    return {.largest = a.largest * b.largest};
  // An integer that multiplies an activation is a mask.
  if (a.isReciprocal || b.isReciprocal || a.isCount != b.isCount)
    return {};
  Magnitude product = unionOf(a, b);
  product.largest = std::min(product.largest, a.largest * b.largest);
  return product;
}

bool isComputedFrom(const Value *value, const Value *source) {
  constexpr size_t maxValues = 64;
  llvm::SmallSetVector<const Value *, 16> reached;
  reached.insert(value);
  for (size_t next = 0; next < std::min(reached.size(), maxValues); ++next)
    if (const Node *node = reached[next] ? reached[next]->producer() : nullptr)
      insertAll(reached, node->operands());
  return reached.contains(source);
}

Magnitude ofQuotient(const Node &node, Magnitude dividend, const Magnitude &divisor) {
  if (const Tensor constant = constantOf(node.operand(1)))
    return scaledBy(dividend, {.largest = 1 / smallestIn(constant)});
  if (constantOf(node.operand(0))) {
    Magnitude quotient = powerOf(divisor, -1);
    quotient.largest *= dividend.largest;
    return quotient;
  }
  // A sum that is divided by a count is a mean, which may still be large. Any other divisor is taken to normalize,
  // unless it has an epsilon and nothing to do with the dividend.
  if (divisor.isCount && !dividend.isCount)
    return {.largest = std::max(dividend.largest / assumedTerms,
                                std::min(dividend.largest, Magnitude::ordinary * Magnitude::ordinary)),
            .isWideRanging = dividend.isWideRanging};
  if (divisor.smallest < smallestNormalHalf && !isComputedFrom(node.operand(1), node.operand(0)))
    return {.largest = dividend.largest / divisor.smallest};
  return {};
}

/// A small term matters only if it is a constant, as an epsilon is, or if all terms are small.
Magnitude ofSum(const Node &node, ArrayRef<Magnitude> terms) {
  // Ordinary terms are taken to give an ordinary sum, or no residual stream would fit.
  constexpr double unusual = 8 * Magnitude::ordinary;
  Magnitude sum = unionOf(terms);
  if (sum.largest > unusual) {
    sum.largest = 0;
    for (const Magnitude &term : terms)
      sum.largest += term.largest;
  }
  if (llvm::none_of(node.operands(), [](const Value *operand) { return static_cast<bool>(constantOf(operand)); })) {
    sum.smallest = 0;
    for (const Magnitude &term : terms)
      sum.smallest = std::max(sum.smallest, term.smallest);
  }
  return sum;
}

/// The most by which one output channel enlarges unrelated inputs: the root of the sum of its squared weights.
double gainOf(const ops::ConstantLayer &layer) {
  constexpr int64_t chunkSize = 1 << 16;
  const ops::ChannelMap channelAt = layer.outputChannelMap();
  const int64_t total = layer.weightTensor.numElements();
  std::vector<double> squares(layer.outputChannels()), chunk;
  for (int64_t first = 0; first < total; first += chunkSize) {
    chunk.resize(std::min(chunkSize, total - first));
    layer.weightTensor.readReals(first, chunk);
    for (auto [offset, weight] : llvm::enumerate(chunk))
      squares[channelAt(first + static_cast<int64_t>(offset))] += weight * weight;
  }
  return std::sqrt(std::ranges::max(squares)) * std::abs(layer.productFactor);
}

/// Whether `output` is computed from `input` by additions or multiplications alone, as a counter is.
bool accumulates(const Value &input, const Value &output) {
  llvm::SetVector<const Value *> reached;
  reached.insert(&output);
  bool changes = false;
  for (size_t next = 0; next != reached.size(); ++next) {
    const Node *node = reached[next] ? reached[next]->producer() : nullptr;
    const ops::Row *row = node ? ops::rowOf(*node) : nullptr;
    if (!row || row->range == Range::Bounded || !(row->isElementwise() || row->rearranges()))
      continue;
    changes |= row->range != Range::NoLarger;
    insertAll(reached, node->operands());
  }
  return changes && reached.contains(&input);
}

} // namespace

Magnitudes::Magnitudes(ElementType type, const Peaks &peaks, PassContext &context)
    : type(type), peaks(peaks), context(context) {
  for (const Value *input : context.model().graph().inputs())
    known[input] = asMeasured(input, {});
  visit(context.model().graph());
}

Magnitude Magnitudes::asMeasured(const Value *value, Magnitude estimate) const {
  const auto found = peaks.find(value);
  // A value that was always 0 has not been exercised.
  if (found == peaks.end() || found->second.magnitude == 0)
    return estimate;
  const double bound = marginOverSamples * found->second.magnitude;
  if (estimate.isWideRanging)
    estimate.largest = std::max({estimate.largest, bound, Magnitude::ordinary * Magnitude::ordinary});
  else if (estimate.isCount || found->second.holdsMask || partlyMeasured.contains(value))
    estimate.largest = std::max(estimate.largest, bound);
  else
    estimate.largest = bound;
  if (bound < marginOverSamples * smallestNormalHalf)
    estimate.smallest = std::min(estimate.smallest, found->second.magnitude);
  estimate.hasPassedLayer &= !estimate.fits(type);
  return estimate;
}

bool Magnitudes::isFloat(const Value *value) const {
  const Type &own = context.shapes().typeOf(value);
  return own.isTensor() && own.elementType() == ElementType::Float;
}

Magnitude Magnitudes::ofConstant(const Tensor &tensor, StringRef name, const Node &reader, size_t index) {
  if (type != ElementType::Float16)
    return {};
  const ops::Row *row = ops::rowOf(reader);
  const Role role = row ? row->roleOf(index) : Role::Data;
  const bool isBound = row && row->range == Range::NoLarger && row->isElementwise() &&
                       (role == Role::Parameter || row->has(ops::Property::Commutative));
  Magnitude magnitude{.largest = largestIn(tensor, {isBound, isBound})};
  if (magnitude.largest >= nearlyInfinite && leadsToSoftmax(reader))
    magnitude.largest = largestIn(tensor, {true, isBound});
  const bool multiplies = role == Role::Weight || role == Role::QuantizationScale || isOp(reader, "Mul");
  if (role == Role::Divisor)
    magnitude.smallest = smallestIn(tensor);
  else if (magnitude.largest != 0 && (tensor.numElements() == 1 || multiplies))
    magnitude.smallest = magnitude.largest;
  // An epsilon or a mask value is no surprise, but a weight that does not fit is.
  const bool isTooLarge = magnitude.largest > largestHalf;
  const bool testsMask = tensor.numElements() == 1 && magnitude.largest >= nearlyInfinite &&
                         ops::has(reader, ops::Property::Predicate);
  if ((isTooLarge && !testsMask) || (!magnitude.fits(type) && tensor.numElements() > 1))
    context.warn(llvm::formatv("{0} does not fit float16, as its {1} magnitude is {2}; {3} stays in float32",
                               quote(name), isTooLarge || role != Role::Divisor ? "largest" : "smallest",
                               llvm::format("%g", isTooLarge ? magnitude.largest : magnitude.smallest),
                               reader.describe()));
  return magnitude;
}

Magnitude Magnitudes::ofOperand(const Node &node, size_t index) {
  const Value *operand = node.operand(index);
  const ops::Row *row = ops::rowOf(node);
  const Role role = row ? row->roleOf(index) : Role::Data;
  const bool staysFloat = role == Role::Sizes || role == Role::Coordinates ||
                          (role == Role::QuantizationScale && row->range == Range::Unknown);
  if (!isFloat(operand) || role == Role::Template || staysFloat)
    return {.largest = 0};
  const Tensor tensor = constantOf(operand);
  return tensor ? ofConstant(tensor, operand->name(), node, index) : known.lookup(operand);
}

Magnitude Magnitudes::ofCast(const ops::Cast &cast, const Magnitude &operand) const {
  const ElementType from = context.shapes().elementTypeOf(cast.data());
  if (from == ElementType::Float)
    return operand;
  if (from == ElementType::Bool)
    return bounded;
  if (!isInteger(from))
    return {};
  if (bitWidth(from) == 8)
    return {.largest = UINT8_MAX};
  // Follow the integers back: they may be a mask, or the sums of a quantized layer.
  const Value *source = cast.data();
  while (const Node *node = ops::knownProducerOf(source)) {
    if (ops::is(*node, ops::Kind::LinearLayer))
      return {.largest = INT32_MAX};
    if (ops::is(*node, ops::Kind::Generator) && !isOp(*node, "ConstantOfShape"))
      return {.largest = INT32_MAX, .isCount = true, .isSize = true};
    if (isOp(*node, "Cast") && context.shapes().elementTypeOf(node->operand(0)) == ElementType::Bool)
      return bounded;
    if (!ops::rowOf(*node)->rearranges() &&
        !(isOp(*node, "Add") && constantOf(node->operand(1)) && from == ElementType::Int32))
      break;
    source = node->operand(0);
  }
  return count;
}

/// Training keeps the results of layers ordinary. But one layer may be a fixed transform, such as the mel filters
/// between a power spectrum and its logarithm, so what does not fit before the first does not fit after it.
Magnitude Magnitudes::ofLayer(Node &node, ArrayRef<Magnitude> operands) const {
  // Nothing holds back the weights of layers that a normalization follows, and some grow far beyond the usual.
  constexpr double largestUsualWeight = 4, largestUsualGain = 16;
  if (const auto layer = ops::ConstantLayer::match(node);
      layer && type == ElementType::Float16 && operands[1].largest > largestUsualWeight)
    if (const double gain = gainOf(*layer); gain > largestUsualGain) {
      Magnitude amplified = unionOf(operands);
      // The bound of an ordinary value has room for a usual gain. Any larger bound has used that room up.
      const double room = operands[0].largest <= Magnitude::ordinary ? largestUsualGain : 1;
      amplified.largest = std::max(amplified.largest, operands[0].largest * gain / room);
      amplified.hasPassedLayer = amplified.isReciprocal = false;
      return amplified;
    }
  Magnitude all = unionOf(operands);
  if (all.fits(type) || (all.hasPassedLayer && llvm::any_of(node.operands(), [](const Value *operand) {
                           return static_cast<bool>(constantOf(operand));
                         })))
    return {};
  all.hasPassedLayer = true;
  all.isReciprocal = false;
  return all;
}

double Magnitudes::termsPerResult(const Node &node) const {
  const auto before = context.shapes().typeOf(node.operand(0)).numElements().constant();
  const Dim ratio = exactDiv(context.shapes().typeOf(node.operand(0)).numElements(),
                             context.shapes().typeOf(node.result()).numElements());
  if (ops::is(node, ops::Kind::Reduction) && ratio.isConstant())
    return static_cast<double>(ratio.lowerBound());
  return before ? static_cast<double>(*before) : assumedTerms;
}

Magnitude Magnitudes::ofResult(Node &node, ArrayRef<Magnitude> operands) {
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return {};
  if (const auto cast = ops::Cast::match(node))
    return ofCast(*cast, operands[0]);
  if (isOp(node, "CastLike"))
    return ofCast({{&node}, ElementType::Float}, operands[0]);
  if (isOp(node, "Range"))
    return count;
  if (const Attribute *fill = isOp(node, "ConstantOfShape") ? node.attribute("value") : nullptr)
    return ofConstant(fill->tensors()[0], node.result()->name(), node, 1);
  if (type == ElementType::Float16 && masksWholeRows(node, context.shapes()))
    return {.largest = FLT_MAX, .isWideRanging = true};
  if (isOp(node, "Mul"))
    return ofProduct(node, operands[0], operands[1]);
  if (isOp(node, "Div"))
    return ofQuotient(node, operands[0], operands[1]);
  if (const auto exponent = isOp(node, "Pow") ? scalarOf(node.operand(1)) : std::nullopt)
    return powerOf(operands[0], *exponent);

  Magnitude all = unionOf(operands);
  // In old opsets, the value of a Pad and the bounds of a Clip are attributes.
  if (row->operandWith(Role::Parameter) && row->range == Range::NoLarger)
    for (const Attribute &attribute : node.attributes())
      for (const double number : attribute.floats())
        if (number != 0 && std::isfinite(number) && (!row->isElementwise() || std::abs(number) < nearlyInfinite))
          all = unionOf(all, {.largest = std::abs(number), .smallest = std::abs(number)});
  switch (row->range) {
  case Range::Unknown:
  case Range::Normalized:
    return {};
  case Range::Bounded:
    return bounded;
  case Range::Logarithmic:
    return {.largest = std::log(FLT_MAX)};
  case Range::Root:
    return powerOf(all, 0.5);
  case Range::Reciprocal:
    return powerOf(all, -1);
  case Range::NoLarger:
    return all;
  case Range::Linear:
    if (row->kind == ops::Kind::Broadcasting)
      return ofSum(node, operands);
    return row->isElementwise() ? unionOf(all, bounded) : ofLayer(node, operands);
  case Range::Sum:
    all.largest *= termsPerResult(node);
    return all;
  case Range::SumOfSquares:
    all = powerOf(all, 2);
    all.largest *= termsPerResult(node);
    return all;
  case Range::Exponential:
    return {.largest = FLT_MAX, .isWideRanging = true};
  }
  return {};
}

void Magnitudes::visitBranches(Node &node) {
  for (Graph *branch : node.bodies()) {
    visit(*branch);
    if (llvm::none_of(branch->nodes(), [&](const Node &each) { return peaks.contains(each.result()); }))
      insertAll(partlyMeasured, node.results());
    for (auto [result, output] : llvm::zip(node.results(), branch->outputs())) {
      const Tensor tensor = isFloat(output) ? constantOf(output) : Tensor();
      const Magnitude given = tensor ? ofConstant(tensor, output->name(), node, 1) : known.lookup(output);
      known[result] = known.contains(result) ? unionOf(known[result], given) : given;
    }
  }
}

/// Assumes that what a Loop or a Scan carries stays as it starts, and looks at the body again if it does not.
void Magnitudes::visitIterations(Node &node, Graph &body) {
  const size_t firstInput = isOp(node, "Loop") ? 2 : 0, firstOutput = isOp(node, "Loop") ? 1 : 0;
  const auto scanned = static_cast<size_t>(node.intAttribute("num_scan_inputs", 0));
  const auto carried = llvm::zip(body.inputs()
                                     .drop_front(std::min(firstInput, body.inputs().size()))
                                     .drop_back(std::min(scanned, body.inputs().size())),
                                 body.outputs().drop_front(std::min(firstOutput, body.outputs().size())));
  for (auto [index, input] : llvm::enumerate(body.inputs()))
    if (isFloat(input))
      known[input] = unionOf(known.lookup(input), ofOperand(node, index));
  for (auto [input, output] : carried)
    if (isFloat(input) && accumulates(*input, *output))
      known[input] = count;
  for (bool isSettled = false; !std::exchange(isSettled, true);) {
    visit(body);
    for (auto [input, output] : carried)
      if (known.lookup(input).fits(type) && !known.lookup(output).fits(type)) {
        known[input] = known.lookup(output);
        isSettled = false;
      }
  }
  for (auto [result, output] :
       llvm::zip(node.results(), body.outputs().drop_front(std::min(firstOutput, body.outputs().size()))))
    known[result] = known.lookup(output);
  if (llvm::any_of(body.inputs(), [&](const Value *input) { return !known.lookup(input).fits(type); }))
    misfits.insert(&node);
}

void Magnitudes::visit(Node &node) {
  const auto operands =
      llvm::map_to_vector(llvm::seq(node.operands().size()), [&](size_t index) { return ofOperand(node, index); });
  node.forEachRead([&](const Value &read) {
    if (partlyMeasured.contains(&read))
      insertAll(partlyMeasured, node.results());
  });
  if (isOp(node, "If")) {
    visitBranches(node);
  } else if (!node.bodies().empty()) {
    for (Graph *body : node.bodies())
      visitIterations(node, *body);
  } else if (llvm::any_of(node.results(), [&](const Value *result) { return isFloat(result); })) {
    Magnitude magnitude = ofResult(node, operands);
    magnitude.largest = std::min<double>(magnitude.largest, FLT_MAX);
    magnitude.hasPassedLayer &= !magnitude.fits(type);
    for (const Value *result : node.results())
      if (isFloat(result))
        known[result] = asMeasured(result, magnitude);
  }
  const ops::Row *row = ops::rowOf(node);
  const bool addsUp =
      row && (row->range == Range::Sum || row->range == Range::SumOfSquares) && isFloat(node.result());
  auto fitsType = [&](const Magnitude &magnitude) { return magnitude.fits(type); };
  if ((addsUp && type == ElementType::Float16) || !llvm::all_of(operands, fitsType) ||
      !llvm::all_of(node.results(), [&](const Value *result) { return fitsType(known.lookup(result)); }))
    misfits.insert(&node);
}

void Magnitudes::visit(Graph &graph) {
  for (Node &node : graph.nodes())
    if (node.opType() != "Constant")
      visit(node);
}

} // namespace onnxopt
