#include "Driver/Genai.h"

#include "Runtime/StagedModel.h"
#include "Support/Path.h"
#include "onnxopt/Analysis/Decoder.h"
#include "onnxopt/IO/ExportFolder.h"
#include "onnxopt/Pipeline/Pipeline.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt::driver {
namespace {

namespace fs = std::filesystem;
using llvm::json::Object;

constexpr StringRef configName = "genai_config.json";
constexpr int64_t usualContext = 2048;
/// A shared cache is allocated whole, so unless the user's program asks for more, a text ends here.
constexpr int64_t longestUsualText = 8192;

bool isForTokenizer(StringRef path) {
  return !path.contains('/') && path != configName &&
         llvm::is_contained({".jinja", ".json", ".model", ".tiktoken", ".txt"}, toPath(path).extension().string());
}

/// Such as "present.%d.key", for the names of all layers in their order.
Expected<std::string> patternOf(ArrayRef<std::string> names) {
  const StringRef first = names.front();
  for (size_t place = first.find('0'); place != StringRef::npos && !first.contains('%');
       place = first.find('0', place + 1)) {
    auto spelt = [&](const Twine &number) {
      return (first.take_front(place) + number + first.drop_front(place + 1)).str();
    };
    if (llvm::all_of(llvm::enumerate(names),
                     [&](const auto &entry) { return entry.value() == spelt(Twine(entry.index())); }))
      return spelt("%d");
  }
  return fail("the caches from " + quote(first) + " on are not numbered 0, 1, 2 and so on",
              "rename-io renames them");
}

Error addCacheNames(const Model &model, const Decoder &decoder, Object &inputs, Object &outputs) {
  // Either the keys and the values take turns, or all keys come first.
  const size_t numLayers = decoder.caches.size() / 2;
  auto kindOf = [&](size_t index) {
    return llvm::to_vector(llvm::make_filter_range(decoder.caches[index].name, llvm::isAlpha));
  };
  const bool takeTurns = numLayers == 1 || kindOf(0) != kindOf(1);
  for (auto [side, kind] : llvm::enumerate(std::array{"key", "value"})) {
    std::vector<std::string> past, present;
    for (const size_t layer : llvm::seq(numLayers)) {
      const Decoder::Cache &cache = decoder.caches[takeTurns ? 2 * layer + side : side * numLayers + layer];
      past.push_back(cache.name);
      present.push_back(model.graph().outputs()[cache.output]->name().str());
    }
    for (auto [ports, stem, names] :
         {std::tuple(&inputs, "past_", &past), std::tuple(&outputs, "present_", &present)}) {
      auto pattern = patternOf(*names);
      if (!pattern)
        return pattern.takeError();
      (*ports)[std::string(stem) + kind + "_names"] = *pattern;
    }
  }
  return Error::success();
}

Expected<Object> describeDecoder(const Model &model, const Decoder &decoder, const ExportFolder &folder,
                                 StringRef file) {
  if (decoder.cacheSwitch)
    return fail("it cannot give the input " + quote(decoder.cacheSwitch.name), "fuse-decoder does away with that");
  for (const Decoder::Cache &cache : decoder.caches)
    if (cache.type.rank() != 4 || cache.timeAxis != 2 || !cache.type.dim(1).isConstant() ||
        !cache.type.dim(3).isConstant() || decoder.caches.size() % 2 != 0)
      return fail("it needs keys and values of [batch, heads, positions, features], but " + quote(cache.name) +
                  " is " + cache.type.str());
  Object inputs, outputs{{"logits", model.graph().outputs()[decoder.logits]->name().str()}};
  for (auto [key, input] : {std::pair("input_ids", &decoder.tokens),
                            {"attention_mask", &decoder.mask},
                            {"position_ids", &decoder.positions}})
    if (*input)
      inputs[key] = input->name;
  if (Error error = addCacheNames(model, decoder, inputs, outputs))
    return error;

  const int64_t numShared = decoder.caches[0].type.dim(1).lowerBound(),
                headSize = decoder.caches[0].type.dim(3).lowerBound();
  const int64_t numHeads = folder.numHeads.value_or(numShared);
  return Object{{"filename", file.str()},
                {"head_size", headSize},
                {"hidden_size", folder.hiddenSize.value_or(numHeads * headSize)},
                {"num_attention_heads", numHeads},
                {"num_key_value_heads", numShared},
                {"num_hidden_layers", decoder.caches.size() / 2},
                {"inputs", std::move(inputs)},
                {"outputs", std::move(outputs)},
                {"session_options", Object{{"provider_options", llvm::json::Array()}}}};
}

Expected<Object> configOf(const Model &model, StringRef file) {
  auto decoder = Decoder::of(model);
  if (!decoder)
    return decoder.takeError();
  auto folder = ExportFolder::of(model);
  if (!folder)
    return folder.takeError();
  auto described = describeDecoder(model, *decoder, *folder, file);
  if (!described)
    return described.takeError();
  if (folder->lastTokens.empty())
    return fail("nothing says which token ends a text", "put the model's config.json beside it, with eos_token_id");

  const int64_t context = decoder->contextLength.value_or(folder->contextLength.value_or(usualContext));
  auto tokenOr = [&](std::optional<int64_t> token) {
    return token && *token < decoder->vocabulary ? *token : folder->lastTokens[0];
  };
  Object search{{"max_length", std::min(context, longestUsualText)},
                {"past_present_share_buffer", decoder->sharesCache}};
  for (const auto &[key, number] : folder->sampling)
    search[key] = key == "do_sample" ? llvm::json::Value(number != 0) : number;
  return Object{{"model", Object{{"type", "decoder"},
                                 {"vocab_size", decoder->vocabulary},
                                 {"context_length", context},
                                 {"bos_token_id", tokenOr(folder->firstToken)},
                                 {"eos_token_id", folder->lastTokens},
                                 {"pad_token_id", tokenOr(folder->padToken)},
                                 {"decoder", std::move(*described)}}},
                {"search", std::move(search)}};
}

} // namespace

Expected<std::pair<std::string, std::string>> genaiConfigFor(const Model &model, StringRef modelPath) {
  const fs::path path = toPath(modelPath);
  auto config = configOf(model, path.filename().string());
  if (!config)
    return inContext(config.takeError(), "", "onnxruntime-genai cannot run this model: ");
  return std::pair<std::string, std::string>((path.parent_path() / configName.str()).generic_string(),
                                             llvm::formatv("{0:2}\n", llvm::json::Value(std::move(*config))));
}

Error arrangeForGenai(StringRef folder, Listing &listing) {
  // Of the decoders that Optimum writes side by side, only the merged one takes both a prompt and a cache.
  for (const StringRef name : {"model.onnx", "decoder_model_merged.onnx"}) {
    auto isOther = [&](const Listing::ModelFile &model) { return toPath(model.path).filename() != name.str(); };
    if (!llvm::all_of(listing.models, isOther))
      std::erase_if(listing.models, isOther);
  }
  if (listing.models.size() != 1)
    return failAt(folder,
                  "onnxruntime-genai takes one decoder, but here are " + quote(listing.models[0].path) + " and " +
                      quote(listing.models[1].path),
                  "name the one that it is to get model.onnx");
  listing.models[0].outputPath = "model.onnx";
  listing.models[0].dataNames = {"model.onnx.data"};
  // The runtime then maps the weights, and needs no second copy while it loads them.
  listing.models[0].hasData = true;
  listing.folders.clear();
  std::erase_if(listing.otherFiles, std::not_fn(isForTokenizer));
  return Error::success();
}

Expected<std::unique_ptr<runtime::Runner>> openInGenai(const Model &model, const SaveOptions &saving,
                                                       runtime::Backend &genai,
                                                       const runtime::LoadSettings &settings) {
  auto staged = runtime::StagedModel::createAsSaved(model, saving, /*keepsVersions=*/true);
  if (!staged)
    return staged.takeError();
  auto config = genaiConfigFor(model, (*staged)->path);
  if (Error error = config ? RunResult{{}, {*config}}.writeFiles() : config.takeError())
    return error;
  std::error_code cause;
  for (const fs::directory_entry &entry :
       fs::directory_iterator(toPath(llvm::cantFail(ExportFolder::of(model)).path), cause))
    if (const fs::path name = entry.path().filename(); isForTokenizer(name.string()))
      fs::copy_file(entry.path(), toPath((*staged)->path).replace_filename(name), cause);
  return genai.open(*staged, settings);
}

} // namespace onnxopt::driver
