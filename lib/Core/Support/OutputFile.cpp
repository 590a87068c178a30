#include "Support/OutputFile.h"

#include "Support/Path.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Signals.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

/// As many as Linux follows.
constexpr int maxLinks = 40;

bool removesOnSignal = false;

std::string folderOf(StringRef path) { return llvm::sys::path::parent_path(resolvedPath(path)).str(); }

} // namespace

Error cannotWrite(StringRef path, std::error_code cause) {
  return failAt(path, "cannot write: " + cause.message());
}

std::string resolvedPath(StringRef path) {
  std::error_code ignored;
  std::filesystem::path file = std::filesystem::absolute(toPath(path), ignored);
  // weakly_canonical does not follow a link to a file that is yet to be made.
  for (int links = 0; links < maxLinks && std::filesystem::is_symlink(file, ignored); ++links)
    file = file.parent_path() / std::filesystem::read_symlink(file, ignored);
  std::error_code cause;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(file, cause);
  return (cause ? file : resolved).generic_string();
}

std::string identityOfFile(StringRef path) {
  fs::UniqueID id;
  // A path such as absent/../file cannot be opened, but an output of that name goes to the file.
  if (fs::getUniqueID(path, id) && fs::getUniqueID(resolvedPath(path), id))
    return resolvedPath(path);
  return std::to_string(id.getDevice()) + ":" + std::to_string(id.getFile());
}

bool OutputFile::isWrittenDirectly(StringRef path) {
  const bool isDescriptor = path == "-" || path == "/dev/stdout" || path == "/dev/stderr" ||
                            path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
  return isDescriptor || (fs::exists(path) && !fs::is_regular_file(path));
}

Error OutputFile::check(StringRef path) {
  // Opening a pipe would wait for its reader, and closing it would end that reader.
  if (isWrittenDirectly(path) && !fs::is_directory(path))
    return Error::success();
  // Making a file is the test that gives the cause, but it takes a good share of a small run.
  const bool isAbsent = fs::access(path, fs::AccessMode::Exist) == std::errc::no_such_file_or_directory;
  if (isAbsent && files::isSurelyWritable(folderOf(path)))
    return Error::success();
  return create(path).takeError();
}

Expected<std::unique_ptr<OutputFile>> OutputFile::create(StringRef path, StringRef companion) {
  auto file = std::make_unique<OutputFile>();
  file->path = path.str();
  if (isWrittenDirectly(path)) {
    std::error_code cause;
    file->out = std::make_unique<FileStream>(path, cause);
    if (cause)
      return cannotWrite(path, cause);
    return file;
  }
  const std::error_code absence = fs::access(path, fs::AccessMode::Exist);
  if (absence && absence != std::errc::no_such_file_or_directory)
    return cannotWrite(path, absence);
  const StringRef model = absence ? companion : path;
  const bool inherits = fs::exists(model);
  file->target = resolvedPath(path);
  const std::string temporary =
      (llvm::sys::path::parent_path(file->target) + "/" + files::temporaryName() + ".tmp").str();
  int descriptor = -1;
  const unsigned firstMode = inherits ? fs::owner_read | fs::owner_write : fs::all_read | fs::all_write;
  if (std::error_code cause = fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew, fs::OF_None, firstMode))
    return cannotWrite(path, cause);
  file->out = std::make_unique<FileStream>(descriptor, true);
  file->temporary = temporary;
  if (removesOnSignal)
    llvm::sys::RemoveFileOnSignal(temporary);
  if (inherits)
    files::copyAccess(model.str(), temporary, descriptor);
  return file;
}

void OutputFile::removeTemporariesOnSignal() { removesOnSignal = true; }

OutputFile::~OutputFile() {
  llvm::consumeError(close());
  if (!temporary.empty())
    std::ignore = fs::remove(temporary);
  keepTemporary();
}

Error OutputFile::close() {
  if (!out)
    return Error::success();
  out->flush();
  if (!temporary.empty())
    out->close();
  const std::error_code cause = out->error();
  out->clear_error();
  out.reset();
  return cause ? cannotWrite(path, cause) : Error::success();
}

Error OutputFile::sync() {
  if (temporary.empty() || std::exchange(isSynced, true))
    return Error::success();
  const std::error_code cause = files::sync(temporary);
  return cause ? cannotWrite(path, cause) : Error::success();
}

Error OutputFile::commit() {
  if (Error error = close())
    return error;
  if (temporary.empty())
    return Error::success();
  if (fs::exists(target))
    if (Error error = sync())
      return error;
  if (std::error_code cause = files::replace(temporary, target, /*waitsForDisk=*/isSynced))
    return cannotWrite(path, cause);
  keepTemporary();
  return Error::success();
}

void OutputFile::keepTemporary() {
  if (!temporary.empty())
    llvm::sys::DontRemoveFileOnSignal(temporary);
  temporary.clear();
}

FolderLock::FolderLock(StringRef fileInFolder) : lock(files::lockFolder(folderOf(fileInFolder))) {}

FolderLock::~FolderLock() { files::unlockFolder(lock); }

} // namespace onnxopt
