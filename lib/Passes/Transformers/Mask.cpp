#include "Transformers/Mask.h"

#include <cfloat>
#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

constexpr int maxSteps = 12;
/// A fill is lowered to this share of the lowest number, which leaves room for a score to be added.
constexpr double shareOfLowest = 0.75;
/// The share of the lowest number that is another number in each float type.
constexpr double almostAll = 1 - 0x1p-7;

/// Many models put this in the place of masked scores. It hides them as well as anything lower does.
constexpr double customaryFill = -1e4;
/// A later factor below this could bring even the lowest number back among the scores.
constexpr double minLaterScale = 1e-6;

double lowestOf(ElementType type) {
  if (type == ElementType::Float16)
    return -65504;
  return type == ElementType::BFloat16 ? -0x1.FEp127 : -FLT_MAX;
}

/// Whether adding `fill` leaves nothing of a score, beside one that is not masked.
bool absorbs(double fill, ElementType type) {
  constexpr double enoughForHalf = -32768, enoughForFloat = -1e30;
  return fill <= (type == ElementType::Float16 ? enoughForHalf : enoughForFloat);
}

/// The operands by which scores can enter `node`.
SmallVector<unsigned, 2> scoreOperands(const Node &node) {
  if (ops::commutes(node) && !ops::has(node, ops::Property::Predicate))
    return {0, 1};
  if (node.opType() == "Where")
    return {1, 2};
  if (ops::is(node, ops::Kind::Unary) || ops::is(node, ops::Kind::Broadcasting) ||
      ops::is(node, ops::Kind::Reshaping))
    return {0};
  return {};
}

bool isMatMulOfNonConstants(const Node &node) {
  return node.opType() == "MatMul" && !constantOf(node.operand(0)) && !constantOf(node.operand(1));
}

bool findProduct(Value *value, AttentionScores &scores, int depth) {
  Node *node = producerOf(value);
  if (node && isMatMulOfNonConstants(*node)) {
    scores.product = node;
    return true;
  }
  if (!node || depth >= maxSteps)
    return false;
  for (unsigned operand : scoreOperands(*node))
    if (findProduct(node->operand(operand), scores, depth + 1)) {
      scores.steps.push_back({node, operand});
      return true;
    }
  return false;
}

bool masks(const AttentionScores::Step &step) {
  return isOp(*step.node, "Add") || isOp(*step.node, "Sub") || isOp(*step.node, "Where");
}

/// The number that a Where or a Max puts in the place of scores, as the Softmax gets it. 0 if it is not known.
double fillIn(const AttentionScores::Step &step) {
  const Value *fill = step.node->operand(step.node->opType() == "Where" ? 3 - step.operand : 1 - step.operand);
  return fillOf(fill).value_or(0) * step.laterScale;
}

/// Whether a constant condition lets at least one score of each row through.
bool sparesEachRow(const AttentionScores::Step &where) {
  const Tensor condition = constantOf(where.node->operand(0));
  if (!condition || condition.rank() == 0 || condition.numElements() == 0)
    return false;
  const std::vector<int64_t> flags = condition.integers();
  const int64_t passes = where.operand == 1 ? 1 : 0, width = condition.dims().back();
  for (ArrayRef<int64_t> rest = flags; !rest.empty(); rest = rest.drop_front(width))
    if (!llvm::is_contained(rest.take_front(width), passes))
      return false;
  return true;
}

Refusal checkFill(const AttentionScores::Step &step, bool isOnlyMask, ElementType type) {
  const bool isWhere = step.node->opType() == "Where";
  const double fill = fillIn(step);
  const bool canBeLowered = isWhere && isOnlyMask && fill <= customaryFill && step.laterScale >= minLaterScale;
  if (!absorbs(fill, type) && !canBeLowered)
    return Refusal("what takes the place of masked scores is not low enough");
  // The scores of a wholly masked row are all equal. Added to the fill, they would still differ.
  if (isWhere && type == ElementType::Float16 && std::isfinite(fill) && !sparesEachRow(step))
    return Refusal("float16 has no number low enough to hide a whole row");
  return {};
}

Refusal checkStep(const AttentionScores::Step &step, bool isOnlyMask, ElementType productType, Rewriter &rewriter) {
  const Node &node = *step.node;
  const StringRef op = node.opType();
  const Type &from = rewriter.typeOf(node.operand(step.operand)), &to = rewriter.typeOf(node.result());
  if (!from.hasRank() || !to.hasRank() || !isReal(to.elementType()))
    return Refusal("the rank of the scores or of a mask is unknown");
  if (ops::is(node, ops::Kind::Reshaping))
    return Refusal::unless(provablyEqual(from.dim(-1), to.dim(-1)), "a reshape mixes the rows of the scores");
  if (op == "Cast")
    return Refusal::unless(holdsExactly(to.elementType(), productType),
                           "the scores are rounded to a narrower type");
  const bool isScaling = op == "Mul" || op == "Div";
  if (isScaling && !(asScaling(&node) && asScaling(&node)->number > 0))
    return Refusal("the scores are multiplied by more than a positive constant");
  if (!isScaling && !masks(step) && op != "Max")
    return Refusal("the scores are capped");
  if (!isScaling && to.elementType() != productType)
    return Refusal("the mask has a wider type than the queries and keys");
  if (op == "Where" || op == "Max")
    if (Refusal refusal = checkFill(step, isOnlyMask, productType))
      return refusal;
  return {};
}

Refusal checkSize(const AttentionScores::Step &step, Rewriter &rewriter) {
  if (step.node->opType() == "Cast" || ops::is(*step.node, ops::Kind::Reshaping))
    return {};
  const Type &from = rewriter.typeOf(step.node->operand(step.operand)), &to = rewriter.typeOf(step.node->result());
  // The product with the values makes sure of the last axis.
  if (from.rank() != to.rank() || !provablyEqual(from.shape().drop_back(), to.shape().drop_back()) ||
      (from.dim(-1).is(1) && !to.dim(-1).is(1)))
    return Refusal("a mask may be larger than the scores");
  return {};
}

/// No element of `value` is below this.
double lowerBoundOf(const Value *value, int depth = 0) {
  if (const Tensor tensor = constantOf(value); tensor && tensor.isNumeric() && tensor.numElements() != 0)
    return std::ranges::min(tensor.reals());
  const Node *node = depth < maxSteps ? producerOf(value) : nullptr;
  auto of = [&](size_t operand) { return lowerBoundOf(node->operand(operand), depth + 1); };
  if (!node)
    return -INFINITY;
  if (node->opType() == "Add")
    return of(0) + of(1);
  if (node->opType() == "Where")
    return std::min(of(1), of(2));
  return ops::rearranges(*node) ? of(0) : fillOf(value).value_or(-INFINITY);
}

/// Whether a constant minus infinity is among what `value` is made of.
bool drawsOnMinusInfinity(const Value *mask) {
  constexpr size_t maxValues = 64;
  llvm::SmallSetVector<const Value *, 16> sources;
  sources.insert(mask);
  for (size_t next = 0; next < std::min(sources.size(), maxValues); ++next) {
    const Tensor tensor = constantOf(sources[next]);
    if (fillOf(sources[next]) == -INFINITY ||
        (tensor && tensor.isNumeric() && llvm::is_contained(tensor.reals(), -INFINITY)))
      return true;
    const Node *node = producerOf(sources[next]);
    if (node && !ops::has(*node, ops::Property::Predicate) && ops::kindOf(*node) != ops::Kind::Generator)
      insertAll(sources, node->operands());
  }
  return false;
}

/// Whether the model itself may fill a row of the mask with minus infinity.
bool mayHideWholeRow(const Value *mask) {
  const Tensor tensor = constantOf(mask);
  if (!tensor || tensor.rank() == 0)
    return drawsOnMinusInfinity(mask);
  const std::vector<double> numbers = tensor.reals();
  const size_t length = tensor.dims().back();
  for (ArrayRef<double> rest = numbers; !rest.empty(); rest = rest.drop_front(length))
    if (llvm::all_of(rest.take_front(length), [](double number) { return number == -INFINITY; }))
      return true;
  return false;
}

} // namespace

std::optional<AttentionScores> AttentionScores::of(Value *value, bool masksFit, Rewriter &rewriter) {
  AttentionScores scores;
  if (!findProduct(value, scores, 0))
    return std::nullopt;
  const bool isOnlyMask = llvm::count_if(scores.steps, masks) == 1;
  for (Step &step : llvm::reverse(scores.steps)) {
    step.laterScale = scores.scale;
    if (const auto scaling = asScaling(step.node))
      scores.scale *= scaling->number;
  }
  const ElementType type = rewriter.elementTypeOf(scores.product->result());
  for (const Step &step : scores.steps) {
    if (!scores.refusal)
      scores.refusal = checkStep(step, isOnlyMask, type, rewriter);
    if (!scores.refusal && !masksFit)
      scores.refusal = checkSize(step, rewriter);
    if (!step.node->operand(step.operand)->hasOneUse())
      scores.refusal = Refusal("something else reads the scores");
  }
  return scores;
}

Value *AttentionScores::buildMask(function_ref<Value *()> shape, Rewriter &rewriter) const {
  const ElementType type = rewriter.elementTypeOf(product->result());
  if (llvm::none_of(steps, masks))
    return nullptr;
  Value *mask = nullptr;
  bool isWhole = false;
  for (const Step &step : steps) {
    const Node &node = *step.node;
    const ElementType element = rewriter.elementTypeOf(node.operand(step.operand));
    if (!mask && node.opType() == "Add" && !isWhole) {
      mask = node.operand(1 - step.operand);
      continue;
    }
    if (!mask && !masks(step) && !ops::is(node, ops::Kind::Reshaping))
      continue;
    SmallVector<Value *> operands(node.operands());
    operands[step.operand] = mask ? mask : scalar(rewriter, element, 0);
    if (ops::is(node, ops::Kind::Reshaping) && !std::exchange(isWhole, true))
      operands[0] = rewriter.create("Expand", {operands[0], shape()});
    if (node.opType() == "Where" && !absorbs(fillIn(step), element))
      operands[3 - step.operand] =
          scalar(rewriter, element, lowestOf(element) * shareOfLowest / std::max(step.laterScale, 1.0));
    mask = rewriter.recreate(node, operands).result();
  }
  return rewriter.elementTypeOf(mask) == type ? mask : ops::Cast::build(rewriter, mask, type);
}

PortableMask PortableMask::of(Value *original, bool zeroesEmptyRows, Rewriter &rewriter) {
  const ElementType type = rewriter.elementTypeOf(original);
  const double bound = lowerBoundOf(original), lowest = lowestOf(type);
  if (bound > lowest)
    return {original};
  Value *almostLowest = scalar(rewriter, type, lowest * almostAll);
  if (bound == lowest)
    return {rewriter.create("Max", {original, almostLowest})};
  Value *mask = rewriter.create(
      "Where", {rewriter.create("Equal", {original, scalar(rewriter, type, lowest)}), almostLowest, original});
  if (!zeroesEmptyRows && !mayHideWholeRow(original))
    return {mask};
  Value *isLive = rewriter.create(
      "Greater", {ops::Reduce::build(rewriter, "ReduceMax", mask, -1, true), scalar(rewriter, type, lowest)});
  mask = rewriter.create("Where", {isLive, mask, scalar(rewriter, type, 0)});
  Value *factors = ops::Cast::build(rewriter, isLive, type);
  // The Softmax of such a row is NaN, as is 0 / 0.
  return {mask, zeroesEmptyRows ? factors : rewriter.create("Div", {factors, factors})};
}

bool isCausal(const Value *mask) {
  const Tensor tensor = constantOf(mask);
  const int64_t side = tensor && tensor.rank() >= 2 ? tensor.dims().back() : 0;
  if (side < 2 || tensor.numElements() != side * side || tensor.dims().end()[-2] != side)
    return false;
  return llvm::all_of(llvm::enumerate(tensor.reals()), [&](const auto &entry) {
    const bool liesAfter = entry.index() % side > entry.index() / side;
    return liesAfter ? absorbs(entry.value(), tensor.elementType()) : entry.value() == 0;
  });
}

} // namespace onnxopt
