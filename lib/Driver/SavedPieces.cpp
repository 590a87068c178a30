#include "Driver/SavedPieces.h"

#include "Report/Report.h"
#include "onnxopt/Pipeline/Pipeline.h"
#include "onnxopt/Transforms/Interface.h"

#include <llvm/Support/FormatVariadic.h>

namespace onnxopt::driver {
namespace {

constexpr StringRef manifestName = "manifest.json";

std::string fileOf(size_t index, const pieces::Piece &piece) {
  return ("piece" + Twine(index) + "_" + pieces::nameOf(piece.side) + ".onnx").str();
}

llvm::json::Object portsOf(const Model &model) {
  const auto required =
      filterToVector(model.graph().inputs(), [](const Value *input) { return !input->isInitializer(); });
  return llvm::json::Object{{"inputs", arrayOf(namesOf(required), jsonText)},
                            {"outputs", arrayOf(namesOf(model.graph().outputs()), jsonText)}};
}

} // namespace

SavedPieces::SavedPieces(const Model &whole, StringRef folder) : whole(whole), folder(folder) {
  whole.settleNames();
  if (pieces::isPartitioned(whole))
    models = pieces::modelsOf(whole);
  else
    models.push_back({pieces::Side::Target, whole.clone()});
}

std::vector<std::string> SavedPieces::paths() const {
  std::vector<std::string> all = {pathOf(manifestName)};
  for (auto [index, piece] : llvm::enumerate(models))
    all.insert(all.end(), {pathOf(fileOf(index, piece)), pathOf(fileOf(index, piece) + ".data")});
  return all;
}

std::string SavedPieces::manifest() const {
  llvm::json::Array listed;
  for (auto [index, piece] : llvm::enumerate(models)) {
    llvm::json::Object entry = portsOf(*piece.model);
    entry["file"] = fileOf(index, piece);
    entry["runs_on"] = pieces::nameOf(piece.side);
    listed.push_back(std::move(entry));
  }
  llvm::json::Object all = portsOf(whole);
  all["version"] = 1;
  all["pieces"] = std::move(listed);
  return llvm::formatv("{0:2}\n", llvm::json::Value(std::move(all)));
}

Error SavedPieces::write(SaveOptions saving) const {
  saving.format = Format::Binary;
  for (auto [index, piece] : llvm::enumerate(models))
    if (Error error = saveModel(*piece.model, pathOf(fileOf(index, piece)), saving).takeError())
      return error;
  return RunResult{{}, {{pathOf(manifestName), manifest()}}}.writeFiles();
}

} // namespace onnxopt::driver
