#include "Driver/Listing.h"

#include "IR/Bookkeeping.h"
#include "Support/OutputFile.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Path.h>

#include <filesystem>
#include <set>

namespace onnxopt::driver {
namespace {

namespace fs = std::filesystem;

bool isModel(StringRef path) {
  return path.ends_with_insensitive(".onnx") || path.ends_with_insensitive(".onnxtxt");
}

/// `closed` has the folders not to enter: those above this one, which a link may lead back to, and the excluded
/// one.
Error walk(StringRef root, const std::string &relative, std::vector<std::string> closed, Listing &listing) {
  const std::string folder = joinedPath(root, relative);
  closed.push_back(identityOfFile(folder));
  std::error_code cause;
  for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
    const std::string name = entry->path().filename(), path = joinedPath(relative, name);
    // A link that leads nowhere counts as a file, so that it gets an error of its own.
    std::error_code ignored;
    if (!entry->is_directory(ignored)) {
      if (!entry->is_other(ignored))
        listing.otherFiles.push_back(path);
    } else if (!name.starts_with('.') && !llvm::is_contained(closed, identityOfFile(entry->path().string()))) {
      listing.folders.push_back(path);
      if (Error error = walk(root, path, closed, listing))
        return error;
    }
  }
  return cause ? failAt(folder, "cannot read: " + cause.message()) : Error::success();
}

/// Relative to the folder. For a model that cannot be read, those that exporters would have written.
std::vector<std::string> dataFilesOf(StringRef folder, const std::string &path) {
  const auto model = llvm::expectedToOptional(loadModel(joinedPath(folder, path), {.withoutExternalData = true}));
  if (!model)
    return {path + ".data", path + "_data"};
  std::vector<std::string> files;
  for (const fs::path data : sourceFilesOf(**model).data)
    files.push_back(data.lexically_normal().lexically_relative(fs::path(folder.str()).lexically_normal()));
  return files;
}

/// Gives each model that keeps no name one that no other file of the output has, or starts with.
void nameOtherData(Listing &listing) {
  std::set<std::string> taken(listing.otherFiles.begin(), listing.otherFiles.end());
  for (const Listing::ModelFile &model : listing.models)
    if (!model.dataName.empty())
      taken.insert(model.dataPath());
  auto isTaken = [&](const std::string &path) {
    const auto next = taken.lower_bound(path);
    return next != taken.end() && next->starts_with(path);
  };
  for (Listing::ModelFile &model : listing.models) {
    if (!model.dataName.empty())
      continue;
    const std::string stem = fs::path(model.path).filename();
    model.dataName = stem + ".data";
    for (int number = 2; isTaken(model.dataPath()); ++number)
      model.dataName = stem + "." + std::to_string(number) + ".data";
    taken.insert(model.dataPath());
  }
}

} // namespace

std::string Listing::ModelFile::dataPath() const { return fs::path(path).replace_filename(dataName); }

std::string joinedPath(StringRef folder, StringRef relative) {
  llvm::SmallString<128> path(folder);
  if (!relative.empty())
    llvm::sys::path::append(path, relative);
  return path.str().str();
}

Expected<Listing> Listing::of(StringRef folder, StringRef excluded) {
  Listing listing;
  if (Error error = walk(folder, "", {excluded.empty() ? "" : identityOfFile(excluded)}, listing))
    return error;
  llvm::sort(listing.folders);
  llvm::sort(listing.otherFiles);
  std::vector<std::vector<std::string>> dataOfEach;
  llvm::StringMap<int> numUsers;
  for (const std::string &path : llvm::make_filter_range(listing.otherFiles, isModel)) {
    listing.models.push_back({path});
    for (const std::string &data : dataOfEach.emplace_back(dataFilesOf(folder, path)))
      ++numUsers[data];
  }
  for (auto [model, data] : llvm::zip(listing.models, dataOfEach)) {
    model.hasData = !data.empty();
    if (data.size() == 1 && numUsers[data[0]] == 1 &&
        fs::path(data[0]).parent_path() == fs::path(model.path).parent_path() && data[0] != model.path)
      model.dataName = fs::path(data[0]).filename();
    data.push_back(model.path);
    for (const std::string &path : data) {
      std::error_code cause;
      const uint64_t size = fs::file_size(joinedPath(folder, path), cause);
      model.bytes += cause ? 0 : size;
    }
  }
  llvm::copy_if(listing.otherFiles, std::back_inserter(listing.dataFiles),
                [&](const std::string &path) { return numUsers.contains(path); });
  std::erase_if(listing.otherFiles,
                [&](const std::string &path) { return isModel(path) || numUsers.contains(path); });
  nameOtherData(listing);
  return listing;
}

} // namespace onnxopt::driver
