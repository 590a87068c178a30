#include "Precision/Masks.h"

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

} // namespace

bool masksWholeRows(const Node &node, Shapes &shapes) {
  auto isMaskValue = [](const Value *operand) {
    const double number = scalarOf(operand).value_or(0);
    return number < -nearlyInfinite && std::isfinite(number);
  };
  return ops::isElementwise(node) && llvm::any_of(node.operands(), isMaskValue) &&
         reachesSoftmaxByRow(node, shapes, 0);
}

} // namespace onnxopt
