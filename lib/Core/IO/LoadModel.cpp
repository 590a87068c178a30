// Chooses the format of a model, and reads it.
#include "IO/Text.h"
#include "IR/Bookkeeping.h"
#include "IR/Encoding/Binary.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

/// Files that people take for a model, by their first bytes.
Error refuseLookAlike(StringRef bytes) {
  struct LookAlike {
    StringRef start, what, advice;
  };
  constexpr StringRef downloadIt = "download the file itself, not the page that shows it";
  static constexpr LookAlike lookAlikes[] = {
      {"version https://git-lfs", "a Git LFS pointer", "fetch the real file with 'git lfs pull'"},
      {"<!doctype html", "a web page (HTML)", downloadIt},
      {"<html", "a web page (HTML)", downloadIt},
      {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint", "unpack it, or export the checkpoint to ONNX"},
      {"\x1F\x8B", "a file compressed with gzip", "unpack it first"},
      {"\x89HDF", "an HDF5 file, such as a Keras model", "convert it to ONNX first"},
      {"GGUF", "a GGUF file", "export the original model to ONNX"}};
  bytes.consume_front("\xEF\xBB\xBF");
  for (const LookAlike &each : lookAlikes)
    if (bytes.ltrim().starts_with_insensitive(each.start))
      return fail("this is " + each.what + ", not a model", each.advice);
  return Error::success();
}

Expected<std::unique_ptr<Model>> read(std::shared_ptr<Buffer> source, Format format, StringRef path,
                                      StringRef shown, bool withoutExternalData = false) {
  const StringRef bytes = source->bytes();
  if (bytes.empty())
    return fail("the file is empty");
  if (Error error = refuseLookAlike(bytes))
    return error;
  if (format == Format::Auto) {
    auto isControl = [](char c) { return static_cast<uint8_t>(c) < ' ' && !llvm::isSpace(c); };
    format = llvm::any_of(bytes.take_front(256), isControl) ? Format::Binary : Format::Text;
  }
  if (format != Format::Binary) {
    auto binary = textToBinary(bytes, format, shown);
    if (!binary)
      return binary.takeError();
    source = Buffer::own(std::move(*binary));
  }
  auto model = readBinary(source, path, withoutExternalData);
  if (model) {
    sourceFilesOf(**model).model = path.str();
    sourceFilesOf(**model).bytes += bytes.size();
    for (const std::string &data : sourceFilesOf(**model).data)
      if (uint64_t size = 0; !withoutExternalData && !fs::file_size(data, size))
        sourceFilesOf(**model).bytes += size;
  }
  return model;
}

} // namespace

Expected<std::unique_ptr<Model>> loadModel(StringRef path, const LoadOptions &options) {
  const Format format = options.format == Format::Auto ? formatOf(path, Format::Auto) : options.format;
  const StringRef shown = path == "-" ? "<stdin>" : path;
  auto source = Buffer::open(path);
  if (!source)
    return inContext(source.takeError(), shown, "cannot read: ");
  auto model = read(*source, format, path == "-" ? "" : path, shown, options.withoutExternalData);
  if (!model)
    return inContext(model.takeError(), shown);
  return model;
}

Expected<std::unique_ptr<Model>> parseModel(StringRef contents, Format format, StringRef location) {
  return read(Buffer::own(contents.str()), format, "", location);
}

Expected<std::unique_ptr<Model>> io::readSerialized(const Serialized &serialized) {
  if (serialized.bytes.empty())
    return fail("the model is empty");
  return read(Buffer::borrow(serialized.bytes, serialized.owner), Format::Binary, "", "<memory>");
}

Format formatOf(StringRef path, Format fallback) {
  return llvm::StringSwitch<Format>(llvm::sys::path::extension(path).lower())
      .Case(".onnx", Format::Binary)
      .Case(".pb", Format::Binary)
      .Case(".onnxtxt", Format::Text)
      .Case(".onnxtext", Format::Text)
      .Case(".textproto", Format::TextProto)
      .Case(".txtpb", Format::TextProto)
      .Case(".prototxt", Format::TextProto)
      .Case(".pbtxt", Format::TextProto)
      .Case(".json", Format::Json)
      .Case(".onnxjson", Format::Json)
      .Default(fallback);
}

Expected<std::unique_ptr<Model>> parseNodes(StringRef text, StringRef location) {
  auto binary = nodesToBinary(text, location);
  auto model = binary ? readBinary(Buffer::own(std::move(*binary)), "") : binary.takeError();
  if (!model)
    return inContext(model.takeError(), location);
  return model;
}

} // namespace onnxopt
