#include "onnxopt/Runtime/Evaluate.h"

#include "IO/Binary.h"
#include "Ops/Schema.h"
#include "Runtime/Direct.h"
#include "Runtime/Ort.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/CrashRecoveryContext.h>

#include <deque>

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

/// Why the runtime must not be asked, if so.
StringRef objection(const Node &node, ArrayRef<Tensor> operands) {
  if (!fitsSchema(node) || !node.bodies().empty())
    return "only standard operators without bodies are evaluated";
  if (sinceVersion(node) > ort::maxOpset)
    return "the operator is newer than the runtime";
  const StringRef op = node.opType();
  if ((op == "Div" || op == "Mod") && mayTrap(operands))
    return "the integer division is by zero or overflows";
  if (op == "Attention" || op == "DFT" || op == "MaxUnpool" ||
      (op == "Resize" && node.stringAttribute("coordinate_transformation_mode") == "align_corners"))
    return "the runtime is known to differ from the specification here";
  for (const Tensor &operand : operands)
    if (operand && !ort::isExchangeable(operand.elementType()))
      return "packed element types are not evaluated";
  return "";
}

SmallVector<Tensor> run(Ort::Env &env, const Node &node, ArrayRef<Tensor> operands) {
  const auto types = llvm::map_to_vector(operands, [](const Tensor &each) { return each ? each.type() : Type(); });
  const int64_t opset = std::min(node.graph().opset(node.domain()), ort::maxOpset);
  const std::string model = encodeLoneNodeModel(node, types, opset, ort::maxIrVersion);
  Ort::Session session(env, model.data(), model.size(), ort::plainOptions());

  std::deque<ort::Operand> lenders;
  std::deque<std::string> names;
  std::vector<Ort::Value> inputs;
  std::vector<const char *> inputNames, outputNames;
  for (auto [index, operand] : llvm::enumerate(operands))
    if (operand) {
      inputs.push_back(lenders.emplace_back(operand).lend());
      inputNames.push_back(names.emplace_back("i" + std::to_string(index)).c_str());
    }
  for (auto [index, result] : llvm::enumerate(node.results()))
    if (result)
      outputNames.push_back(names.emplace_back("o" + std::to_string(index)).c_str());
  const std::vector<Ort::Value> outputs = session.Run(Ort::RunOptions(), inputNames.data(), inputs.data(),
                                                      inputs.size(), outputNames.data(), outputNames.size());
  const Ort::Value *next = outputs.data();
  return llvm::map_to_vector(node.results(),
                             [&](Value *result) { return result ? ort::toTensor(*next++) : Tensor(); });
}

} // namespace

Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands) {
  if (const StringRef reason = objection(node, operands); !reason.empty())
    return fail(reason);
  if (Tensor result = evaluateDirectly(const_cast<Node &>(node), operands))
    return SmallVector<Tensor>{std::move(result)};
  auto env = ort::environment();
  if (!env)
    return env.takeError();
  SmallVector<Tensor> results;
  std::string complaint;
  const bool survived = llvm::CrashRecoveryContext().RunSafely([&] {
    try {
      results = run(*env, node, operands);
    } catch (const std::exception &error) {
      complaint = "the runtime says: " + StringRef(error.what()).split('\n').first.str();
    }
  });
  if (!survived || !complaint.empty())
    return fail(survived ? complaint : "the runtime crashed");
  return results;
}

} // namespace onnxopt
