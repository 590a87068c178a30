#include "Driver/WebRepository.h"

#include "IO/Json.h"
#include "IR/Bookkeeping.h"
#include "onnxopt/Analysis/Decoder.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

namespace onnxopt::driver {
namespace {

namespace path = llvm::sys::path;
using llvm::json::Object;

bool hasHalfCache(const Model &model) {
  return llvm::any_of(model.graph().inputs(), [](const Value *input) {
    const Type &type = input->statedType();
    return kindOfInput(input->name(), type) == InputKind::Cache && type.elementType() == ElementType::Float16;
  });
}

/// What Transformers.js calls the variant.
std::string dtypeOf(StringRef suffix) {
  if (suffix.empty())
    return "fp32";
  return suffix == "_quantized" ? "q8" : suffix.drop_front().str();
}

} // namespace

void arrangeForWeb(ArrayRef<Pipeline::Variant> variants, Listing &listing) {
  llvm::StringSet<> made;
  for (Listing::ModelFile &model : listing.models) {
    model.outputPath = ("onnx/" + path::stem(model.path) + ".onnx").str();
    for (const Pipeline::Variant &variant : variants)
      made.insert(variantOf(model, variant.suffix).outputPath);
    // Other variants that the authors of Transformers.js publish.
    for (const StringRef suffix : {"_int8", "_uint8", "_bnb4"})
      made.insert(variantOf(model, suffix).outputPath);
  }
  std::erase_if(listing.models, [&](const Listing::ModelFile &model) { return made.contains(model.outputPath); });
  for (Listing::ModelFile &model : listing.models)
    model = variantOf(model, "");
  listing.folders.emplace_back("onnx");
}

Listing::ModelFile variantOf(Listing::ModelFile model, StringRef suffix) {
  model.outputPath.insert(model.outputPath.rfind('.'), suffix);
  model.dataNames = {(path::filename(model.outputPath) + "_data").str()};
  model.hasData = false;
  return model;
}

void saveForWeb(SaveOptions &saving) {
  constexpr uint64_t largestDataFile = 1 << 30;
  saving.chunkSeparator = "_";
  saving.maxDataFileSize = std::min(saving.maxDataFileSize, largestDataFile);
}

Error updateWebConfig(StringRef folder, ArrayRef<Listing::ModelFile> models, ArrayRef<Pipeline::Variant> variants) {
  const std::string file = joinedPath(folder, "config.json");
  auto config = readJsonObject(file);
  if (!config)
    return config.takeError();
  SmallVector<StringRef> suffixes = {""};
  llvm::append_range(suffixes, llvm::map_range(variants, std::mem_fn(&Pipeline::Variant::suffix)));
  Object dataFiles, cacheTypes;
  for (const Listing::ModelFile &model : models)
    for (const StringRef suffix : suffixes) {
      const std::string written = variantOf(model, suffix).outputPath;
      const auto loaded =
          llvm::expectedToOptional(loadModel(joinedPath(folder, written), {.withoutExternalData = true}));
      if (!loaded)
        continue;
      if (const size_t count = sourceFilesOf(**loaded).data.size(); count != 0)
        dataFiles[path::filename(written).str()] = count;
      if (hasHalfCache(**loaded))
        cacheTypes[dtypeOf(suffix)] = "float16";
    }

  constexpr StringRef key = "transformers.js_config";
  Object own = config->getObject(key) ? *config->getObject(key) : Object();
  own["use_external_data_format"] = std::move(dataFiles);
  own["kv_cache_dtype"] = std::move(cacheTypes);
  (*config)[key] = std::move(own);
  return RunResult{{}, {{file, llvm::formatv("{0:2}\n", llvm::json::Value(std::move(*config)))}}}.writeFiles();
}

} // namespace onnxopt::driver
