#include "Pass/Gate.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

SmallVector<ElementType, 4> elementTypesOf(ArrayRef<Value *> values, Shapes &shapes) {
  return llvm::map_to_vector<4>(values, [&](const Value *value) {
    const Type &type = shapes.typeOf(value);
    return type.isTensor() ? type.elementType() : ElementType::Unknown;
  });
}

targets::Signature signatureWith(const Node &node, ArrayRef<Value *> operands, Shapes &shapes) {
  return {node.domain(),
          node.opType(),
          node.graph().opset(node.domain()),
          elementTypesOf(operands, shapes),
          elementTypesOf(node.results(), shapes),
          node.attributes()};
}

/// A model that the target could not run anyway, such as one in bfloat16, is meant for another runtime.
bool removesWhatCannotRun(const Edits &edits, Shapes &shapes, const targets::Target &target) {
  const llvm::SmallPtrSet<const Node *, 8> created(edits.created.begin(), edits.created.end());
  ArrayRef<Value *> operands = edits.erasedOperands;
  for (const Node *node : edits.erased) {
    const size_t count = node->operands().size();
    if (!created.contains(node) && !target.runs(signatureWith(*node, operands.take_front(count), shapes)))
      return true;
    operands = operands.drop_front(count);
  }
  return false;
}

} // namespace

targets::Signature targets::signatureOf(const Node &node, Shapes &shapes) {
  return signatureWith(node, node.operands(), shapes);
}

std::string targets::describeMissingKernel(const Target &target, const Signature &signature) {
  llvm::SmallSetVector<StringRef, 4> types;
  for (ElementType type : signature.operands)
    if (!nameOf(type).empty())
      types.insert(nameOf(type));
  const std::string onTypes = types.empty() ? "" : " on " + llvm::join(types, " and ");
  return (target.name() + " cannot run " + signature.opType + onTypes + " in opset " + Twine(signature.opset))
      .str();
}

targets::Objection targets::Target::objectionTo(const Node &node, Shapes &shapes) const {
  const Signature signature = signatureOf(node, shapes);
  if (node.callee() || runs(signature))
    return {};
  return {Objection::Cause::Type, describeMissingKernel(*this, signature)};
}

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

std::string objectionTo(ArrayRef<const Node *> nodes, const Edits &edits, Shapes &shapes,
                        const targets::Target *target) {
  auto typeOf = [&](const Value *value) -> const Type & { return shapes.typeOf(value); };
  for (const Node *node : nodes)
    if (std::string violation = ops::schemaViolationOf(*node, typeOf); !violation.empty())
      return violation;
  if (!target)
    return "";
  for (const Node *node : nodes) {
    const targets::Signature signature = targets::signatureOf(*node, shapes);
    if (!node->callee() && !target->runs(signature))
      return removesWhatCannotRun(edits, shapes, *target) ? "" : targets::describeMissingKernel(*target, signature);
    if (const auto objection = target->needs() ? target->objectionTo(*node, shapes) : targets::Objection())
      return removesWhatCannotRun(edits, shapes, *target) ? "" : objection.reason;
    if (targets::crashesOptimizer(*node, shapes, *target))
      return ("the optimizer of " + target->name() + " would crash on this Transpose of float16 before a MatMul")
          .str();
  }
  return "";
}

} // namespace onnxopt
