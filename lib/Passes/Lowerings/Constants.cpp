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

// A Concat does not broadcast, so its constant is forced onto a slice of the data, which has the batch.
Term withoutConstantBatch(const Site &site) {
  require(site.rewriter.target().has(targets::Quirk::ConstantsHaveNoBatch) && site.cause() == Cause::Form);
  Terms operands = site.operands();
  const Type result = site.resultType();
  const auto *data = llvm::find_if(operands, [&](const Term &x) {
    return !x.tensor() && x.rank() == result.rank() && provablyEqual(x.type().dim(0), result.dim(0));
  });
  require(data != operands.end(), "no other operand has the batch");
  for (Term &operand : operands) {
    const Tensor sample = operand.tensor() && operand.rank() == result.rank()
                              ? targets::repeatedSampleOf(operand.tensor())
                              : Tensor();
    if (!sample)
      continue;
    operand = site.constant(sample);
    if (site.is("Concat")) {
      require(data->type().numElements().lowerBound() > 0);
      operand = op("Min", {op("Max", {data->slice(site.integer("axis", 0), 0, 1), operand}), operand});
    }
  }
  require(ArrayRef(valuesOf(operands)) != site.node.operands());
  return site.same(operands)[0];
}

} // namespace

Lowerings constantLowerings() {
  return {
      Pattern("precompute-node", "Replace a node that the target refuses by its constant results", "*",
              foldRefusedNode)
          .allowGrowth(),
      lowering("precompute-operands", "Give a node as constants the operands that follow from constants and shapes",
               "*", withConstantOperands),
      lowering("drop-constant-batch", "Cut a constant that repeats along the batch to one sample",
               {{ops::Kind::Broadcasting}, "Concat MatMul"}, withoutConstantBatch),
  };
}

} // namespace onnxopt::lowerings
