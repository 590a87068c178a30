// For a runtime that goes wrong as it fuses a node with its producer.
#include "Lowerings/Families.h"

#include <cmath>

namespace onnxopt::lowerings {
namespace {

// op(x) -> op(Max(x, -inf)), for each operand of floats that a node computes.
Terms partFromProducers(const Site &site) {
  require(site.cause() == Refusal::Cause::Form && ops::rowOf(site.node) && site.node.bodies().empty());
  Terms operands = site.operands();
  for (Term &operand : operands) {
    const Node *producer = operand ? operand.value()->producer() : nullptr;
    if (producer && !isOp(*producer, "Max") && !operand.tensor() && operand.type().isTensor() &&
        isReal(operand.type().elementType()))
      operand = op("Max", {operand, operand.number(-INFINITY)});
  }
  require(ArrayRef(valuesOf(operands)) != site.node.operands());
  Terms results = site.same(operands);
  // Otherwise its producers are not what the target objects to.
  require(site.takesNewest());
  return results;
}

} // namespace

Lowerings barrierLowerings() {
  return {lowering("part-from-producers",
                   "Put a Max that changes nothing between two nodes that a runtime fuses wrongly", "*",
                   partFromProducers)};
}

} // namespace onnxopt::lowerings
