// Writes a model and its data, and puts the files in place.
#include "IO/DataLayout.h"
#include "IO/FilePlan.h"
#include "IO/OldData.h"
#include "IO/Text.h"
#include "IR/Bookkeeping.h"
#include "IR/Encoding/TextPrinter.h"
#include "IR/TensorData.h"
#include "Support/Interruption.h"
#include "Support/OutputFile.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <cstdio>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

constexpr uint64_t protobufLimit = INT32_MAX;
constexpr size_t maxDataFiles = 100000;

/// A finished file that is not in place yet.
using Staged = std::unique_ptr<OutputFile>;

class Saver {
public:
  Saver(const Model &model, StringRef path, const SaveOptions &options)
      : model(model), path(path), options(options) {}

  Error save() {
    plan.readModel(model);
    plan.writeModel(path);
    if (Error error = plan.check())
      return error;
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
  std::vector<std::string> dataFiles;
  DataPlaces *shared = nullptr;

private:
  static Error commit(Expected<Staged> staged) { return staged ? (*staged)->commit() : staged.takeError(); }

  Expected<Staged> stage(StringRef target, function_ref<Error(FileStream &)> write) {
    auto file = OutputFile::create(target, fs::exists(path) ? path : options.modeFrom);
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
    constexpr uint64_t copyStep = 64 << 20, readStep = 2 << 20, minCopiedSize = 256 << 10;
    const auto [buffer, range] = tensor.data().storage->place();
    for (uint64_t offset = 0; offset < tensor.byteSize() && !out.has_error();) {
      uint64_t size = 0;
      if (buffer && range.size() >= minCopiedSize)
        size = out.copy(*buffer, range.substr(offset, copyStep));
      if (size == 0) {
        size = std::min(readStep, tensor.byteSize() - offset);
        out << Tensor::View(tensor, offset, size).bytes();
      }
      offset += size;
      allowInterruption();
      if (options.progress)
        options.progress(written + out.tell(), total);
    }
  }

  Expected<Staged> stageText() {
    if (options.externalData == ExternalData::Always)
      return failAt(path, "ONNX text is written without external data", "write .onnx, .textproto or .json");
    return stage(path, [&](FileStream &out) -> Error {
      const TextLosses losses = printModel(model, out, INT64_MAX);
      if (!losses.ofMeaning.empty())
        return fail("ONNX text cannot hold " + *losses.ofMeaning.begin(), "write .onnx or .textproto");
      for (const std::string &loss : losses.ofDocumentation)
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

  std::string pathOf(const DataLayout::File &file) const {
    llvm::SmallString<128> full(llvm::sys::path::parent_path(dataPath));
    llvm::sys::path::append(full, file.location);
    return full.str().str();
  }

  Expected<Staged> stageData(const DataLayout::File &file) {
    return stage(pathOf(file), [&](FileStream &out) {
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
    if (Error error = syncAll(copies))
      return error;
    for (const Staged &copy : copies)
      copy->keepTemporary();
    if (Error error = (*standIn)->commit()) {
      removeAll(paths);
      return error;
    }
    return paths;
  }

  static Error syncAll(ArrayRef<Staged> files) {
    for (const Staged &file : files)
      if (Error error = file->sync())
        return error;
    return Error::success();
  }

  static void removeAll(ArrayRef<std::string> paths) {
    for (const std::string &each : paths)
      std::ignore = fs::remove(each);
  }

  Error checkNoNeighbourLosesData() const {
    if (llvm::none_of(dataFiles, [](const std::string &file) { return fs::exists(file); }))
      return Error::success();
    const llvm::StringMap<std::string> users = dataOfNeighbours(path);
    for (const std::string &file : dataFiles)
      if (const auto user = users.find(identityOfFile(file)); user != users.end())
        return failAt(file,
                      quote(user->second) + " keeps its weights in this file, and the output's would replace them",
                      "choose another name for the output");
    return Error::success();
  }

  Error saveWithData() {
    if (Error error = dataPathFor(path).moveInto(dataPath))
      return error;
    if (!options.dataNames.empty())
      dataPath.replace(dataPath.size() - llvm::sys::path::filename(dataPath).size(), std::string::npos,
                       options.dataNames.front());
    DataLayout layout(llvm::sys::path::filename(dataPath).str(), options, options.dataNames);
    layout.shared = shared;
    const wire::Encoder encoded = encodeModel(model, &layout);
    layout.addUnusedNames();
    if (layout.files.size() > maxDataFiles)
      return failAt(path,
                    "the weights would take " + Twine(layout.files.size()) + " files, and the limit is " +
                        Twine(maxDataFiles),
                    "raise --external-max-size");
    total = encoded.size();
    for (const DataLayout::File &file : layout.files) {
      total += file.size;
      plan.writeData(dataFiles.emplace_back(pathOf(file)));
    }
    if (Error error = plan.check())
      return error;
    if (Error error = checkNoNeighbourLosesData())
      return error;
    std::vector<Staged> files;
    for (const DataLayout::File &file : layout.files)
      if (Error error = stageData(file).moveInto(files.emplace_back()))
        return error;
    if (Error error = stageEncoded(encoded).moveInto(files.emplace_back()))
      return error;
    return putInPlace(layout, files);
  }

  /// The last of `files` is the model.
  Error putInPlace(const DataLayout &layout, ArrayRef<Staged> files) {
    const FolderLock lock(path);
    const bool replacesModel = fs::exists(path);
    const bool replacesData =
        llvm::any_of(layout.files, [&](const DataLayout::File &file) { return fs::exists(pathOf(file)); });
    if (replacesModel)
      if (Error error = syncAll(files))
        return error;
    std::vector<std::string> copies;
    if (replacesModel && replacesData)
      if (Error error = placeStandIn(layout).moveInto(copies))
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
  FilePlan plan;
  std::string dataPath;
  uint64_t total = 0;
};

} // namespace

Expected<std::string> io::serializeModel(const Model &model) {
  if (sourceFilesOf(model).lacksData)
    return fail("the model was loaded without its external data");
  const wire::Encoder encoded = encodeModel(model);
  if (encoded.size() > protobufLimit)
    return fail("the model takes " + Twine(encoded.size()) + " bytes, and protobuf holds at most 2 GB",
                "save it to a file, where its weights can go to a second one");
  return encoded.str();
}

Error saveSharingData(const Model &model, StringRef path, const SaveOptions &options, DataPlaces &shared) {
  if (sourceFilesOf(model).lacksData)
    return fail("the model was loaded without its external data");
  Saver saver(model, path, options);
  saver.shared = &shared;
  return saver.save();
}

Expected<uint64_t> saveModel(const Model &model, StringRef path, SaveOptions options) {
  if (sourceFilesOf(model).lacksData)
    return failAt(path, "the model was loaded without its external data");
  if (options.format == Format::Auto)
    options.format = formatOf(path, Format::Binary);
  const OldData oldData(model, path, options.dataNames);
  Saver saver(model, path, options);
  if (Error error = saver.save())
    return error;
  oldData.remove(saver.dataFiles);
  return saver.written;
}

void dumpModel(const Model &model, llvm::raw_ostream &out, int64_t maxElements) {
  printModel(model, out, maxElements);
}

} // namespace onnxopt
