// Chooses formats, and puts files in place.
#include "IO/Binary.h"
#include "IO/Text.h"
#include "Support/OutputFile.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <cstdio>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

constexpr uint64_t protobufLimit = INT32_MAX;

Format formatOf(StringRef path, Format fallback) {
  return llvm::StringSwitch<Format>(llvm::sys::path::extension(path).lower())
      .Cases({".onnx", ".pb"}, Format::Binary)
      .Cases({".onnxtxt", ".onnxtext"}, Format::Text)
      .Cases({".textproto", ".txtpb", ".prototxt", ".pbtxt"}, Format::TextProto)
      .Cases({".json", ".onnxjson"}, Format::Json)
      .Default(fallback);
}

Expected<std::unique_ptr<Model>> read(std::shared_ptr<Buffer> source, Format format, StringRef path,
                                      StringRef shown) {
  const StringRef bytes = source->bytes();
  if (bytes.empty())
    return fail("the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    return fail("this is a Git LFS pointer, not a model", "fetch the real file with 'git lfs pull'");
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
  auto model = readBinary(source, path);
  if (model) {
    impl(**model).sourcePath = path.str();
    impl(**model).sourceBytes = bytes.size();
  }
  return model;
}

/// A finished file that is not in place yet.
struct Staged {
  std::unique_ptr<OutputFile> file;
  uint64_t size = 0;
};

Expected<Staged> stage(StringRef path, function_ref<Error(llvm::raw_ostream &)> write) {
  auto file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  llvm::raw_ostream &out = (*file)->stream();
  out.SetBufferSize(256 << 10);
  const uint64_t start = out.tell();
  if (Error error = write(out))
    return inContext(std::move(error), path);
  const uint64_t size = out.tell() - start;
  if (Error error = (*file)->close())
    return error;
  return Staged{std::move(*file), size};
}

Expected<Staged> stageEncoded(StringRef path, const wire::Encoder &encoded, const SaveOptions &options) {
  if (encoded.size() > protobufLimit)
    return failAt(path, "the model takes " + Twine(encoded.size()) + " bytes, and protobuf holds at most 2 GB",
                  "let weights go to a second file with --external-data=auto");
  return stage(path, [&](llvm::raw_ostream &out) -> Error {
    if (options.format == Format::Binary) {
      encoded.writeTo(out);
      return Error::success();
    }
    auto text = binaryToText(encoded.str(), options.format, options.warn);
    if (!text)
      return text.takeError();
    out << *text;
    return Error::success();
  });
}

Expected<uint64_t> commit(Expected<Staged> staged) {
  if (!staged)
    return staged.takeError();
  if (Error error = staged->file->commit())
    return error;
  return staged->size;
}

/// Two files cannot be replaced at once, and the old model needs the old data. So a model that names the data by
/// its temporary name stands in while the data gets its final one.
Error replaceBoth(const Model &model, StringRef path, const SaveOptions &options, OutputFile &data,
                  const std::string &dataPath, OutputFile &finalModel) {
  const std::string temporary = data.temporaryPath(), second = temporary + ".link";
  DataLayout layout{llvm::sys::path::filename(temporary).str(), {}, 0};
  auto interim = stageEncoded(path, encodeModel(model, &layout), options);
  if (!interim)
    return interim.takeError();
  std::error_code cause;
  if (fs::create_hard_link(temporary, second))
    cause = fs::copy_file(temporary, second);
  Error error = cause ? cannotWrite(dataPath, cause) : interim->file->commit();
  if (!error) {
    data.keepTemporary();
    cause = fs::rename(second, dataPath);
    error = cause ? cannotWrite(dataPath, cause) : finalModel.commit();
  }
  std::remove((error ? second : temporary).c_str());
  return error;
}

Expected<uint64_t> saveWithData(const Model &model, StringRef path, const SaveOptions &options) {
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path)))
    return failAt(path, "external data needs an output that is a regular file");
  const std::string dataPath = (path + ".data").str();
  auto isData = [&](const std::string &source) { return fs::equivalent(source, dataPath); };
  if (llvm::any_of(impl(model).dataPaths, isData) && !fs::equivalent(impl(model).sourcePath, path))
    return failAt(dataPath, "this file holds the weights of the input model", "choose another name for the output");
  DataLayout layout{llvm::sys::path::filename(dataPath).str(), {}, 0};
  auto staged = stageEncoded(path, encodeModel(model, &layout), options);
  if (!staged || layout.tensors.empty())
    return commit(std::move(staged));
  auto data = stage(dataPath, [&](llvm::raw_ostream &out) {
    for (const auto &[offset, tensor] : layout.tensors) {
      out.write_zeros(offset - out.tell());
      tensor.forEachChunk([&](StringRef chunk) { out << chunk; });
    }
    return Error::success();
  });
  if (!data)
    return data.takeError();
  if (fs::exists(dataPath) && fs::exists(path) && !data->file->isDirect()) {
    if (Error error = replaceBoth(model, path, options, *data->file, dataPath, *staged->file))
      return error;
  } else {
    for (OutputFile *file : {data->file.get(), staged->file.get()})
      if (Error error = file->commit())
        return error;
  }
  return staged->size + data->size;
}

Expected<uint64_t> saveText(const Model &model, StringRef path, const SaveOptions &options) {
  if (options.externalData == ExternalData::Always)
    return failAt(path, "ONNX text is written without external data", "write .onnx, .textproto or .json");
  return commit(stage(path, [&](llvm::raw_ostream &out) {
    for (const std::string &loss : printModel(model, out, INT64_MAX))
      if (options.warn)
        options.warn({Severity::Warning, path.str(), "ONNX text cannot hold " + loss + "; .textproto can"});
    return Error::success();
  }));
}

} // namespace

Expected<std::unique_ptr<Model>> loadModel(StringRef path, Format format) {
  const StringRef shown = path == "-" ? "<stdin>" : path;
  auto source = Buffer::open(path);
  if (!source)
    return inContext(source.takeError(), shown, "cannot read: ");
  auto model =
      read(*source, format == Format::Auto ? formatOf(path, format) : format, path == "-" ? "" : path, shown);
  if (!model)
    return inContext(model.takeError(), shown);
  return model;
}

Expected<std::unique_ptr<Model>> parseModel(StringRef contents, Format format) {
  return read(Buffer::own(contents.str()), format, "", "<memory>");
}

Expected<uint64_t> saveModel(const Model &model, StringRef path, SaveOptions options) {
  if (options.format == Format::Auto)
    options.format = formatOf(path, Format::Binary);
  if (options.format == Format::Text)
    return saveText(model, path, options);
  if (options.externalData != ExternalData::Always) {
    const wire::Encoder encoded = encodeModel(model);
    if (encoded.size() <= protobufLimit || options.externalData == ExternalData::Never)
      return commit(stageEncoded(path, encoded, options));
  }
  return saveWithData(model, path, options);
}

uint64_t loadedBytes(const Model &model) {
  uint64_t total = impl(model).sourceBytes;
  for (const std::string &path : impl(model).dataPaths)
    if (uint64_t size = 0; !fs::file_size(path, size))
      total += size;
  return total;
}

} // namespace onnxopt
