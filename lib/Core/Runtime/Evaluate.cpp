#include "onnxopt/Runtime/Evaluate.h"

#include "IO/Binary.h"
#include "Ops/Schema.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/DynamicLibrary.h>

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cstring>
#include <deque>

namespace onnxopt {
namespace {

/// The newest that the runtime accepts.
constexpr int64_t runtimeOpset = 25, runtimeIrVersion = 13;

/// Opened on first use: most runs never need the runtime, and it takes longer to start than they do.
Expected<Ort::Env &> environment() {
  static std::string problem;
  static Ort::Env *const env = []() -> Ort::Env * {
    auto library = llvm::sys::DynamicLibrary::getLibrary(ONNXOPT_RUNTIME_LIBRARY, &problem);
    void *entry = library.isValid() ? library.getAddressOfSymbol("OrtGetApiBase") : nullptr;
    const OrtApi *api =
        entry ? reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION) : nullptr;
    if (!api)
      return nullptr;
    Ort::InitApi(api);
    auto *created = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "onnx-opt");
    created->DisableTelemetryEvents();
    return created;
  }();
  if (!env)
    return fail("ONNX Runtime cannot be loaded: " + problem);
  return *env;
}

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
  if (sinceVersion(node) > runtimeOpset)
    return "the operator is newer than the runtime";
  const StringRef op = node.opType();
  if ((op == "Div" || op == "Mod") && mayTrap(operands))
    return "the integer division is by zero or overflows";
  if (op == "Attention" || op == "MaxUnpool" ||
      (op == "Resize" && node.stringAttribute("coordinate_transformation_mode") == "align_corners"))
    return "the runtime is known to differ from the specification here";
  for (const Tensor &operand : operands)
    if (operand && operand.elementType() != ElementType::String && bitWidth(operand.elementType()) < 8)
      return "packed element types are not evaluated";
  return "";
}

/// Lends the runtime a tensor's bytes in place, or an aligned copy of them.
class Operand {
public:
  explicit Operand(const Tensor &tensor) : tensor(tensor), view(tensor) {}

  Ort::Value lend() {
    const auto type = static_cast<ONNXTensorElementDataType>(tensor.elementType());
    const ArrayRef<int64_t> dims = tensor.dims();
    const StringRef bytes = view.bytes();
    if (!bytes.empty() && reinterpret_cast<uintptr_t>(bytes.data()) % (bitWidth(tensor.elementType()) / 8) == 0)
      return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                      const_cast<char *>(bytes.data()), bytes.size(), dims.data(), dims.size(),
                                      type);
    auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), dims.data(), dims.size(), type);
    for (auto [index, text] : llvm::enumerate(tensor.strings()))
      llvm::copy(text, value.GetResizedStringTensorElementBuffer(index, text.size()));
    if (!bytes.empty())
      std::memcpy(value.GetTensorMutableRawData(), bytes.data(), bytes.size());
    return value;
  }

private:
  Tensor tensor;
  Tensor::View view;
};

Tensor fromRuntime(const Ort::Value &value) {
  if (!value.IsTensor())
    throw std::runtime_error("a result is not a tensor");
  const auto info = value.GetTensorTypeAndShapeInfo();
  const auto type = static_cast<ElementType>(info.GetElementType());
  if (type == ElementType::String) {
    std::vector<std::string> strings(info.GetElementCount());
    for (auto [index, text] : llvm::enumerate(strings))
      text = value.GetStringTensorElement(index);
    return Tensor::ofStrings(info.GetShape(), std::move(strings));
  }
  if (bitWidth(type) < 8)
    throw std::runtime_error("packed element types are not evaluated");
  return Tensor::build(type, info.GetShape(), [&](llvm::MutableArrayRef<char> bytes) {
    std::copy_n(static_cast<const char *>(value.GetTensorRawData()), bytes.size(), bytes.data());
  });
}

SmallVector<Tensor> run(Ort::Env &env, const Node &node, ArrayRef<Tensor> operands) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1)
      .SetGraphOptimizationLevel(ORT_DISABLE_ALL)
      .DisableCpuMemArena()
      .DisableMemPattern();
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  const auto types = llvm::map_to_vector(operands, [](const Tensor &each) { return each ? each.type() : Type(); });
  const int64_t opset = std::min(node.graph().opset(node.domain()), runtimeOpset);
  const std::string model = encodeLoneNodeModel(node, types, opset, runtimeIrVersion);
  Ort::Session session(env, model.data(), model.size(), options);

  std::deque<Operand> lenders;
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
                             [&](Value *result) { return result ? fromRuntime(*next++) : Tensor(); });
}

} // namespace

Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands) {
  if (const StringRef reason = objection(node, operands); !reason.empty())
    return fail(reason);
  auto env = environment();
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
