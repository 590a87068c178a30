// Finds the forms that the quirks PermutationBeforeConv and SharedScanOutput are about.
#include "Pass/Reach.h"
#include "onnxopt/Ops/Views.h"
#include "onnxopt/Pass/Rewriter.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt::targets {
namespace {

/// The runtime moves the supposed reversal through these nodes, and then into the weight of a Conv.
bool reachesConv(const Value &start) {
  auto isOfConv = [](const Use &use) { return use.user() && isOp(*use.user(), "Conv"); };
  return reaches(start, isOfConv, [](const Use &use) {
    const Node &user = *use.user();
    return ops::isElementwise(user) || isOp(user, "Pad") || isOp(user, "Transpose") ||
           isOp(user, "BatchNormalization") || isOp(user, "Identity");
  });
}

} // namespace

bool permutesBeforeConv(const Node &node, Shapes &shapes) {
  auto indices = isOp(node, "Gather") ? constantIntegers(node.operand(1)) : std::nullopt;
  if (!indices || indices->size() < 2 || constantOf(node.operand(0)) ||
      !shapes.typeOf(node.operand(0)).dim(node.intAttribute("axis", 0)).is(std::ssize(*indices)))
    return false;
  const bool reverses = llvm::is_sorted(*indices, std::greater());
  llvm::sort(*indices);
  return !reverses && *indices == allAxes(std::ssize(*indices)) && reachesConv(*node.result());
}

bool isCollectedByScan(const Value &value) {
  const Node *scan = value.graph().parentNode();
  if (!scan || !isOp(*scan, "Scan"))
    return false;
  const int64_t numStates = std::ssize(scan->operands()) - scan->intAttribute("num_scan_inputs", 0);
  return llvm::any_of(value.uses(), [&](const Use &use) {
    return use.isOutput() && &use.graph() == &value.graph() && use.index() >= numStates;
  });
}

} // namespace onnxopt::targets
