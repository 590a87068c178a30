// Finds the nodes on which the optimizer of ONNX Runtime crashes: see Quirk::CrashesOnTransposedHalves.
#include "onnxopt/Ops/Views.h"
#include "onnxopt/Pass/Rewriter.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt::targets {
namespace {

/// Such as [1, 2, 0, 3] or [1, 2, 3, 0].
bool movesFirstAxisBack(const Node &transpose) {
  const ArrayRef<int64_t> perm = transpose.intsAttribute("perm");
  return perm.size() > 2 && llvm::equal(perm.drop_back(2), llvm::seq<int64_t>(1, std::ssize(perm) - 1)) &&
         llvm::is_contained(perm.take_back(2), 0);
}

/// The runtime looks through these nodes.
bool isTransparent(const Node *node) { return node && (isOp(*node, "Cast") || isOp(*node, "Identity")); }

} // namespace

SmallVector<const Node *> riskyTransposesBefore(const Node &node, Shapes &shapes) {
  SmallVector<const Node *> transposes;
  if (!isOp(node, "MatMul"))
    return transposes;
  for (const Value *operand : node.operands()) {
    const Node *source = operand->producer();
    while (isTransparent(source))
      source = source->operand(0)->producer();
    if (source && isOp(*source, "Transpose") && movesFirstAxisBack(*source))
      transposes.push_back(source);
  }
  if (!transposes.empty() && shapes.rankOf(node.operand(0)) == shapes.rankOf(node.operand(1)))
    transposes.clear();
  return transposes;
}

bool crashesOptimizer(const Node &node, Shapes &shapes, const Target &target) {
  constexpr int64_t firstOptimizedOpset = 9;
  if (!target.has(Quirk::CrashesOnTransposedHalves) || node.graph().opset() < firstOptimizedOpset)
    return false;
  auto isOfHalves = [&](const Node *transpose) {
    return shapes.elementTypeOf(transpose->operand(0)) == ElementType::Float16;
  };
  if (!isOp(node, "Transpose") && !isTransparent(&node))
    return llvm::any_of(riskyTransposesBefore(node, shapes), isOfHalves);
  for (SmallVector<const Node *> pending = {&node}; !pending.empty();)
    for (const Use &use : pending.pop_back_val()->result()->uses()) {
      if (isTransparent(use.user()))
        pending.push_back(use.user());
      else if (use.user() && llvm::any_of(riskyTransposesBefore(*use.user(), shapes), isOfHalves))
        return true;
    }
  return false;
}

} // namespace onnxopt::targets
