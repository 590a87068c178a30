#include "IR/Impl.h"
#include "Runtime/Worker.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt {
namespace {

struct WorkerProbe final : Probe {
  Expected<std::vector<Tensor>> run(const Feed &feed) override {
    runtime::Outputs outputs;
    try {
      loaded->setInputs(feed);
      outputs = loaded->run();
    } catch (const runtime::Failure &failure) {
      return fail(failure.sentence());
    }
    std::vector<Tensor> watched;
    for (size_t position : positions) {
      if (outputs[position].size() != 1)
        return fail("a watched value is not a tensor");
      watched.push_back(outputs[position].front());
    }
    return watched;
  }

  std::unique_ptr<ScratchFolder> folder;
  std::unique_ptr<runtime::LoadedModel> loaded;
  std::vector<size_t> positions; ///< Of each watched value among the outputs.
};

} // namespace

Expected<std::unique_ptr<Probe>> Probe::create(const Model &model, ArrayRef<Value *> watched) {
  auto probe = std::make_unique<WorkerProbe>();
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
      graph.addOutput(*values.lookup(value->name()), {makeStatement(), {}});
    probe->positions.push_back(entry->second);
  }
  if (Error error = ScratchFolder::create().moveInto(probe->folder))
    return error;
  const std::string path = probe->folder->file("model.onnx");
  if (Error error = runtime::withKnownVersions(*copy, [&] { return saveModel(*copy, path).takeError(); }))
    return error;
  try {
    probe->loaded = runtime::engineOf(model).loadFile(path, {.customOpLibraries = impl(model).customOpLibraries});
  } catch (const runtime::Failure &failure) {
    return fail(failure.sentence());
  }
  return probe;
}

} // namespace onnxopt
