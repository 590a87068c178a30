// Writes a model and its data, and puts the files in place.
#include "IO/Binary.h"
#include "IO/Text.h"
#include "IR/TensorData.h"
#include "Support/OutputFile.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <cstdio>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

constexpr uint64_t protobufLimit = INT32_MAX;

/// A finished file that is not in place yet.
using Staged = std::unique_ptr<OutputFile>;

class Saver {
public:
  Saver(const Model &model, StringRef path, const SaveOptions &options)
      : model(model), path(path), options(options) {}

  Error save() {
    if (options.format == Format::Text)
      return commit(stageText());
    if (options.externalData != ExternalData::Always) {
      const wire::Encoder encoded = encodeModel(model);
      total = encoded.size();
      if (total <= protobufLimit || options.externalData == ExternalData::Never)
        return commit(stageEncoded(encoded));
    }
    return saveWithData();
  }

  uint64_t written = 0;

private:
  static Error commit(Expected<Staged> staged) { return staged ? (*staged)->commit() : staged.takeError(); }

  Expected<Staged> stage(StringRef target, function_ref<Error(FileStream &)> write) {
    auto file = OutputFile::create(target);
    if (!file)
      return file;
    FileStream &out = (*file)->stream();
    out.SetBufferSize(256 << 10);
    const uint64_t start = out.tell();
    if (Error error = write(out))
      return inContext(std::move(error), target);
    written += out.tell() - start;
    if (Error error = (*file)->close())
      return error;
    return file;
  }

  void append(const Tensor &tensor, FileStream &out) const {
    constexpr uint64_t copyStep = 64 << 20, readStep = 2 << 20;
    const auto [buffer, range] = tensor.data().storage->place();
    for (uint64_t offset = 0; offset < tensor.byteSize() && !out.has_error();) {
      uint64_t size =
          buffer && range.size() >= readStep / 8 ? out.copy(*buffer, range.substr(offset, copyStep)) : 0;
      if (size == 0)
        out << Tensor::View(tensor, offset, size = std::min(readStep, tensor.byteSize() - offset)).bytes();
      offset += size;
      if (options.progress)
        options.progress(written + out.tell(), total);
    }
  }

  Expected<Staged> stageText() {
    if (options.externalData == ExternalData::Always)
      return failAt(path, "ONNX text is written without external data", "write .onnx, .textproto or .json");
    return stage(path, [&](FileStream &out) {
      for (const std::string &loss : printModel(model, out, INT64_MAX))
        if (options.warn)
          options.warn({Severity::Warning, path.str(), "ONNX text cannot hold " + loss + "; .textproto can"});
      return Error::success();
    });
  }

  Expected<Staged> stageEncoded(const wire::Encoder &encoded) {
    if (encoded.size() > protobufLimit)
      return failAt(path, "the model takes " + Twine(encoded.size()) + " bytes, and protobuf holds at most 2 GB",
                    "let weights go to a second file with --external-data=auto");
    return stage(path, [&](FileStream &out) -> Error {
      if (options.format == Format::Binary) {
        encoded.writeTo(out, [&](const Tensor &tensor) { append(tensor, out); });
        return Error::success();
      }
      auto text = binaryToText(encoded.str(), options.format, options.warn);
      if (!text)
        return text.takeError();
      out << *text;
      return Error::success();
    });
  }

  std::string besideModel(StringRef name) const {
    llvm::SmallString<128> full(llvm::sys::path::parent_path(path));
    llvm::sys::path::append(full, name);
    return full.str().str();
  }

  Expected<Staged> stageData(const DataLayout::File &file) {
    const std::string target = besideModel(file.location);
    auto isTarget = [&](const std::string &source) { return fs::equivalent(source, target); };
    if (llvm::any_of(impl(model).dataPaths, isTarget) && !fs::equivalent(impl(model).sourcePath, path))
      return failAt(target, "this file holds the weights of the input model", "choose another name for the output");
    return stage(target, [&](FileStream &out) {
      for (const auto &[offset, tensor] : file.tensors) {
        out.write_zeros(offset - out.tell());
        append(tensor, out);
      }
      return Error::success();
    });
  }

  /// Two files cannot be replaced at once, and the old model needs the old data. So a model that names copies of
  /// the new data stands in while the data gets its final names. Links would be cheaper, but ONNX's loader refuses
  /// them. Returns the copies.
  Expected<std::vector<std::string>> placeStandIn(const DataLayout &layout) {
    const uint64_t size = written;
    std::vector<Staged> copies;
    std::vector<std::string> paths, names;
    for (const DataLayout::File &file : layout.files) {
      if (Error error = stageData(file).moveInto(copies.emplace_back()))
        return error;
      names.emplace_back(llvm::sys::path::filename(paths.emplace_back(copies.back()->temporaryPath())));
      written = 0;
    }
    DataLayout interim("", options, names);
    auto standIn = stageEncoded(encodeModel(model, &interim));
    written = size;
    if (!standIn)
      return standIn.takeError();
    for (const Staged &copy : copies)
      copy->keepTemporary();
    if (Error error = (*standIn)->commit()) {
      removeAll(paths);
      return error;
    }
    return paths;
  }

  static void removeAll(ArrayRef<std::string> paths) {
    for (const std::string &each : paths)
      std::remove(each.c_str());
  }

  Error saveWithData() {
    if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path)))
      return failAt(path, "external data needs an output that is a regular file");
    DataLayout layout((llvm::sys::path::filename(path) + ".data").str(), options);
    const wire::Encoder encoded = encodeModel(model, &layout);
    total = encoded.size();
    bool replacesData = false;
    for (const DataLayout::File &file : layout.files) {
      total += file.size;
      replacesData |= fs::is_regular_file(besideModel(file.location));
    }
    std::vector<Staged> files;
    for (const DataLayout::File &file : layout.files)
      if (Error error = stageData(file).moveInto(files.emplace_back()))
        return error;
    if (Error error = stageEncoded(encoded).moveInto(files.emplace_back()))
      return error;
    std::vector<std::string> copies;
    if (Error error = replacesData && fs::exists(path) ? placeStandIn(layout).moveInto(copies) : Error::success())
      return error;
    for (const Staged &file : files)
      if (Error error = file->commit())
        return error;
    removeAll(copies);
    return Error::success();
  }

  const Model &model;
  StringRef path;
  const SaveOptions &options;
  uint64_t total = 0;
};

} // namespace

Expected<std::string> io::serializeModel(const Model &model) {
  if (impl(model).lacksData)
    return fail("the model was loaded without its external data");
  const wire::Encoder encoded = encodeModel(model);
  if (encoded.size() > protobufLimit)
    return fail("the model takes " + Twine(encoded.size()) + " bytes, and protobuf holds at most 2 GB",
                "save it to a file, where its weights can go to a second one");
  return encoded.str();
}

Expected<uint64_t> saveModel(const Model &model, StringRef path, SaveOptions options) {
  if (impl(model).lacksData)
    return failAt(path, "the model was loaded without its external data");
  if (options.format == Format::Auto)
    options.format = formatOf(path, Format::Binary);
  Saver saver(model, path, options);
  if (Error error = saver.save())
    return error;
  return saver.written;
}

} // namespace onnxopt
