#include "Driver/Listing.h"

#include "IR/Bookkeeping.h"
#include "Support/OutputFile.h"
#include "Support/Path.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Path.h>

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/MemoryBuffer.h>
#include <set>

namespace onnxopt::driver {
namespace {

namespace fs = std::filesystem;

bool isModel(StringRef path) {
  return path.ends_with_insensitive(".onnx") || path.ends_with_insensitive(".onnxtxt");
}

class Walker {
public:
  Walker(StringRef root, StringRef excluded, Listing &listing) : root(root), listing(listing) {
    if (!excluded.empty())
      closed.push_back(identityOfFile(excluded));
  }

  /// `isLinked` says that a link has led here.
  Error walk(const std::string &relative, bool isLinked) {
    const std::string folder = joinedPath(root, relative);
    closed.push_back(identityOfFile(folder));
    visited.insert(closed.back());
    std::error_code cause;
    for (fs::directory_iterator entry(toPath(folder), cause), end; !cause && entry != end; entry.increment(cause)) {
      const std::string name = entry->path().filename().string(), path = joinedPath(relative, name);
      // A link that leads nowhere counts as a file, so that it gets an error of its own.
      std::error_code ignored;
      if (name.starts_with("._") || name == "__MACOSX" || entry->is_other(ignored))
        continue;
      const bool isLink = entry->is_symlink(ignored);
      if (!entry->is_directory(ignored)) {
        listing.otherFiles.push_back(path);
      } else if (!name.starts_with('.') && mayEnter(entry->path().string(), isLinked && isLink)) {
        listing.folders.push_back(path);
        if (Error error = walk(path, isLinked || isLink))
          return error;
      }
    }
    closed.pop_back();
    return cause ? failAt(folder, "cannot read: " + cause.message()) : Error::success();
  }

private:
  /// Folders that link to each other would be listed once for each order of visiting them. So a link behind a link
  /// is followed only to a folder that is not listed in any other way.
  bool mayEnter(const std::string &folder, bool isSecondLink) const {
    const std::string identity = identityOfFile(folder);
    const bool isListed = visited.contains(identity) || resolvedPath(folder).starts_with(resolvedPath(root) + "/");
    return !llvm::is_contained(closed, identity) && !(isSecondLink && isListed);
  }

  StringRef root;
  Listing &listing;
  std::vector<std::string> closed; ///< The excluded folder, and those above the one at hand.
  llvm::StringSet<> visited;
};

/// Relative to the folder. Nothing for a model that cannot be read.
std::optional<std::vector<std::string>> dataFilesOf(StringRef folder, const std::string &path) {
  const auto model = llvm::expectedToOptional(loadModel(joinedPath(folder, path), {.withoutExternalData = true}));
  if (!model)
    return std::nullopt;
  std::vector<std::string> files;
  for (const std::string &data : sourceFilesOf(**model).data)
    files.push_back(
        toPath(data).lexically_normal().lexically_relative(toPath(folder).lexically_normal()).generic_string());
  return files;
}

/// Of a model under another name, such as model.pb, which is copied as it is.
std::vector<std::string> dataFilesOfCopy(StringRef folder, const std::string &path) {
  // A binary model starts with the tag of its IR version.
  const auto start = llvm::MemoryBuffer::getFileSlice(joinedPath(folder, path), 1, 0);
  const bool isText = llvm::is_contained({".onnxjson", ".pbtxt", ".prototxt", ".textproto", ".txtpb"},
                                         toPath(path).extension().string());
  const bool mayBeModel = isText || (start && (*start)->getBuffer() == "\x08");
  return mayBeModel ? dataFilesOf(folder, path).value_or(std::vector<std::string>()) : std::vector<std::string>();
}

/// Gives each model that keeps no name one that no other file of the output has, or starts with.
void nameOtherData(Listing &listing) {
  std::set<std::string> taken(listing.otherFiles.begin(), listing.otherFiles.end());
  for (const Listing::ModelFile &model : listing.models)
    for (const std::string &path : model.dataPaths())
      taken.insert(path);
  auto isTaken = [&](const std::string &path) {
    const auto next = taken.lower_bound(path);
    return next != taken.end() && next->starts_with(path);
  };
  for (Listing::ModelFile &model : listing.models) {
    if (!model.dataNames.empty())
      continue;
    const std::string stem = toPath(model.path).filename().string();
    model.dataNames = {stem + ".data"};
    for (int number = 2; isTaken(model.dataPaths().front()); ++number)
      model.dataNames = {stem + "." + std::to_string(number) + ".data"};
    taken.insert(model.dataPaths().front());
  }
}

} // namespace

std::vector<std::string> Listing::ModelFile::dataPaths() const {
  std::vector<std::string> paths;
  paths.reserve(dataNames.size());
  for (const std::string &name : dataNames)
    paths.push_back(toPath(outputPath).replace_filename(toPath(name)).generic_string());
  return paths;
}

std::string joinedPath(StringRef folder, StringRef relative) {
  llvm::SmallString<128> path(folder);
  if (!relative.empty())
    llvm::sys::path::append(path, relative);
  return llvm::sys::path::convert_to_slash(path);
}

Expected<Listing> Listing::of(StringRef folder, StringRef excluded) {
  Listing listing;
  if (Error error = Walker(folder, excluded, listing).walk("", false))
    return error;
  llvm::sort(listing.folders);
  llvm::sort(listing.otherFiles);
  std::vector<std::vector<std::string>> dataOfEach;
  llvm::StringMap<int> numUsers;
  for (const std::string &path : llvm::make_filter_range(listing.otherFiles, isModel)) {
    listing.models.push_back({path, path});
    const std::vector<std::string> asExportersWrite = {path + ".data", path + "_data"};
    for (const std::string &data : dataOfEach.emplace_back(dataFilesOf(folder, path).value_or(asExportersWrite)))
      ++numUsers[data];
  }
  llvm::StringSet<> neededByCopies;
  for (const std::string &path : listing.otherFiles)
    if (!isModel(path) && !numUsers.contains(path))
      for (const std::string &data : dataFilesOfCopy(folder, path))
        neededByCopies.insert(data);
  // Such a file is copied too, so the results that shared it get files of their own.
  for (const StringRef data : neededByCopies.keys())
    numUsers.erase(data);
  for (auto [model, data] : llvm::zip(listing.models, dataOfEach)) {
    model.hasData = !data.empty();
    llvm::sort(data, [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
    auto isOwnChunk = [&](const std::string &path) {
      return numUsers.lookup(path) == 1 && path != model.path && path.starts_with(data.front()) &&
             toPath(path).parent_path() == toPath(model.path).parent_path();
    };
    auto sizeOf = [&](const std::string &path) {
      std::error_code cause;
      const uint64_t size = fs::file_size(toPath(joinedPath(folder, path)), cause);
      return cause ? 0 : size;
    };
    const bool keepsNames = llvm::all_of(data, isOwnChunk);
    model.bytes = sizeOf(model.path);
    for (const std::string &path : data) {
      model.bytes += sizeOf(path);
      model.largestDataFile = std::max(model.largestDataFile, sizeOf(path));
      if (keepsNames)
        model.dataNames.push_back(toPath(path).filename().string());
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
