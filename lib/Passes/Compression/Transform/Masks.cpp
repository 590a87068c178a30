#include "Compression/Transform/Masks.h"

#include "Compression/Transform/Survey.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::compression {
namespace {

/// A constant from here down stands for minus infinity.
constexpr double highestMaskValue = -1000;
/// The mask lies so many spans of the scores down, and then so far that its exponential is below a step of 16 bits.
constexpr double spans = 1.5, margin = 16;

struct Operand {
  Node *node;
  unsigned index;
};

struct Mask {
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
  Mask mask;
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
        mask.constants.push_back({node, index});
      else
        reached.insert(node->operand(index));
    }
  }
  // Scores that are scaled count as they are then.
  for (Value *&scores : mask.scores)
    while (const auto scaling = matchers::asScaling(scores->soleUser()))
      scores = scores->soleUser()->result();
  return mask;
}

/// Whether all that the mask becomes ends in a Softmax.
bool endsInSoftmax(const Node &start) {
  llvm::SetVector<const Node *> reached;
  reached.insert(&start);
  for (size_t next = 0; next < reached.size(); ++next)
    for (const Value *result : reached[next]->results())
      for (const Use &use : result ? result->uses() : ArrayRef<Use>()) {
        const Node *reader = use.user();
        if (reader && passesMask(*reader, use.index()))
          reached.insert(reader);
        else if (!reader || !(isOp(*reader, "Softmax") || isOp(*reader, "Shape")))
          return false;
      }
  return true;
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
        masks.push_back(std::move(mask));
      }
  });
  if (Error error = takeSurvey(survey, samples, context))
    return error;
  // One mask serves many layers, and must hide the scores of each.
  llvm::MapVector<std::pair<Node *, unsigned>, double> depths;
  for (const Mask &mask : masks) {
    double span = mask.scores.empty() ? INFINITY : 0;
    for (Value *scores : mask.scores) {
      const Range range = survey[scores].rangeAfter({}, Range::unbounded());
      span += range.isUsable() ? range.high - range.low : INFINITY;
    }
    for (const auto [node, index] : mask.constants)
      depths[{node, index}] = std::max(depths[{node, index}], spans * span + margin);
  }
  for (const auto &[operand, depth] : depths)
    context.rewrite("raise-mask", operand.first, [&](Rewriter &rewriter) {
      const auto [node, index] = operand;
      if (-depth <= highestMaskValue || !endsInSoftmax(*node))
        return rewriter.decline("the scores are huge or unknown, or more than a Softmax reads the mask");
      const Tensor given = constantOf(node->operand(index));
      std::vector<double> numbers = given.reals();
      for (double &number : numbers)
        number = number <= highestMaskValue ? -std::ceil(depth) : number;
      rewriter.setOperand(*node, index, rewriter.constant(Tensor::ofReals(ElementType::Float, given.dims(), numbers)));
      return rewriter.done();
    });
  return Error::success();
}

} // namespace onnxopt::compression
