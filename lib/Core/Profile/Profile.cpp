#include "Profile/Profile.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Specification.h"

namespace onnxopt::targets {
namespace {

using Cause = Objection::Cause;

/// ONNX prescribes int64 for shapes and for some indices, so a runtime without that type must still read it there.
bool prescribesInt64(const Node &node, StringRef constraint) {
  return constraint == "tensor(int64)" ||
         (!constraint.empty() && !constraintAllows(node, constraint, ElementType::Int32));
}

bool mustReadInt64(const Use &use) {
  return use.user() && prescribesInt64(*use.user(), operandConstraint(*use.user(), use.index()));
}

bool mustBeInt64(const Value &value) {
  const Node *node = value.producer();
  return node && prescribesInt64(
                     *node, resultConstraint(*node, llvm::find(node->results(), &value) - node->results().begin()));
}

/// Whether the operand is int64 only as a parameter, or because ONNX leaves no choice.
bool isExcusedOperand(const Node &node, size_t index) {
  const Value &operand = *node.operand(index);
  const bool isParameter =
      ops::hasRole(node, index, ops::Role::Sizes) || ops::hasRole(node, index, ops::Role::Axes);
  return (isParameter && constantOf(&operand)) || prescribesInt64(node, operandConstraint(node, index)) ||
         (isOp(node, "Cast") && mustBeInt64(operand));
}

bool isExcusedResult(const Node &node, const Value &result) {
  return mustBeInt64(result) || (isOp(node, "Cast") && llvm::all_of(result.uses(), mustReadInt64));
}

} // namespace

bool Profile::has(Quirk quirk) const {
  // To heed one of these costs little, and a model is often checked in ONNX Runtime whatever its target is.
  const bool isOfOnnxRuntime = quirk < Quirk::PermutationBeforeConv;
  return isOfOnnxRuntime || llvm::is_contained(quirks, quirk);
}

bool Profile::isTooNew(StringRef domain, StringRef opType, int64_t opset) const {
  return domain.empty() && opset > needed.newestOpset && isOnnxOperator(opType) &&
         !opsetDefines(needed.newestOpset, opType);
}

bool Profile::runs(const Signature &signature) const {
  const std::string name = (signature.domain + (signature.domain.empty() ? "" : ".") + signature.opType).str();
  if (name == "Constant")
    return true;
  const auto found = operators.find(name);
  if (found == operators.end() || found->second.isSlow ||
      isTooNew(signature.domain, signature.opType, signature.opset))
    return false;
  if ((!signature.operands.empty() && lacks(signature.operands[0])) ||
      (usesKernelList && !defaultTarget().runs(signature)))
    return false;
  return llvm::none_of(found->second.exceptions, [&](const Condition &condition) {
    return condition.isMetBy(signature, nearestOpset(signature.opset));
  });
}

Objection Profile::objectionToTensors(const Node &node, Shapes &shapes) const {
  auto objectionToValue = [&](const Value *value, function_ref<bool()> isExcused) -> Objection {
    const Type &type = shapes.typeOf(value);
    const ElementType element = type.elementType();
    if (type.isTensor() && lacks(element) && !(element == ElementType::Int64 && isExcused()))
      return {Cause::MissingType, title + " has no " + nameOf(element).str()};
    if (type.rank() > needed.maxRank)
      return {Cause::RankLimit, title + " has no tensors of rank " + std::to_string(type.rank())};
    return {};
  };
  const bool readsInput = isOp(node, "Cast") && node.operand(0)->isInput() && node.operand(0)->graph().isMain();
  const size_t firstOperand =
      readsInput && llvm::is_contained(inputTypes, shapes.elementTypeOf(node.operand(0))) ? 1 : 0;
  for (size_t index = firstOperand; index < node.operands().size(); ++index)
    if (Objection objection = objectionToValue(node.operand(index), [&] { return isExcusedOperand(node, index); }))
      return objection;
  for (const Value *result : node.results())
    if (Objection objection = objectionToValue(result, [&] { return isExcusedResult(node, *result); }))
      return objection;
  return {};
}

Objection Profile::objectionByQuirks(const Node &node, Shapes &shapes) const {
  if (has(Quirk::PermutationBeforeConv) && permutesBeforeConv(node, shapes))
    return {Cause::Form, title + " computes wrong values after a Gather that permutes an axis before a Conv"};
  auto isShared = [](const Value *output) { return isCollectedByScan(*output) && !output->hasOneUse(); };
  if (has(Quirk::SharedScanOutput) && isOp(node, "Scan") && llvm::any_of(node.bodies()[0]->outputs(), isShared))
    return {Cause::Form, title + " cannot run a Scan whose body also reads a value that it collects"};
  return {};
}

Objection Profile::objectionTo(const Node &node, Shapes &shapes) const {
  if (node.callee())
    return needed.noFunctions ? Objection{Cause::Operator, title + " has no local functions"} : Objection();
  const std::string name = node.qualifiedOpType();
  // Whatever reads a constant answers for its type.
  if (name == "Constant")
    return {};
  const auto found = operators.find(name);
  const int64_t opset = node.graph().opset();
  if (found == operators.end())
    return {Cause::Operator, title + " lacks " + name};
  if (isTooNew(node.domain(), node.opType(), opset))
    return {Cause::Operator,
            title + " ends at opset " + std::to_string(needed.newestOpset) + ", which lacks " + name};
  if (Objection objection = objectionToTensors(node, shapes))
    return objection;
  for (const Condition &condition : found->second.exceptions)
    if (const std::string form = condition.match(node, nearestOpset(opset), shapes); !form.empty())
      return {condition.cause(), (Twine(title) + " cannot run " + name + " " + form).str()};
  if (usesKernelList) {
    // Without a kernel, the runtime runs the function that defines the operator.
    const bool runsDefinition =
        ops::hasFunctionInItsOpset(node) && shapes.elementTypeOf(node.operand(0)) != ElementType::BFloat16;
    if (const Signature signature = signatureOf(node, shapes); !runsDefinition && !defaultTarget().runs(signature))
      return {Cause::Type, describeMissingKernel(*this, signature)};
  }
  if (Objection objection = objectionByQuirks(node, shapes))
    return objection;
  return found->second.isSlow ? Objection{Cause::Slow, title + " runs the parts of " + name + " faster"}
                              : Objection();
}

} // namespace onnxopt::targets
