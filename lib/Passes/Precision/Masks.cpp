#include "Precision/Masks.h"

#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt {

using namespace matchers;

namespace {

constexpr int maxStepsToSoftmax = 8;

bool feedsSoftmax(const Node &node) {
  const Node *user = node.result()->soleUser();
  return user && isOp(*user, "Softmax");
}

bool differsByRow(const Value *value, Shapes &shapes) {
  return !constantOf(value) && shapes.rankOf(value) > 1 && !shapes.typeOf(value).dim(-2).is(1);
}

bool reachesSoftmaxByRow(const Node &node, Shapes &shapes, int steps) {
  if (feedsSoftmax(node))
    return isOp(node, "Where") && differsByRow(node.operand(0), shapes);
  if (steps == maxStepsToSoftmax)
    return false;
  for (const Use &use : node.result()->uses()) {
    const Node *user = use.user();
    const ops::Row *row = user ? ops::rowOf(*user) : nullptr;
    if (!row || !(row->isElementwise() || row->rearranges() || row->kind == ops::Kind::Joining))
      continue;
    if (feedsSoftmax(*user) ? differsByRow(node.result(), shapes) : reachesSoftmaxByRow(*user, shapes, steps + 1))
      return true;
  }
  return false;
}

bool isFarBelowScores(double number) { return number < -nearlyInfinite && std::isfinite(number); }

/// Beside such a number, as the -10000 of many masks, float16 keeps no digit of a score after the point.
bool swallowsScores(double number) {
  constexpr double firstWithoutFraction = 1024;
  return number <= -firstWithoutFraction && std::isfinite(number);
}

/// Whether the node adds to the scores of a Softmax a constant that hides all of one of its rows.
bool addsConstantWithHiddenRow(const Node &node, Shapes &shapes) {
  if (!isOp(node, "Add") || !feedsSoftmax(node))
    return false;
  const auto softmax = ops::Softmax::match(*node.result()->soleUser());
  const bool rowsAreLast = softmax && softmax->isAlongLast(shapes.rankOf(node.result()));
  return llvm::any_of(node.operands(), [&](const Value *operand) {
    const Tensor tensor = constantOf(operand);
    if (!tensor || tensor.elementType() != ElementType::Float || tensor.numElements() == 0)
      return false;
    const std::vector<double> numbers = tensor.reals();
    const size_t length = rowsAreLast && tensor.rank() > 0 ? tensor.dims().back() : 1;
    for (ArrayRef<double> rest = numbers; !rest.empty(); rest = rest.drop_front(length))
      if (llvm::all_of(rest.take_front(length), swallowsScores))
        return true;
    return false;
  });
}

} // namespace

bool leadsToSoftmax(const Node &node) {
  constexpr size_t maxNodes = 256;
  llvm::SmallSetVector<const Node *, 16> reached;
  reached.insert(&node);
  for (size_t next = 0; next < std::min(reached.size(), maxNodes); ++next) {
    const Node &each = *reached[next];
    if (ops::Softmax::match(const_cast<Node &>(each)) || ops::is(each, ops::Kind::Attention))
      return true;
    if (ops::is(each, ops::Kind::LinearLayer) || ops::has(each, ops::Property::Predicate))
      continue;
    for (const Value *result : each.results())
      for (const Use &use : result ? result->uses() : ArrayRef<Use>())
        if (const Node *reader = use.user() ? use.user() : use.graph().parentNode())
          reached.insert(reader);
  }
  return false;
}

bool masksWholeRows(const Node &node, Shapes &shapes) {
  auto isMaskValue = [](const Value *operand) { return isFarBelowScores(scalarOf(operand).value_or(0)); };
  if (!ops::isElementwise(node))
    return false;
  return addsConstantWithHiddenRow(node, shapes) ||
         (llvm::any_of(node.operands(), isMaskValue) && reachesSoftmaxByRow(node, shapes, 0));
}

} // namespace onnxopt
