// Follows a value to the nodes that would magnify a change in its rounding.
#include "onnxopt/Ops/LinearLayer.h"
#include "onnxopt/Toolkit/Build.h"
#include "onnxopt/Toolkit/Match.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::matchers {
namespace {

/// The search ends after this many values, so that its cost does not grow with the model.
constexpr size_t maxValues = 256;

/// Trained weights use all their digits, so the last bit of their sum depends on the order in which a kernel adds.
/// No model can rely on that bit. A designed filter, with numbers such as 0.25, may give exact sums.
bool looksTrained(const Tensor &weight) {
  constexpr int64_t numSamples = 64;
  constexpr uint32_t lowBits = 0xFF;
  if (!weight || weight.elementType() != ElementType::Float)
    return false;
  std::vector<double> samples(std::min(weight.numElements(), numSamples));
  weight.readReals(0, samples);
  llvm::SmallSetVector<uint32_t, 16> endings;
  for (const double sample : samples)
    endings.insert(std::bit_cast<uint32_t>(static_cast<float>(sample)) & lowBits);
  return endings.size() > samples.size() / 2;
}

bool magnifies(Node &node, size_t operand) {
  if (const auto cast = ops::Cast::match(node))
    return isInteger(cast->to) || types::isSmallInteger(cast->to) || cast->to == ElementType::Bool;
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return false;
  if (row->roleOf(operand) == ops::Role::Sizes || row->roleOf(operand) == ops::Role::Indices)
    return true;
  // As with NonZero, the size of the result depends on exact values.
  if (row->has(ops::Property::Selecting) && node.operands().size() == 1)
    return true;
  // Its type is not known here. Once it is, the node becomes a Cast.
  if (isOp(node, "CastLike"))
    return operand == 0;
  // A quantizer or a ranking is meant for noisy values. Elementwise steps are also used on exact ones, such as
  // sizes.
  return row->has(ops::Property::Discontinuous) && row->isElementwise();
}

/// Whether an exact operand gives an exact result, or one that is rounded in just one way.
bool passesOn(Node &node, size_t operand) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || row->range == ops::Range::Bounded || row->roleOf(operand) == ops::Role::Template)
    return false;
  if (const auto layer = ops::ConstantLayer::match(node))
    return !looksTrained(layer->weightTensor);
  using enum ops::Kind;
  return !llvm::is_contained({LinearLayer, Normalization, Recurrent, Attention, Quantization, ControlFlow},
                             row->kind);
}

/// The values that hold what a use reads, on the other side of the boundary of a body or a function.
SmallVector<const Value *> acrossBoundary(const Use &use) {
  SmallVector<const Value *> values;
  const Node *user = use.user();
  if (user && user->callee() && use.index() < user->callee()->body().inputs().size())
    values.push_back(user->callee()->body().inputs()[use.index()]);
  // Which result or input of the body it becomes is not worth telling apart.
  const Node *holder = user ? user : use.graph().parentNode();
  if (!holder || (holder->bodies().empty() && !holder->callee()))
    return values;
  llvm::append_range(values, holder->results());
  for (const Graph *body : holder->bodies())
    llvm::append_range(values, body->inputs());
  return values;
}

/// The results of all calls of a function.
SmallVector<const Value *> resultsOfCalls(const Function &function, size_t index) {
  SmallVector<const Value *> results;
  function.body().model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (node.callee() == &function)
        results.push_back(node.result(index));
  });
  return results;
}

} // namespace

const Node *magnifierOfRounding(const Value *value) {
  llvm::SmallSetVector<const Value *, 16> reached;
  reached.insert(value);
  for (size_t next = 0; next < std::min(reached.size(), maxValues); ++next) {
    if (!reached[next])
      continue;
    for (const Use &use : reached[next]->uses()) {
      Node *user = use.user();
      if (user && magnifies(*user, use.index()))
        return user;
      // The last result of a ranking holds positions, not the numbers.
      if (user && ops::is(*user, ops::Kind::Ranking))
        insertAll(reached, user->results().drop_back());
      else if (user && passesOn(*user, use.index()))
        insertAll(reached, user->results());
      else if (use.isOutput() && use.graph().function() && !use.graph().parentNode())
        insertAll(reached, resultsOfCalls(*use.graph().function(), use.index()));
      else
        insertAll(reached, acrossBoundary(use));
    }
  }
  return nullptr;
}

} // namespace onnxopt::matchers

namespace onnxopt::builders {
namespace {

/// The weight of the layer whose result `root` gives, once that has been moved, scaled and shifted. Null if there
/// is none.
Tensor weightOfLayerBefore(Node &root) {
  constexpr int maxSteps = 8;
  constexpr int64_t minTerms = 16;
  Node *node = &root;
  for (int step = 0; node && step < maxSteps; ++step) {
    if (const auto layer = ops::ConstantLayer::match(*node))
      return layer->weightTensor.numElements() / layer->outputChannels() >= minTerms ? layer->weightTensor
                                                                                     : Tensor();
    if (const auto scaling = matchers::asScaling(node))
      node = producerOf(scaling->operand);
    else if (ops::is(*node, ops::Kind::Normalization) ||
             (ops::is(*node, ops::Kind::Broadcasting) && ops::rowOf(*node)->range == ops::Range::Linear &&
              constantOf(node->operand(1))))
      node = producerOf(node->operand(0));
    else
      node = ops::rearranges(*node) ? producerOf(node->operand(0)) : nullptr;
  }
  return {};
}

} // namespace

PatternFunction unlessRoundingMatters(PatternFunction pattern) {
  return [pattern = std::move(pattern)](Node &root, Rewriter &rewriter) {
    const Tensor weight = weightOfLayerBefore(root);
    Outcome outcome = pattern(root, rewriter);
    if (!outcome.applied())
      return outcome;
    for (const Value *value : rewriter.replacements()) {
      const Node *magnifier =
          isReal(rewriter.elementTypeOf(value)) ? matchers::magnifierOfRounding(value) : nullptr;
      if (magnifier && !matchers::looksTrained(weight))
        return rewriter.decline(magnifier->describe() + " would magnify the change in rounding");
    }
    return outcome;
  };
}

} // namespace onnxopt::builders
