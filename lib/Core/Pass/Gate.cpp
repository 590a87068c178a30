#include "Pass/Gate.h"

#include "Target/Profile.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

/// A model that the target could not run anyway, such as one in bfloat16, is meant for another runtime.
bool removesWhatCannotRun(const Edits &edits, Shapes &shapes, const targets::Target &target) {
  const llvm::SmallPtrSet<const Node *, 8> created(edits.created.begin(), edits.created.end());
  ArrayRef<Value *> operands = edits.erasedOperands;
  for (const Node *node : edits.erased) {
    const size_t count = node->operands().size();
    if (!created.contains(node) && !target.runs(targets::signatureOf(*node, operands.take_front(count), shapes)))
      return true;
    operands = operands.drop_front(count);
  }
  return false;
}

bool suitsCpu(const Node &node, Shapes &shapes, const targets::Target &target) {
  return target.leavesToCpu(node, shapes) && targets::isArithmeticOnShapes(node, shapes);
}

/// A reader is not changed by getting another operand, but a target may refuse it after that operand's producer.
Refusal objectionToNewNeighbours(const Edits &edits, Shapes &shapes, const targets::Target &target) {
  for (auto [from, to] : edits.replaced) {
    const Node *was = from->producer(), *now = to->producer();
    if (!now || now->isErased() || (was && was->opType() == now->opType()))
      continue;
    for (const Use &use : to->uses())
      if (use.user() && target.profile().refusesAfterProducer(*use.user(), use.index(), shapes))
        return {Refusal::Cause::Form,
                target.name() + " cannot run " + use.user()->opType() + " after " + now->opType()};
  }
  return {};
}

} // namespace

SmallVector<const Node *> nodesToCheck(const Edits &edits) {
  llvm::SmallPtrSet<const Node *, 8> seen(edits.inlined.begin(), edits.inlined.end());
  SmallVector<const Node *> nodes;
  for (const Node *node : llvm::concat<Node *const>(edits.created, edits.altered))
    if (!node->isErased() && seen.insert(node).second)
      nodes.push_back(node);
  return nodes;
}

SmallVector<const Node *> readersOfRetypedValues(const Edits &edits, Shapes &shapes) {
  SmallVector<const Node *> readers;
  for (auto [from, to] : edits.replaced)
    if (shapes.elementTypeOf(from) != shapes.elementTypeOf(to))
      for (const Use &use : to->uses())
        if (use.user() && !standardOp(*use.user()).empty())
          readers.push_back(use.user());
  return readers;
}

Refusal checkBlockKernels(const Edits &edits) {
  for (const Value *to : llvm::make_second_range(edits.replaced))
    if (to->isInitializer())
      for (const Use &use : to->uses())
        if (use.index() == 1 && use.user() && use.user()->opType() == "MatMulNBits" &&
            !constantOf(use.user()->operand(2)))
          return Refusal(
              "without its optimizations, ONNX Runtime gives zeros for constant codes with computed scales");
  return {};
}

Refusal checkReplacedShapes(const Edits &edits, Shapes &shapes) {
  for (auto [from, to] : edits.replaced) {
    if (to->isErased() || (to->producer() && to->producer()->isErased()))
      continue;
    const Type &was = shapes.typeOf(from), &now = shapes.typeOf(to);
    auto differ = [](const auto &dims) { return provablyDifferent(std::get<0>(dims), std::get<1>(dims)); };
    if (was.hasRank() && now.hasRank() &&
        (was.rank() != now.rank() || llvm::any_of(llvm::zip(was.shape(), now.shape()), differ)))
      return Refusal("it would put " + now.str() + " in the place of " + was.str());
  }
  return {};
}

Refusal checkGate(ArrayRef<const Node *> nodes, const Edits &edits, Shapes &shapes, const targets::Target *target) {
  auto typeOf = [&](const Value *value) -> const Type & { return shapes.typeOf(value); };
  for (const Node *node : nodes)
    if (Refusal refusal = ops::checkSchema(*node, typeOf))
      return refusal;
  if (!target)
    return {};
  for (const Node *node : nodes) {
    // A runtime may take a node by running its definition, but a new node must have a kernel.
    Refusal refusal = node->callee() ? Refusal() : target->objectionTo(targets::signatureOf(*node, shapes));
    if (!refusal)
      refusal = target->objectionTo(*node, shapes);
    if (refusal && !target->takesAsQuantized(*node, shapes) && !suitsCpu(*node, shapes, *target))
      return removesWhatCannotRun(edits, shapes, *target) ? Refusal() : refusal;
  }
  return target->isAssumed() ? Refusal() : objectionToNewNeighbours(edits, shapes, *target);
}

} // namespace onnxopt
