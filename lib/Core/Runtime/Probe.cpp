#include "IR/Impl.h"
#include "IR/TensorData.h"
#include "Runtime/Ort.h"
#include "Support/Process.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt {
namespace {

/// Leaves a result where the runtime put it.
class ResultStorage : public detail::Storage {
public:
  explicit ResultStorage(Ort::Value value) : value(std::move(value)) {}
  StringRef acquire(uint64_t offset, uint64_t size, std::string &) const override {
    return {static_cast<const char *>(value.GetTensorRawData()) + offset, size};
  }

private:
  Ort::Value value;
};

Tensor adopt(Ort::Value value) {
  const auto type =
      static_cast<ElementType>(value.IsTensor() ? value.GetTensorTypeAndShapeInfo().GetElementType() : 0);
  if (!ort::isExchangeable(type) || type == ElementType::String)
    return ort::toTensor(value);
  auto data = detail::makeTensorData(type, value.GetTensorTypeAndShapeInfo().GetShape());
  data->storage = std::make_shared<ResultStorage>(std::move(value));
  return Tensor(std::move(data));
}

Error complaint(const std::exception &error) {
  return fail("the runtime says: " + StringRef(error.what()).split('\n').first);
}

struct SessionProbe final : Probe {
  Expected<std::vector<Tensor>> run(const Feed &feed) override {
    try {
      std::vector<Tensor> outputs, watched;
      for (Ort::Value &output : ort::run(session, feed))
        outputs.push_back(adopt(std::move(output)));
      watched.reserve(positions.size());
      for (size_t position : positions)
        watched.push_back(outputs[position]);
      return watched;
    } catch (const std::exception &error) {
      return complaint(error);
    }
  }

  std::unique_ptr<ScratchFolder> folder;
  Ort::Session session{nullptr};
  std::vector<size_t> positions; ///< Of each watched value among the outputs.
};

} // namespace

Expected<std::unique_ptr<Probe>> Probe::create(const Model &model, ArrayRef<Value *> watched) {
  auto probe = std::make_unique<SessionProbe>();
  model.settleNames();
  const std::unique_ptr<Model> copy = model.clone();
  GraphImpl &graph = *impl(*copy).main;
  llvm::StringMap<Value *> values;
  forEachValue(graph, [&](Value &value) { values[value.name()] = &value; });
  graph.sink.clearOperands();
  graph.slots.clear();
  llvm::StringMap<size_t> positions;
  for (const Value *value : watched) {
    if (!value->graph().isMain())
      return fail(quote(value->name()) + " is not in the main graph");
    auto [entry, isNew] = positions.try_emplace(value->name(), positions.size());
    if (isNew)
      graph.addOutput(*values.lookup(value->name()), {std::make_shared<Statement>(), {}});
    probe->positions.push_back(entry->second);
  }
  auto env = ort::environment();
  if (Error error = env ? ScratchFolder::create().moveInto(probe->folder) : env.takeError())
    return error;
  const std::string path = probe->folder->file("model.onnx");
  if (Error error = ort::save(*copy, path))
    return error;
  try {
    probe->session = Ort::Session(*env, path.c_str(), ort::plainOptions());
  } catch (const std::exception &error) {
    return complaint(error);
  }
  return probe;
}

} // namespace onnxopt
