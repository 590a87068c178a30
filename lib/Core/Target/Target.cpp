#include "Target/Profile.h"

#include "Settings/Yaml.h"
#include "Target/QuantizedGroup.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Specification.h"
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt::targets {
namespace {

using Cause = Refusal::Cause;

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

int64_t nearestOpset(const Needs &needs, int64_t opset) {
  return std::clamp(opset, needs.oldestOpset, needs.newestOpset);
}

/// How the node meets the condition; empty if it does not.
std::string formOf(const Node &node, const Condition &condition, const Needs &needs, Shapes &shapes) {
  return condition.match(node, nearestOpset(needs, node.graph().opset()), shapes);
}

bool isTooNew(const Needs &needs, StringRef domain, StringRef opType, int64_t opset) {
  return domain.empty() && opset > needs.newestOpset && isOnnxOperator(opType) &&
         !opsetDefines(needs.newestOpset, opType);
}

/// Null if the runtime lacks it.
const Profile::Operator *findOperator(const Profile &profile, StringRef name) {
  static const Profile::Operator withoutLimits;
  const auto found = profile.operators.find(name);
  if (found != profile.operators.end())
    return found->second.isLacking ? nullptr : &found->second;
  return profile.takesOtherOperators ? &withoutLimits : nullptr;
}

/// Quantizers take floats, and perhaps integers of 16 bits, even where no other node does.
bool isTakenByQuantizer(const Profile &profile, const Node &node, ElementType type) {
  const bool isWideCode = profile.quantization.has16Bits && isInteger(type) && bitWidth(type) == 16;
  return isQuantizer(node) && (type == ElementType::Float || isWideCode);
}

/// Whether the runtime reads the operand although it has no tensors of its type.
bool isReadAsGiven(const Profile &profile, const Node &node, size_t index, Shapes &shapes) {
  const Value &operand = *node.operand(index);
  const ElementType type = shapes.elementTypeOf(&operand);
  const bool isAllowedInput =
      operand.isInput() && operand.graph().isMain() && llvm::is_contained(profile.inputTypes, type);
  if (profile.needs.hasOnlyFloats() && isOp(node, "Gather") && index == 1)
    return isAllowedInput || constantOf(&operand);
  if (isOp(node, "Cast") && isAllowedInput && !(profile.needs.hasOnlyFloats() && isInteger(type)))
    return true;
  return isTakenByQuantizer(profile, node, type);
}

Refusal objectionToTensors(const Profile &profile, const Node &node, Shapes &shapes) {
  auto objectionToValue = [&](const Value *value, function_ref<bool(bool isInt64)> isExcused) -> Refusal {
    const Type &type = shapes.typeOf(value);
    const ElementType element = type.elementType();
    if (type.isTensor() && profile.needs.lacks(element) && !isExcused(element == ElementType::Int64))
      return {Cause::MissingType, profile.title + " has no " + nameOf(element).str()};
    if (type.rank() > profile.needs.maxRank)
      return {Cause::RankLimit, profile.title + " has no tensors of rank " + std::to_string(type.rank())};
    return {};
  };
  for (const size_t index : llvm::seq(node.operands().size()))
    if (Refusal refusal = objectionToValue(node.operand(index), [&](bool isInt64) {
          return (isInt64 && isExcusedOperand(node, index)) || isReadAsGiven(profile, node, index, shapes);
        }))
      return refusal;
  for (const Value *result : node.results())
    if (Refusal refusal = objectionToValue(result, [&](bool isInt64) {
          return isInt64 ? isExcusedResult(node, *result)
                         : isTakenByQuantizer(profile, node, shapes.elementTypeOf(result));
        }))
      return refusal;
  return {};
}

Refusal missingKernel(StringRef runtime, const Signature &signature) {
  llvm::SmallSetVector<StringRef, 4> types;
  for (ElementType type : signature.operands)
    if (!nameOf(type).empty())
      types.insert(nameOf(type));
  const std::string onTypes = types.empty() ? "" : " on " + llvm::join(types, " and ");
  return {Cause::Type,
          runtime + " cannot run " + signature.opType + onTypes + " in opset " + Twine(signature.opset)};
}

/// Without a kernel, ONNX Runtime runs the function that defines the operator. In bfloat16 its nodes have none
/// either.
bool runsAsFunction(const Node &node, Shapes &shapes) {
  return ops::hasFunctionInItsOpset(node) && shapes.elementTypeOf(node.operand(0)) != ElementType::BFloat16;
}

SmallVector<ElementType, 4> elementTypesOf(ArrayRef<Value *> values, Shapes &shapes) {
  return llvm::map_to_vector<4>(values, [&](const Value *value) {
    const Type &type = shapes.typeOf(value);
    return type.isTensor() ? type.elementType() : ElementType::Unknown;
  });
}

bool isExcepted(const Profile::Operator &known, const Signature &signature, const Needs &needs) {
  return llvm::any_of(known.exceptions, [&](const Condition &condition) {
    return condition.isMetBy(signature, nearestOpset(needs, signature.opset));
  });
}

/// A layer that the profile allows only in integers is a quantized group, for which ONNX Runtime lists no kernel.
bool lacksKernel(const Profile &profile, const Profile::Operator &known, const Signature &signature) {
  const bool isGroup =
      !signature.operands.empty() && isInteger(signature.operands[0]) &&
      isExcepted(known, {signature.domain, signature.opType, signature.opset, {ElementType::Float}}, profile.needs);
  return profile.usesKernelList && !isGroup && !onnxRuntimeHasKernel(signature);
}

Refusal objectionAsWritten(const Profile &profile, const Node &node, Shapes &shapes) {
  const StringRef name = profile.title;
  const Needs &needs = profile.needs;
  if (node.callee())
    return needs.noFunctions ? Refusal(Cause::Operator, name + " has no local functions") : Refusal();
  const std::string opType = node.qualifiedOpType();
  // Whatever reads a constant answers for its type.
  if (opType == "Constant")
    return {};
  const Profile::Operator *known = findOperator(profile, opType);
  const int64_t opset = node.graph().opset();
  // A runtime of one type has no Cast, and that is for the type's sake.
  if (Refusal refusal = !known && opType == "Cast" ? objectionToTensors(profile, node, shapes) : Refusal())
    return refusal;
  if (!known)
    return {Cause::Operator, name + " lacks " + opType};
  if (isTooNew(needs, node.domain(), node.opType(), opset))
    return {Cause::Operator, name + " ends at opset " + Twine(needs.newestOpset) + ", which lacks " + opType};
  if (Refusal refusal = objectionToTensors(profile, node, shapes))
    return refusal;
  for (const Condition &condition : known->exceptions)
    if (const std::string form = formOf(node, condition, needs, shapes); !form.empty())
      return {condition.cause(), name + " cannot run " + opType + " " + form};
  if (profile.usesKernelList && lacksKernel(profile, *known, signatureOf(node, shapes)) &&
      !runsAsFunction(node, shapes))
    return missingKernel(name, signatureOf(node, shapes));
  for (const Quirk &quirk : profile.quirks)
    if (Refusal refusal = quirk.test ? quirk.test(node, shapes) : Refusal())
      return refusal;
  return known->isSlow ? Refusal(Cause::Slow, name + " runs the parts of " + opType + " faster") : Refusal();
}

} // namespace

Signature signatureOf(const Node &node, Shapes &shapes) { return signatureOf(node, node.operands(), shapes); }

Signature signatureOf(const Node &node, ArrayRef<Value *> operands, Shapes &shapes) {
  return {node.domain(),
          node.opType(),
          node.graph().opset(node.domain()),
          elementTypesOf(operands, shapes),
          elementTypesOf(node.results(), shapes),
          node.attributes()};
}

const Target &defaultTarget() {
  static const Target target = [] {
    constexpr StringRef yaml =
#include "DefaultProfile.inc"
        ;
    auto profile = std::make_shared<Profile>();
    const Setting document = llvm::cantFail(parseRegisteredYaml(yaml, "<default>", /*isFromPlugin=*/false));
    llvm::cantFail(profile->read(document, builtInQuirks(), /*isBuiltIn=*/true));
    return Target(profile);
  }();
  return target;
}

bool Profile::refusesAfterProducer(const Node &node, size_t operand, Shapes &shapes) const {
  const Operator *known = findOperator(*this, node.qualifiedOpType());
  auto isOnProducer = [&](const OperandTest &test) { return test.index == operand && !test.producers.empty(); };
  return known && llvm::any_of(known->exceptions, [&](const Condition &condition) {
           return llvm::any_of(condition.operands, isOnProducer) && !formOf(node, condition, needs, shapes).empty();
         });
}

StringRef Target::name() const { return described->title; }
bool Target::isAssumed() const { return described == defaultTarget().described; }
const Needs &Target::needs() const { return described->needs; }
const Quantization &Target::quantization() const { return described->quantization; }
bool Target::fuses(Fusion fusion) const { return llvm::is_contained(described->fusions, fusion); }

bool Target::has(StringRef quirk) const {
  return llvm::any_of(described->quirks, [&](const Quirk &each) { return each.name == quirk; });
}

bool Target::isSlowIn(StringRef format) const { return llvm::is_contained(described->slowFormats, format); }

Target Target::withQuirksOf(const Target &other) const {
  const auto profile = std::make_shared<Profile>(*described);
  llvm::copy_if(other.described->quirks, std::back_inserter(profile->quirks),
                [&](const Quirk &each) { return !has(each.name); });
  return Target(profile);
}

bool Target::runs(const Signature &signature) const {
  const std::string name = (signature.domain + (signature.domain.empty() ? "" : ".") + signature.opType).str();
  if (name == "Constant")
    return true;
  const Profile::Operator *known = findOperator(*described, name);
  if (!known || known->isSlow || isTooNew(needs(), signature.domain, signature.opType, signature.opset))
    return false;
  const bool lacksType = !signature.operands.empty() && needs().lacks(signature.operands[0]);
  return !lacksType && !isExcepted(*known, signature, needs()) && !lacksKernel(*described, *known, signature);
}

bool Target::runs(const Graph &graph, StringRef opType, ElementType type) const {
  return opsetHas(graph, opType, type) && runs({"", opType, graph.opset(), {type}});
}

Refusal Target::objectionTo(const Signature &signature) const {
  return runs(signature) ? Refusal() : missingKernel(name(), signature);
}

Refusal Target::objectionTo(const Node &node, Shapes &shapes) const {
  Refusal refusal = objectionAsWritten(*described, node, shapes);
  if (!refusal || refusal.cause == Cause::Crash)
    return refusal;
  const bool suitsCpu = needs().fallsBackToCpu && isArithmeticOnShapes(node, shapes) && leavesToCpu(node, shapes);
  return suitsCpu || takesAsQuantized(node, shapes) ? Refusal() : refusal;
}

Refusal Target::obstacleTo(const Node &node, Shapes &shapes) const {
  if (Refusal objection = objectionTo(node, shapes); objection && objection.cause != Cause::Slow)
    return objection;
  auto isDynamic = [&](const Value *value) { return value && !shapes.typeOf(value).staticShape(); };
  if (needs().staticShapes && llvm::any_of(llvm::concat<Value *const>(node.operands(), node.results()), isDynamic))
    return {Cause::Dynamic, name() + " needs static shapes"};
  return {};
}

bool Target::takesAsQuantized(const Node &node, Shapes &shapes) const {
  auto isTaken = [&](const Node &computing) {
    const Profile::Operator *known = findOperator(*described, computing.qualifiedOpType());
    QuantizedTypes quantized(computing, shapes);
    if (!known || !quantized.isGroup())
      return false;
    // That an operator runs in floats does not show that it runs in integers.
    const Cause inFloats = objectionAsWritten(*described, computing, shapes).cause;
    if (inFloats == Cause::None)
      return fusesQuantizersOf(computing);
    return llvm::is_contained({Cause::Type, Cause::MissingType}, inFloats) &&
           !objectionAsWritten(*described, computing, quantized);
  };
  const SmallVector<const Node *> computing = computingNodesOf(node);
  return !computing.empty() && llvm::all_of(llvm::make_pointee_range(computing), isTaken);
}

bool Target::fusesQuantizersOf(const Node &node) const {
  const Profile::Operator *known = findOperator(*described, node.qualifiedOpType());
  return known && (known->fusesQuantizers || quantization().placement == Quantization::Placement::EveryNode);
}

bool Target::leavesToCpu(const Node &node, Shapes &shapes) const {
  if (!needs().fallsBackToCpu || objectionAsWritten(*described, node, shapes).cause == Cause::Crash)
    return false;
  const auto found = described->operators.find(node.qualifiedOpType());
  auto isMetFault = [&](const Condition &condition) {
    return condition.isFault && !formOf(node, condition, needs(), shapes).empty();
  };
  if (found != described->operators.end() &&
      (found->second.isFault || llvm::any_of(found->second.exceptions, isMetFault)))
    return false;
  return ops::rowOf(node) && (onnxRuntimeHasKernel(signatureOf(node, shapes)) || runsAsFunction(node, shapes));
}

bool isArithmeticOnShapes(const Node &node, Shapes &shapes) {
  const Value *result = node.result();
  if (!result || !shapes.typeOf(result).isTensor() ||
      shapes.typeOf(result).numElements().upperBound() > Shapes::maxContents)
    return false;
  const Shape *contents = shapes.contentsOf(result);
  auto isComputed = [](const Value *operand) { return operand && !constantOf(operand); };
  return !(contents && constants(*contents)) && llvm::any_of(node.operands(), isComputed) && !dependsOnData(result);
}

} // namespace onnxopt::targets
