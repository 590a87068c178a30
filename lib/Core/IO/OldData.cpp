#include "IO/OldData.h"

#include "IR/Bookkeeping.h"
#include "Support/OutputFile.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt {
namespace {

namespace fs = llvm::sys::fs;

std::vector<std::string> dataFilesOf(StringRef path) {
  const auto model = llvm::expectedToOptional(loadModel(path, {.withoutExternalData = true}));
  return model ? sourceFilesOf(**model).data : std::vector<std::string>();
}

} // namespace

llvm::StringMap<std::string> dataOfNeighbours(StringRef path) {
  constexpr int numFolders = 3;
  llvm::StringMap<std::string> users;
  const std::string own = resolvedPath(path);
  StringRef folder = own;
  for (int level = 0; level < numFolders; ++level) {
    folder = llvm::sys::path::parent_path(folder);
    std::error_code cause;
    for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
      const std::string other = entry->path();
      const std::string extension = llvm::sys::path::extension(other).lower();
      if (llvm::is_contained({".onnx", ".pb", ".bak"}, extension) && fs::is_regular_file(other) &&
          resolvedPath(other) != own)
        for (const std::string &file : dataFilesOf(other))
          users[identityOfFile(file)] = other;
    }
  }
  return users;
}

OldData::OldData(const Model &model, StringRef path, ArrayRef<std::string> dataNames) : path(path) {
  if (!fs::is_regular_file(path))
    return;
  const SourceFiles &source = sourceFilesOf(model);
  if (!source.model.empty() && resolvedPath(source.model) == resolvedPath(path)) {
    // Other programs read such a file too.
    llvm::copy_if(source.data, std::back_inserter(files),
                  [](StringRef file) { return !file.ends_with(".safetensors"); });
    return;
  }
  if (dataNames.empty() && !fs::exists(path + ".data") && !fs::exists(path + "_data"))
    return;
  llvm::StringSet<> ofInput;
  for (const std::string &file : llvm::concat<const std::string>(source.data, source.importedData))
    ofInput.insert(identityOfFile(file));
  for (const std::string &file : dataFilesOf(path)) {
    const StringRef name = llvm::sys::path::filename(file);
    const bool isOwn = name.starts_with(llvm::sys::path::filename(path)) || llvm::is_contained(dataNames, name);
    if (isOwn && !ofInput.contains(identityOfFile(file)))
      files.push_back(file);
  }
}

void OldData::remove(ArrayRef<std::string> written) const {
  llvm::StringSet<> anew = {identityOfFile(path)};
  insertAll(anew, llvm::map_range(written, identityOfFile));
  const auto stale = filterToVector(files, [&](StringRef file) { return !anew.contains(identityOfFile(file)); });
  if (stale.empty())
    return;
  const llvm::StringMap<std::string> needed = dataOfNeighbours(path);
  for (const std::string &file : stale)
    if (!needed.contains(identityOfFile(file)))
      std::ignore = fs::remove(file);
}

} // namespace onnxopt
