#include "Samples/Text.h"

#include "IO/Json.h"
#include "Support/Process.h"
#include "Support/ThisProcess.h"
#include "onnxopt/IO/ExportFolder.h"
#include "onnxopt/Runtime/Generation.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

namespace onnxopt::samples {
namespace {

using runtime::Tokens;

constexpr int64_t tokensPerSample = 128, maxSamples = 64;

class Texts final : public Source {
public:
  Texts(std::vector<Tokens> texts, StringRef file, std::function<Feed(const Tokens &)> feedFor)
      : texts(std::move(texts)), file(file), feedFor(std::move(feedFor)) {}

  size_t size() const override { return texts.size(); }
  std::string nameOf(size_t index) const override {
    return (areSelfWritten() ? "the model's own text" : file) + ", part " + std::to_string(index + 1);
  }
  bool areSelfWritten() const override { return file.empty(); }
  Expected<Feed> read(size_t index) override { return feedFor(texts[index]); }

private:
  std::vector<Tokens> texts;
  std::string file;
  std::function<Feed(const Tokens &)> feedFor;
};

Expected<std::vector<Tokens>> tokenize(StringRef path, const std::string &tokenizer, StringRef unit,
                                       int64_t length) {
  auto scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  const std::string result = (*scratch)->file("tokens.json");
  const std::string words[] = {llvm::sys::Process::GetEnv("ONNX_OPT_HOST_PYTHON").value_or(usualPython),
                               folderOfThisCode() + "/python/read_text.py",
                               tokenizer,
                               path.str(),
                               unit.str(),
                               std::to_string(length),
                               std::to_string(maxSamples),
                               result};
  constexpr unsigned patience = 600;
  if (const Refusal refusal =
          runInShell(llvm::join(llvm::map_range(words, shellWord), " "), patience, (*scratch)->file("log")))
    return fail("cannot tokenize " + quote(path) + ": " + words[0] + " " + refusal.reason);
  auto answer = readJsonObject(result);
  if (!answer)
    return answer.takeError();
  if (const std::optional<StringRef> cause = answer->getString("error"))
    return fail("cannot tokenize " + quote(path) + ": " + *cause);
  std::vector<Tokens> texts;
  llvm::json::Path::Root root;
  if (!fromJSON((*answer)["samples"], texts, root) || texts.empty())
    return fail("there is no text in " + quote(path));
  return texts;
}

/// All but the tokens is as a tokenizer gives it for one sentence.
Feed feedForEncoder(ArrayRef<Decoder::Input> inputs, const Tokens &tokens) {
  Feed feed;
  for (const auto &[name, type] : inputs) {
    const InputKind kind = kindOfInput(name, type);
    Tokens row = tokens;
    for (auto [position, number] : llvm::enumerate(row))
      if (kind == InputKind::Positions)
        number = static_cast<int64_t>(position);
      else if (kind == InputKind::Mask || StringRef(name).contains("type"))
        number = kind == InputKind::Mask ? 1 : 0;
    feed[name] = Tensor::ofIntegers(type.elementType(), {1, std::ssize(row)}, row);
  }
  return feed;
}

} // namespace

Expected<std::unique_ptr<Source>> ofPrompts(const Model &decoder, std::vector<Tokens> texts, StringRef file) {
  auto ports = Decoder::of(decoder);
  if (!ports)
    return ports.takeError();
  return std::make_unique<Texts>(std::move(texts), file, [ports = std::move(*ports)](const Tokens &text) {
    return runtime::Generation(ports).feedFor(text);
  });
}

Expected<std::unique_ptr<Source>> openText(StringRef path, const Model &model) {
  const auto decoder = llvm::expectedToOptional(Decoder::of(model));
  std::vector<Decoder::Input> inputs;
  for (const Value *input : model.graph().inputs()) {
    const Type &type = input->statedType();
    if (decoder || input->isInitializer())
      continue;
    if (type.rank() != 2 || !isInteger(type.elementType()) || type.dim(1).isConstant())
      return fail(quote(path) + " is no folder, and a text cannot fill the input " + quote(input->name()));
    inputs.push_back({input->name().str(), type});
  }
  auto folder = ExportFolder::of(model);
  if (!folder)
    return folder.takeError();
  const std::string tokenizer = folder->path + "/tokenizer.json";
  if (folder->path.empty() || !llvm::sys::fs::exists(tokenizer))
    return fail(quote(path) + " is no folder, and a text needs a tokenizer.json beside the model");

  const int64_t length = std::min(tokensPerSample, folder->contextLength.value_or(INT64_MAX));
  auto texts = tokenize(path, tokenizer, decoder ? "stretches" : "lines", length);
  if (!texts)
    return texts.takeError();
  if (decoder)
    return ofPrompts(model, std::move(*texts), path);
  return std::make_unique<Texts>(std::move(*texts), path, std::bind_front(feedForEncoder, std::move(inputs)));
}

} // namespace onnxopt::samples
