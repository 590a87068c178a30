#include "Transformers/Mask.h"

#include "Patterns/Build.h"
#include "Patterns/Match.h"

#include <cfloat>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int maxSteps = 12;

double lowestOf(ElementType type) {
  return type == ElementType::Float16 ? -65504 : type == ElementType::BFloat16 ? -0x1.FEp127 : -FLT_MAX;
}

/// Whether adding `fill` leaves nothing of a score.
bool absorbs(double fill, ElementType type) { return fill <= (type == ElementType::Float16 ? -32768 : -1e30); }

/// The operands by which scores can enter `node`.
SmallVector<unsigned, 2> entriesOf(const Node &node) {
  const StringRef op = node.opType();
  if (op == "Add" || op == "Mul" || op == "Max")
    return {0, 1};
  if (op == "Where")
    return {1, 2};
  const bool isUnary = op == "Sub" || op == "Div" || op == "Cast" || op == "Tanh" || op == "Clip" ||
                       hasTrait(node, Trait::Reshaping);
  return isUnary ? SmallVector<unsigned, 2>{0} : SmallVector<unsigned, 2>();
}

bool findProduct(Value *value, Scores &scores, int depth) {
  Node *node = producerOf(value);
  if (node && node->opType() == "MatMul" && !constantOf(node->operand(0)) && !constantOf(node->operand(1)))
    return scores.product = node, true;
  for (unsigned operand : node &&depth < maxSteps ? entriesOf(*node) : SmallVector<unsigned, 2>())
    if (findProduct(node->operand(operand), scores, depth + 1))
      return scores.steps.push_back({node, operand}), true;
  return false;
}

bool masks(const Scores::Step &step) { return llvm::is_contained({"Add", "Sub", "Where"}, step.node->opType()); }

/// The number that a Where or a Max puts in the place of scores.
std::optional<double> fillIn(const Scores::Step &step) {
  return fillOf(step.node->operand(step.node->opType() == "Where" ? 3 - step.operand : 1 - step.operand));
}

StringRef objectionTo(const Scores::Step &step, bool isOnlyMask, Rewriter &rewriter) {
  const Node &node = *step.node;
  const StringRef op = node.opType();
  const Type &from = rewriter.typeOf(node.operand(step.operand)), &to = rewriter.typeOf(node.result());
  if (op == "Tanh" || op == "Clip")
    return "the scores are capped";
  if (!from.hasRank() || !to.hasRank() || !isReal(to.elementType()))
    return "the rank of the scores or of a mask is unknown";
  if (op == "Mul" || op == "Div")
    return asScaling(&node) && asScaling(&node)->number > 0
               ? ""
               : "the scores are multiplied by more than a positive constant";
  if (op == "Where" || op == "Max") {
    const double fill = fillIn(step).value_or(0);
    if (!absorbs(fill, to.elementType()) && !(op == "Where" && isOnlyMask && fill <= -1e4))
      return "what takes the place of masked scores is not low enough";
  }
  if (hasTrait(node, Trait::Reshaping))
    return provablyEqual(from.dim(-1), to.dim(-1)) ? "" : "a reshape mixes the rows of the scores";
  for (int64_t axis = -1; axis >= -to.rank(); --axis)
    if (-axis > from.rank() || (from.dim(axis).is(1) && !to.dim(axis).is(1)))
      return "a mask is larger than the scores";
  return "";
}

/// No element of `value` is below this.
double lowerBoundOf(const Value *value, int depth = 0) {
  if (const Tensor tensor = constantOf(value); tensor && tensor.isNumeric() && tensor.numElements() != 0)
    return std::ranges::min(tensor.reals());
  const Node *node = depth < maxSteps ? producerOf(value) : nullptr;
  auto of = [&](size_t operand) { return lowerBoundOf(node->operand(operand), depth + 1); };
  if (!node)
    return -INFINITY;
  if (node->opType() == "Where" || node->opType() == "Add")
    return node->opType() == "Add" ? of(0) + of(1) : std::min(of(1), of(2));
  return hasTrait(*node, Trait::Rearranging) ? of(0) : fillOf(value).value_or(-INFINITY);
}

} // namespace

std::optional<Scores> Scores::of(Value *value, Rewriter &rewriter) {
  Scores scores;
  if (!findProduct(value, scores, 0))
    return std::nullopt;
  const bool isOnlyMask = llvm::count_if(scores.steps, masks) == 1;
  for (const Step &step : scores.steps) {
    if (scores.objection.empty())
      scores.objection = objectionTo(step, isOnlyMask, rewriter);
    if (!step.node->operand(step.operand)->hasOneUse())
      scores.objection = "something else reads the scores";
    if (const auto scaling = asScaling(step.node))
      scores.scale *= scaling->number;
  }
  return scores;
}

Value *Scores::buildMask(function_ref<Value *()> shape, Rewriter &rewriter) const {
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
    if (!mask && !masks(step) && !hasTrait(node, Trait::Reshaping))
      continue;
    SmallVector<Value *> operands(node.operands());
    operands[step.operand] = mask ? mask : scalar(rewriter, element, 0);
    if (hasTrait(node, Trait::Reshaping) && !std::exchange(isWhole, true))
      operands[0] = rewriter.create("Expand", {operands[0], shape()});
    if (node.opType() == "Where" && !absorbs(fillIn(step).value_or(0), element))
      operands[3 - step.operand] = scalar(rewriter, element, lowestOf(element) * 0.75);
    mask = rewriter.recreate(node, operands).result();
  }
  return rewriter.elementTypeOf(mask) == type
             ? mask
             : rewriter.create("Cast", mask, Attribute::ofInt("to", static_cast<int64_t>(type)));
}

PortableMask::PortableMask(Value *original, bool zeroesEmptyRows, Rewriter &rewriter) : mask(original) {
  const ElementType type = rewriter.elementTypeOf(mask);
  const double bound = lowerBoundOf(mask), lowest = lowestOf(type);
  if (bound > lowest)
    return;
  Value *almostLowest = scalar(rewriter, type, lowest * (1 - 0x1p-7));
  if (bound == lowest) {
    mask = rewriter.create("Max", {mask, almostLowest});
    return;
  }
  mask = rewriter.create("Where",
                         {rewriter.create("Equal", {mask, scalar(rewriter, type, lowest)}), almostLowest, mask});
  if (!zeroesEmptyRows)
    return;
  Value *isLive = rewriter.create(
      "Greater", {ops::Reduce::build(rewriter, "ReduceMax", mask, -1, true), scalar(rewriter, type, lowest)});
  mask = rewriter.create("Where", {isLive, mask, scalar(rewriter, type, 0)});
  rowFactors = rewriter.create("Cast", isLive, Attribute::ofInt("to", static_cast<int64_t>(type)));
}

bool isCausal(const Value *mask) {
  const Tensor tensor = constantOf(mask);
  const int64_t side = tensor && tensor.rank() >= 2 ? tensor.dims().back() : 0;
  if (side < 2 || tensor.numElements() != side * side || tensor.dims().end()[-2] != side)
    return false;
  return llvm::all_of(llvm::enumerate(tensor.reals()), [&](const auto &entry) {
    return entry.index() % side > entry.index() / side ? absorbs(entry.value(), tensor.elementType())
                                                       : entry.value() == 0;
  });
}

} // namespace onnxopt
