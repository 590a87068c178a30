// A node, or an operand, that the target refuses may be constant, and then it can be computed here.
#include "Lowerings/Families.h"

#include <climits>

namespace onnxopt::lowerings {
namespace {

using Cause = Refusal::Cause;

Outcome foldRefusedNode(Node &node, Rewriter &rewriter) {
  const Cause cause = Site(node, rewriter).cause();
  return cause == Cause::None || cause == Cause::Slow ? rewriter.noMatch() : foldWithOperands(node, rewriter);
}

Terms withConstantOperands(const Site &site) {
  require(site.cause() == Cause::Dynamic);
  Terms operands = site.operands();
  for (Term &operand : operands)
    if (const Tensor tensor =
            operand && !operand.tensor() ? computeConstant(operand.value(), site.rewriter) : Tensor())
      operand = site.constant(tensor);
  require(ArrayRef(valuesOf(operands)) != site.node.operands());
  return site.same(operands);
}

} // namespace

Lowerings constantLowerings() {
  return {
      Pattern("precompute-node", "Replace a node that the target refuses by its constant results", "*",
              foldRefusedNode)
          .allowGrowth(),
      lowering("precompute-operands", "Give a node as constants the operands that follow from constants and shapes",
               "*", withConstantOperands),
  };
}

} // namespace onnxopt::lowerings
