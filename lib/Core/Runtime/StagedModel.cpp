#include "Runtime/StagedModel.h"

#include "IR/Copies.h"
#include "Ops/Schema.h"

#include <llvm/Support/FileSystem.h>

#include <atomic>

namespace onnxopt::runtime {
namespace {

/// Calls `save` while the model claims no newer versions than our own runtime knows. If it uses what newer ones
/// add, the runtime refuses that.
Error withKnownVersions(const Model &model, function_ref<Error()> save) {
  bool isSameInMaxOpset = !isNewerThanKnown({"", model.graph().opset()});
  if (model.graph().opset() > maxOpset)
    model.walk([&](Graph &graph) { isSameInMaxOpset &= llvm::all_of(graph.nodes(), keepsMeaningInMaxOpset); });
  return withVersionsOfAtMost(model, isSameInMaxOpset ? maxOpset : INT64_MAX, maxIrVersion, save);
}

} // namespace

bool keepsMeaningInMaxOpset(const Node &node) {
  // The runtime does not refuse this newer reduction, but takes it for "none".
  if (node.opType().starts_with("Scatter") && node.stringAttribute("reduction") == "mean")
    return false;
  const ops::Row *row = node.domain().empty() ? ops::findStandardRow("", node.opType()) : nullptr;
  return !row || llvm::none_of(row->versions, [&](const ops::Version &version) {
    return version.opset > maxOpset && version.opset <= node.graph().opset() &&
           version.change == ops::Change::Meaning;
  });
}

Error StagedModel::makeFolder() {
  if (Error error = ScratchFolder::create().moveInto(folder))
    return error;
  path = folder->file("model.onnx");
  return Error::success();
}

void StagedModel::listPorts(const Model &model) {
  const Graph &graph = model.graph();
  for (const Value *input : graph.inputs())
    inputs.emplace_back(input->name(), input->statedType());
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    outputs.emplace_back(output->name(), graph.statedOutputType(index));
}

StagedModel::~StagedModel() {
  if (base)
    for (const std::string &file : {path, path + ".data"})
      std::ignore = llvm::sys::fs::remove(file);
}

Expected<StagedModel::Ref> StagedModel::create(const Model &model, Ref base) {
  static std::atomic<uint64_t> numVariants = 0;
  auto staged = std::make_shared<StagedModel>();
  if (base) {
    staged->folder = base->folder;
    staged->path = base->folder->file("variant-" + Twine(++numVariants) + ".onnx");
    staged->weights = base->weights;
    staged->base = std::move(base);
  } else if (Error error = staged->makeFolder()) {
    return error;
  }
  // The runtime cannot take small tensors, such as the bounds of a Slice, from a second file.
  const SaveOptions options = {
      .format = Format::Binary, .externalData = ExternalData::Always, .externalThreshold = 64 << 10};
  if (Error error =
          withKnownVersions(model, [&] { return saveSharingData(model, staged->path, options, staged->weights); }))
    return error;
  staged->listPorts(model);
  return staged;
}

Expected<StagedModel::Ref> StagedModel::createAsSaved(const Model &model, SaveOptions options, bool keepsVersions) {
  auto staged = std::make_shared<StagedModel>();
  if (Error error = staged->makeFolder())
    return error;
  options.format = Format::Binary;
  auto save = [&] { return saveModel(model, staged->path, options).takeError(); };
  if (Error error = keepsVersions ? save() : withKnownVersions(model, save))
    return error;
  staged->listPorts(model);
  return staged;
}

} // namespace onnxopt::runtime
