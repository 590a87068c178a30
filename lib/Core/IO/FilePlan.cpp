#include "IO/FilePlan.h"

#include "IR/Bookkeeping.h"
#include "Support/OutputFile.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;

/// Such a cache names each file by the hash of its contents, as that of Hugging Face and git-annex do.
static bool isInDownloadCache(StringRef path) {
  static const llvm::Regex hash("(^|-)[0-9a-f]{30,}($|\\.)");
  if (!fs::is_symlink_file(path))
    return false;
  const std::string target = resolvedPath(path);
  return hash.match(llvm::sys::path::filename(target)) || llvm::sys::path::parent_path(target).ends_with("/blobs");
}

void FilePlan::addRead(File file) {
  if (!file.path.empty() && fs::is_regular_file(file.path))
    reads[identityOfFile(file.path)].push_back(std::move(file));
}

void FilePlan::read(StringRef path, StringRef role) { addRead({path.str(), role.str(), Kind::Other}); }

void FilePlan::readSamples(StringRef folder, function_ref<bool(StringRef)> isSample) {
  std::error_code cause;
  for (fs::recursive_directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
    if (entry.level() >= 1)
      entry.no_push();
    if (isSample(entry->path()))
      addRead({entry->path(), "a sample", Kind::Other});
  }
}

void FilePlan::readModel(StringRef path) {
  if (path.empty() || path == "-")
    return;
  inputModel = resolvedPath(path);
  addRead({path.str(), "the input model", Kind::Model});
}

void FilePlan::readModel(const Model &model) {
  readModel(sourceFilesOf(model).model);
  for (const std::string &path : sourceFilesOf(model).data)
    addRead({path, "where the input model keeps its weights", Kind::Data});
  for (const std::string &path : sourceFilesOf(model).importedData)
    addRead({path, "where a merged model keeps its weights", Kind::Other});
}

void FilePlan::write(StringRef path, StringRef role) {
  if (!path.empty() && path != "-")
    writes.push_back({path.str(), role.str(), Kind::Other});
}

void FilePlan::writeModel(StringRef path) {
  if (path.empty() || path == "-")
    return;
  outputModel = resolvedPath(path);
  writes.push_back({path.str(), "the output model", Kind::Model});
}

void FilePlan::writeData(StringRef path) { writes.push_back({path.str(), "the output's weights", Kind::Data}); }

bool FilePlan::mayReplace(const File &written, const File &read) const {
  // The input's weights are read while the output is written, so only a rename may replace them.
  if (written.kind != read.kind || written.kind == Kind::Other || OutputFile::isWrittenDirectly(written.path))
    return false;
  return written.kind == Kind::Model || inputModel == outputModel;
}

Error FilePlan::check() const {
  llvm::StringMap<const File *> written;
  for (const File &file : writes) {
    const StringRef advice = file.kind == Kind::Data ? "choose another name for the output" : "choose another name";
    const std::string identity = identityOfFile(file.path);
    for (const File &read : reads.lookup(identity))
      if (!mayReplace(file, read))
        return failAt(file.path, "this file is " + read.role + ", and " + file.role + " would replace it", advice);
    if (isInDownloadCache(file.path))
      return failAt(file.path, "this is a link into a download cache, whose files other folders share",
                    "write to another folder");
    const auto [earlier, isFirst] = written.try_emplace(identity, &file);
    const bool isStream = fs::exists(file.path) && !fs::is_regular_file(file.path);
    // Two passes may name one file, of which the later then wins.
    if (!isFirst && !isStream && earlier->second->role != file.role)
      return failAt(file.path, earlier->second->role + " and " + file.role + " would both go to this file", advice);
    if (file.kind == Kind::Data && (fs::is_symlink_file(file.path) || isStream))
      return failAt(file.path, "the output's weights go here, and ONNX reads them only from a plain file",
                    "remove it, or choose another name for the output");
  }
  return Error::success();
}

Expected<std::string> dataPathFor(StringRef path) {
  using llvm::sys::path::parent_path;
  if (OutputFile::isWrittenDirectly(path))
    return failAt(path, "external data needs an output that is a regular file");
  if (!fs::is_symlink_file(path))
    return (path + ".data").str();
  const std::string target = resolvedPath(path);
  const StringRef folder = parent_path(path);
  if (!fs::equivalent(folder.empty() ? "." : folder, parent_path(target)))
    return failAt(path, "this is a link into another folder, so only one of the two names would find the weights",
                  "write to " + quote(target) + ", or remove the link");
  return target + ".data";
}

} // namespace onnxopt
