#include "onnxopt/Runtime/Evaluate.h"

#include "IR/Encoding/Binary.h"
#include "Ops/Schema.h"
#include "Runtime/Direct.h"
#include "Runtime/StagedModel.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// Integer division traps on these, which would end the process.
bool mayTrap(ArrayRef<Tensor> operands) {
  if (!isInteger(operands[1].elementType()))
    return false;
  const std::vector<int64_t> divisors = operands[1].integers();
  if (llvm::is_contained(divisors, 0))
    return true;
  auto isLowest = [](int64_t value) { return value == INT64_MIN || value == INT32_MIN; };
  return llvm::is_contained(divisors, -1) && llvm::any_of(operands[0].integers(), isLowest);
}

/// ONNX's tests of these operators, or its reference evaluator, give other results than the runtime.
bool departsFromSpecification(const Node &node, ArrayRef<Tensor> operands) {
  const StringRef op = node.opType();
  if (op == "Resize")
    return node.stringAttribute("coordinate_transformation_mode") == "align_corners";
  if (op == "Gather")
    return operands[0].elementType() == ElementType::String;
  if (op == "AveragePool")
    return llvm::any_of(node.intsAttribute("dilations"), [](int64_t dilation) { return dilation != 1; });
  // One saturates a float that an integer of 4 or 2 bits does not hold, and the other wraps it.
  if (op == "Cast")
    return isReal(operands[0].elementType()) &&
           types::isSmallInteger(static_cast<ElementType>(node.intAttribute("to", 0)));
  if (op == "CastLike")
    return isReal(operands[0].elementType()) && types::isSmallInteger(operands[1].elementType());
  return op == "Attention" || op == "DFT" || op == "MaxUnpool" || op == "MeanVarianceNormalization";
}

/// Why the runtime must not be asked, if so.
Refusal checkEvaluable(const Node &node, ArrayRef<Tensor> operands) {
  if (!fitsSchema(node) || !node.bodies().empty())
    return Refusal("only standard operators without bodies are evaluated");
  if (!runtime::keepsMeaningInMaxOpset(node))
    return Refusal("the operator is newer than the runtime");
  if (ops::is(node, ops::Kind::Container))
    return Refusal("only operators on tensors are evaluated");
  const StringRef op = node.opType();
  if ((op == "Div" || op == "Mod") && mayTrap(operands))
    return Refusal("the integer division is by zero or overflows");
  if (departsFromSpecification(node, operands))
    return Refusal("the runtime is known to differ from the specification here");

  return {};
}

/// The runtime makes each true of a model's constant a 1, but takes the bytes of an input as they are.
Tensor asLoaded(const Tensor &operand) {
  if (operand.elementType() != ElementType::Bool)
    return operand;
  return Tensor::computed(ElementType::Bool, operand.dims(), std::bind_front(&Tensor::readReals, operand));
}

Expected<SmallVector<Tensor>> runInReference(const Node &node, ArrayRef<Tensor> operands) {
  SmallVector<Type> types;
  Feed feed;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    types.push_back(operand ? operand.type() : Type());
    if (operand)
      feed["i" + std::to_string(index)] = asLoaded(operand);
  }
  const int64_t opset = std::min(node.graph().opset(node.domain()), runtime::maxOpset);
  const auto file =
      std::make_shared<runtime::ModelFile>("", encodeLoneNodeModel(node, types, opset, runtime::maxIrVersion));
  const auto [outputs, refusal] = runtime::ReferenceScope::current()->open(file, {})->run(feed);
  if (refusal)
    return refusal.toError(llvm::is_contained({Refusal::Cause::Crash, Refusal::Cause::Timeout}, refusal.cause)
                               ? ""
                               : "the runtime says: ");
  SmallVector<Tensor> results;
  auto output = outputs.begin();
  for (const Value *result : node.results()) {
    if (result && output->size() != 1)
      return fail("a result is not a tensor");
    results.push_back(result ? output++->front() : Tensor());
  }
  return results;
}

} // namespace

Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands) {
  ONNXOPT_REQUIRE(operands.size() >= node.operands().size(),
                  node.describe() + " was evaluated on too few operands");
  if (const Refusal refusal = checkEvaluable(node, operands))
    return refusal.toError();
  if (Tensor result = evaluateDirectly(const_cast<Node &>(node), operands))
    return SmallVector<Tensor>{std::move(result)};
  return runInReference(node, operands);
}

} // namespace onnxopt
