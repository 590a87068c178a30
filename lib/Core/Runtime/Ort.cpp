#include "Runtime/Ort.h"
#include "IR/Impl.h"
#include "Support/Process.h"

#include <llvm/ADT/STLExtras.h>

#include <cstring>
#include <deque>

namespace onnxopt::ort {

Expected<Ort::Env &> environment() {
  static std::string problem;
  static Ort::Env *const env = []() -> Ort::Env * {
    void *entry = findSymbol("libonnxruntime.so.1", "OrtGetApiBase", problem);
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

Ort::SessionOptions plainOptions() {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1)
      .SetGraphOptimizationLevel(ORT_DISABLE_ALL)
      .DisableCpuMemArena()
      .DisableMemPattern();
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  return options;
}

Ort::Value Operand::lend() {
  const auto type = static_cast<ONNXTensorElementDataType>(tensor.elementType());
  const ArrayRef<int64_t> dims = tensor.dims();
  const StringRef bytes = view.bytes();
  if (!bytes.empty() && reinterpret_cast<uintptr_t>(bytes.data()) % (bitWidth(tensor.elementType()) / 8) == 0)
    return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                    const_cast<char *>(bytes.data()), bytes.size(), dims.data(), dims.size(), type);
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), dims.data(), dims.size(), type);
  for (auto [index, text] : llvm::enumerate(tensor.strings()))
    llvm::copy(text, value.GetResizedStringTensorElementBuffer(index, text.size()));
  if (!bytes.empty())
    std::memcpy(value.GetTensorMutableRawData(), bytes.data(), bytes.size());
  return value;
}

Tensor toTensor(const Ort::Value &value) {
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
  if (!isExchangeable(type))
    throw std::runtime_error("packed element types are not evaluated");
  return Tensor::build(type, info.GetShape(), [&](llvm::MutableArrayRef<char> bytes) {
    std::copy_n(static_cast<const char *>(value.GetTensorRawData()), bytes.size(), bytes.data());
  });
}

Error save(const Model &model, StringRef path) {
  // What a newer IR adds, the runtime refuses by itself if the model uses it.
  const int64_t irVersion = std::exchange(impl(model).irVersion, std::min(model.irVersion(), maxIrVersion));
  Error error = saveModel(model, path).takeError();
  impl(model).irVersion = irVersion;
  return error;
}

std::vector<Ort::Value> run(Ort::Session &session, const Feed &feed) {
  std::deque<Operand> lenders;
  std::vector<Ort::Value> inputs;
  std::vector<const char *> inputNames, outputNames;
  for (const auto &[name, tensor] : feed) {
    inputNames.push_back(name.c_str());
    inputs.push_back(lenders.emplace_back(tensor).lend());
  }
  const std::vector<std::string> names = session.GetOutputNames();
  outputNames.reserve(names.size());
  for (const std::string &name : names)
    outputNames.push_back(name.c_str());
  return session.Run(Ort::RunOptions(), inputNames.data(), inputs.data(), inputs.size(), outputNames.data(),
                     outputNames.size());
}

} // namespace onnxopt::ort
