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

OldData::OldData(const Model &model, StringRef path) : path(path) {
  if (!fs::is_regular_file(path))
    return;
  const SourceFiles &source = sourceFilesOf(model);
  if (!source.model.empty() && resolvedPath(source.model) == resolvedPath(path)) {
    // Other programs read such a file too.
    llvm::copy_if(source.data, std::back_inserter(files),
                  [](StringRef file) { return !file.ends_with(".safetensors"); });
    return;
  }
  if (!fs::exists(path + ".data") && !fs::exists(path + "_data"))
    return;
  llvm::StringSet<> ofInput;
  for (const std::string &file : llvm::concat<const std::string>(source.data, source.importedData))
    ofInput.insert(identityOfFile(file));
  for (const std::string &file : dataFilesOf(path))
    if (llvm::sys::path::filename(file).starts_with(llvm::sys::path::filename(path)) &&
        !ofInput.contains(identityOfFile(file)))
      files.push_back(file);
}

void OldData::remove(ArrayRef<std::string> written) const {
  llvm::StringSet<> needed = {identityOfFile(path)};
  auto need = [&](ArrayRef<std::string> paths) { needed.insert_range(llvm::map_range(paths, identityOfFile)); };
  auto isNeeded = [&](const std::string &file) { return needed.contains(identityOfFile(file)); };
  need(written);
  if (llvm::all_of(files, isNeeded))
    return;
  const StringRef folder = llvm::sys::path::parent_path(path);
  std::error_code cause;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, cause), end; !cause && entry != end;
       entry.increment(cause))
    if (StringRef(entry->path()).contains_insensitive(".onnx") && fs::is_regular_file(entry->path()) &&
        !llvm::is_contained(files, entry->path()))
      need(dataFilesOf(entry->path()));
  for (const std::string &file : files)
    if (!cause && !isNeeded(file))
      std::remove(file.c_str());
}

} // namespace onnxopt
