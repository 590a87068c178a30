#include "onnxopt/Samples/Samples.h"

#include "IO/Images.h"
#include "Samples/InputReader.h"

#include "Samples/Text.h"
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt::samples {

namespace fs = llvm::sys::fs;
using llvm::sys::path::filename;

namespace {

using Paths = std::vector<std::string>;

/// Sorted, and without hidden files, such as those that macOS leaves.
Expected<Paths> entriesOf(StringRef folder) {
  Paths paths;
  std::error_code cause;
  for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause))
    if (!filename(entry->path()).starts_with("."))
      paths.push_back(entry->path());
  if (cause)
    return fail("no samples in " + quote(folder) + ": " + cause.message());
  llvm::sort(paths, [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return paths;
}

bool isArchive(StringRef path) { return path.ends_with_insensitive(".npz"); }
bool isArray(StringRef path) { return path.ends_with_insensitive(".npy"); }
bool holdsLabels(StringRef path) { return llvm::sys::path::stem(path).equals_insensitive("labels"); }

/// The N of input_N.pb.
std::optional<size_t> positionIn(StringRef path) {
  StringRef name = filename(path);
  size_t position = 0;
  if (name.consume_front("input_") && name.consume_back(".pb") && !name.getAsInteger(10, position))
    return position;
  return std::nullopt;
}

bool isOnnxInput(StringRef path) { return positionIn(path).has_value(); }

/// A file, or a folder with a file for each input.
struct Sample {
  std::string path;
  Paths parts = {};
};

/// A folder, with the entries of the folders within it.
struct Listing {
  std::vector<Sample> filesThat(bool (*is)(StringRef)) const {
    std::vector<Sample> samples;
    for (const std::string &path : top.parts)
      if (is(path) && !holdsLabels(path))
        samples.push_back({path});
    return samples;
  }

  static std::vector<Sample> foldersWith(ArrayRef<Sample> folders, bool (*is)(StringRef)) {
    std::vector<Sample> samples;
    for (Sample folder : folders) {
      std::erase_if(folder.parts, std::not_fn(is));
      if (!folder.parts.empty())
        samples.push_back(std::move(folder));
    }
    return samples;
  }

  std::vector<Sample> pictures() const {
    std::vector<Sample> samples = filesThat(isImagePath);
    for (const Sample &folder : foldersWith(folders, isImagePath))
      for (const std::string &path : folder.parts)
        samples.push_back({path});
    return samples;
  }

  std::vector<Sample> samples() const {
    // The Model Zoo's test_data_N.npz say the same as the folders beside them, but without the names of the inputs.
    auto isOfZoo = [](const Sample &each) { return filename(each.path).starts_with("test_data_"); };
    if (std::vector<Sample> sets = foldersWith(folders, isOnnxInput);
        !sets.empty() && llvm::all_of(filesThat(isArchive), isOfZoo))
      return sets;
    for (const std::vector<Sample> &kind :
         {filesThat(isArchive), foldersWith(top, isOnnxInput), filesThat(isArray), foldersWith(folders, isArray)})
      if (!kind.empty())
        return kind;
    return pictures();
  }

  Sample top;
  std::vector<Sample> folders;
};

class Folder final : public Source {
public:
  Folder(const Model &model, const FolderOptions &options, std::vector<Sample> samples)
      : reader(model), samples(std::move(samples)) {
    reader.pictures = options;
  }

  size_t size() const override { return samples.size(); }
  std::string nameOf(size_t index) const override { return samples.at(index).path; }

  Expected<Feed> read(size_t index) override {
    const Sample &sample = samples.at(index);
    Feed feed;
    if (sample.parts.empty())
      if (Error error = reader.read(sample.path, nullptr, feed))
        return error;
    for (const std::string &path : sample.parts)
      if (Error error = isArray(path) ? readNamedArray(path, feed) : readOnnxInput(path, feed))
        return inContext(std::move(error), path);
    for (const std::string &path : sample.parts)
      reader.passedOver.push_back(filename(path).str());
    if (Error error = reader.checkComplete(feed))
      return inContext(std::move(error), sample.path);
    return feed;
  }

private:
  /// A file that names no input, such as label.npy, is passed over.
  Error readNamedArray(StringRef path, Feed &feed) {
    const auto input = llvm::expectedToOptional(reader.inputNamed(llvm::sys::path::stem(path)));
    return input ? reader.read(path, *input, feed) : Error::success();
  }

  /// The name in the file counts if an input has it, and else the file's number.
  Error readOnnxInput(StringRef path, Feed &feed) const {
    auto tensors = loadTensors(path);
    if (!tensors)
      return tensors.takeError();
    const auto &[name, tensor] = *tensors->begin();
    if (const auto input = llvm::expectedToOptional(reader.inputNamed(name)))
      return reader.add(**input, tensor, feed);
    const size_t position = positionIn(path).value_or(0);
    if (position >= reader.required().size())
      return fail("the model has only " + Twine(reader.required().size()) + " inputs");
    return reader.add(*reader.required()[position], tensor, feed);
  }

  InputReader reader;
  std::vector<Sample> samples;
};

class Fitted final : public Source {
public:
  Fitted(std::shared_ptr<Source> given, const Model &model) : given(std::move(given)), reader(model) {}

  size_t size() const override { return given->size(); }
  std::string nameOf(size_t index) const override { return given->nameOf(index); }
  bool areSelfWritten() const override { return given->areSelfWritten(); }

  Expected<Feed> read(size_t index) override {
    auto tensors = given->read(index);
    if (!tensors)
      return inContext(tensors.takeError(), nameOf(index));
    Feed feed;
    if (Error error = reader.addAll(*tensors, feed))
      return inContext(std::move(error), nameOf(index));
    return feed;
  }

private:
  std::shared_ptr<Source> given;
  InputReader reader;
};

} // namespace

std::vector<size_t> spreadOver(size_t total, size_t count) {
  count = std::min(count, total);
  std::vector<size_t> positions(count);
  // Each lies elsewhere in its stretch, in case the samples repeat in a cycle.
  for (size_t stretch = 0; stretch < count; ++stretch)
    positions[stretch] = stretch * total / count + stretch / 2 % (total / count);
  return positions;
}

bool mayBeSample(StringRef path) {
  return isArchive(path) || isArray(path) || isOnnxInput(path) || isImagePath(path);
}

std::unique_ptr<Source> fitToModel(std::shared_ptr<Source> given, const Model &model) {
  return std::make_unique<Fitted>(std::move(given), model);
}

Expected<std::unique_ptr<Source>> openFolder(StringRef path, const Model &model, const FolderOptions &options) {
  if (fs::is_regular_file(path) && !mayBeSample(path))
    return openText(path, model);
  Listing listing{{path.str()}, {}};
  if (Error error = entriesOf(path).moveInto(listing.top.parts))
    return error;
  // A folder within it that cannot be listed, such as lost+found, holds no samples.
  for (const std::string &entry : listing.top.parts)
    if (auto parts = fs::is_directory(entry) ? llvm::expectedToOptional(entriesOf(entry)) : std::nullopt)
      listing.folders.push_back({entry, std::move(*parts)});
  std::vector<Sample> samples = listing.samples();
  if (samples.empty())
    return fail("no samples in " + quote(path),
                "samples are .npz files keyed by input name, .npy files, test_data_set_N folders or pictures");
  return std::make_unique<Folder>(model, options, std::move(samples));
}

} // namespace onnxopt::samples
