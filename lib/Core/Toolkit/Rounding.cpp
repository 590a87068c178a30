// Follows a value to the nodes that would magnify a change in its rounding.
#include "onnxopt/Toolkit/Match.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::matchers {
namespace {

/// The search ends after this many values, so that its cost does not grow with the model.
constexpr size_t maxValues = 256;

bool magnifies(Node &node, size_t operand) {
  if (const auto cast = ops::Cast::match(node))
    return isInteger(cast->to) || types::isSmallInteger(cast->to) || cast->to == ElementType::Bool;
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return false;
  if (row->roleOf(operand) == ops::Role::Sizes || row->roleOf(operand) == ops::Role::Indices)
    return true;
  // Its type is not known here. Once it is, the node becomes a Cast.
  if (isOp(node, "CastLike"))
    return operand == 0;
  // A quantizer or a ranking is meant for noisy values. Elementwise steps are also used on exact ones, such as
  // sizes.
  return row->has(ops::Property::Discontinuous) && row->isElementwise();
}

/// Whether an exact operand gives an exact result, or one that is rounded in just one way.
bool passesOn(const Node &node, size_t operand) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || row->range == ops::Range::Bounded || row->roleOf(operand) == ops::Role::Template)
    return false;
  return row->axes == ops::AxisRule::Aligned || row->rearranges() || row->kind == ops::Kind::Joining ||
         row->kind == ops::Kind::Reduction || row->kind == ops::Kind::Cumulative;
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
      if (user && passesOn(*user, use.index()))
        reached.insert_range(user->results());
      else if (use.isOutput() && use.graph().function() && !use.graph().parentNode())
        reached.insert_range(resultsOfCalls(*use.graph().function(), use.index()));
      else
        reached.insert_range(acrossBoundary(use));
    }
  }
  return nullptr;
}

} // namespace onnxopt::matchers
