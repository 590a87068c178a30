#include "onnxopt/IO/ExportFolder.h"

#include "IO/Json.h"
#include "IR/Bookkeeping.h"
#include "Support/Path.h"

namespace onnxopt {
namespace {

using llvm::json::Object;

/// The first of the keys that holds a number which is at least `least`. Each family of models has its own names.
std::optional<int64_t> integerIn(const Object &object, ArrayRef<StringRef> keys, int64_t least) {
  for (const StringRef key : keys)
    if (const std::optional<int64_t> number = object.getInteger(key); number >= least)
      return number;
  return std::nullopt;
}

std::vector<int64_t> tokensIn(const Object &object, StringRef key) {
  std::vector<int64_t> tokens;
  if (const std::optional<int64_t> token = integerIn(object, key, 0))
    tokens.push_back(*token);
  if (const llvm::json::Array *list = object.getArray(key))
    for (const llvm::json::Value &item : *list)
      if (const std::optional<int64_t> token = item.getAsInteger())
        tokens.push_back(*token);
  return tokens;
}

} // namespace

Expected<ExportFolder> ExportFolder::of(const Model &model) {
  const std::string &file = sourceFilesOf(model).model;
  if (file.empty() || file == "-")
    return ExportFolder();
  std::filesystem::path folder = std::filesystem::absolute(toPath(file)).lexically_normal().parent_path();
  if (folder.filename() == "onnx" && !std::filesystem::exists(folder / "config.json"))
    folder = folder.parent_path();

  Object settings;
  for (const char *name : {"config.json", "generation_config.json"}) {
    auto read = readJsonObject((folder / name).string());
    if (!read)
      return read.takeError();
    for (const Object *part : {read->getObject("text_config"), &*read})
      for (const auto &[key, value] : part ? *part : Object())
        if (!value.getAsNull())
          settings[key] = value;
  }

  ExportFolder found = {
      folder.string(),
      integerIn(settings, {"max_position_embeddings", "n_positions", "max_seq_len", "seq_length"}, 1),
      integerIn(settings, {"hidden_size", "n_embd", "d_model"}, 1),
      integerIn(settings, {"num_attention_heads", "n_head", "n_heads", "num_heads"}, 1),
      integerIn(settings, {"bos_token_id"}, 0),
      integerIn(settings, {"pad_token_id"}, 0),
      tokensIn(settings, "eos_token_id"),
      {}};
  for (const char *key : {"temperature", "top_k", "top_p", "repetition_penalty"})
    if (const std::optional<double> number = settings.getNumber(key))
      found.sampling[key] = *number;
  if (const std::optional<bool> samples = settings.getBoolean("do_sample"))
    found.sampling["do_sample"] = *samples ? 1 : 0;
  return found;
}

} // namespace onnxopt
