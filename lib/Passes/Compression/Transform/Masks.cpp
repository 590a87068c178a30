#include "Compression/Transform/Masks.h"

#include "Compression/Transform/Survey.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::compression {
namespace {

/// A constant from here down stands for minus infinity, and a score that it has been added to lies below the other.
constexpr double highestMaskValue = -1000, lowestScore = -700;
/// The mask lies so many spans of the scores down, and then so far that its exponential is below a step of 16 bits.
constexpr double spans = 1.5, margin = 16;

/// A node, and the position of one of its operands.
using Operand = std::pair<Node *, unsigned>;

struct Mask {
  Value *operand = nullptr; ///< Of the Softmax.
  SmallVector<Operand, 2> constants = {};
  /// What the masks are added to, or take the place of.
  SmallVector<Value *, 1> scores = {};
};

bool holdsMask(const Value *value) {
  const Tensor tensor = constantOf(value);
  return tensor && tensor.elementType() == ElementType::Float &&
         llvm::any_of(tensor.reals(), [](double number) { return number <= highestMaskValue; });
}

/// Whether a mask's value passes from that operand to the result, as it is or times 0 or 1.
bool passesMask(const Node &node, unsigned index) {
  const ops::Row *row = ops::rowOf(node);
  const bool moves = row && (row->rearranges() || row->kind == ops::Kind::Joining);
  return (moves || llvm::is_contained({"Add", "Cast", "Min", "Mul", "Where"}, standardOp(node))) &&
         row->roleOf(index) == ops::Role::Data;
}

/// Follows the operand of a Softmax back to the product that gives the scores, and to the masks' constants.
Mask maskBefore(Node &softmax) {
  constexpr size_t mostValues = 64;
  Mask mask = {softmax.operand(0)};
  llvm::SmallSetVector<Value *, 16> reached;
  reached.insert(softmax.operand(0));
  for (size_t next = 0; next < std::min(reached.size(), mostValues); ++next) {
    Node *node = producerOf(reached[next]);
    if (node && (ops::is(*node, ops::Kind::LinearLayer) || isOp(*node, "Einsum") || isOp(*node, "Div")))
      mask.scores.push_back(reached[next]);
    for (const unsigned index : llvm::seq<unsigned>(node ? node->operands().size() : 0)) {
      if (!node->operand(index) || !passesMask(*node, index))
        continue;
      if (holdsMask(node->operand(index)))
        mask.constants.emplace_back(node, index);
      else
        reached.insert(node->operand(index));
    }
  }
  // Scores that are scaled count as they are then.
  for (Value *&scores : mask.scores)
    while (matchers::asScaling(scores->soleUser()))
      scores = scores->soleUser()->result();
  return mask;
}

/// What a mask's constant is multiplied by on its way. Nothing unless all that it becomes ends in a Softmax.
std::optional<SmallVector<Value *>> factorsOf(Operand constant) {
  SmallVector<Value *> factors;
  llvm::SetVector<Operand> reached;
  reached.insert(constant);
  for (size_t next = 0; next < reached.size(); ++next) {
    const auto [node, index] = reached[next];
    if (node && (isOp(*node, "Softmax") || isOp(*node, "Shape")))
      continue;
    if (!node || !passesMask(*node, index))
      return std::nullopt;
    if (isOp(*node, "Mul"))
      factors.push_back(node->operand(1 - index));
    for (const Value *result : node->results())
      for (const Use &use : result ? result->uses() : ArrayRef<Use>())
        reached.insert({use.user(), use.index()});
  }
  return factors;
}

/// How far below 0 the masks of one Softmax must lie. The scores at masked positions show only in the products, and
/// a bias that is added to them only in the operand.
double depthOf(const Mask &mask, const Survey &survey) {
  auto spanOf = [&](Value *value) {
    const Range range = survey.lookup(value).rangeAfter({}, Range::unbounded());
    return range.isUsable() ? range.high - range.low : INFINITY;
  };
  return spans * std::max(sumOf(llvm::map_range(mask.scores, spanOf)), spanOf(mask.operand)) + margin;
}

Outcome raiseTo(Operand constant, double depth, const Survey &survey, Rewriter &rewriter) {
  const auto [node, index] = constant;
  const auto factors = factorsOf(constant);
  if (!factors)
    return rewriter.decline("more than a Softmax reads the mask");
  if (!llvm::all_of(*factors, [&](Value *factor) { return survey.lookup(factor).holdsOnly0And1; }))
    return rewriter.decline("the number is multiplied by others than 0 and 1");
  if (-depth <= lowestScore)
    return rewriter.decline("the scores are huge, or the samples do not show them");
  const Tensor given = constantOf(node->operand(index));
  std::vector<double> numbers = given.reals();
  for (double &number : numbers)
    number = number <= highestMaskValue ? -std::ceil(depth) : number;
  rewriter.setOperand(*node, index, rewriter.constant(Tensor::ofReals(ElementType::Float, given.dims(), numbers)));
  return rewriter.done();
}

} // namespace

Error raiseMasks(samples::Source &samples, PassContext &context) {
  std::vector<Mask> masks;
  Survey survey;
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (Mask mask = isOp(node, "Softmax") ? maskBefore(node) : Mask(); !mask.constants.empty()) {
        for (Value *scores : mask.scores)
          survey[scores] = {};
        survey[mask.operand] = {.floor = lowestScore};
        masks.push_back(std::move(mask));
      }
  });
  // One mask serves many layers, and must hide the scores of each.
  llvm::MapVector<Operand, SmallVector<const Mask *>> served;
  for (const Mask &mask : masks)
    for (const Operand &constant : mask.constants)
      served[constant].push_back(&mask);
  for (const Operand &constant : llvm::make_first_range(served))
    for (Value *factor : factorsOf(constant).value_or(SmallVector<Value *>()))
      survey.try_emplace(factor);
  if (Error error = takeSurvey(survey, samples, context))
    return error;
  for (const auto &[constant, own] : served) {
    const double depth =
        std::ranges::max(llvm::map_to_vector(own, [&](const Mask *mask) { return depthOf(*mask, survey); }));
    context.rewrite("raise-mask", constant.first,
                    [&](Rewriter &rewriter) { return raiseTo(constant, depth, survey, rewriter); });
  }
  return Error::success();
}

} // namespace onnxopt::compression
