#include "Support/OutputFile.h"

#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Signals.h>

#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

/// As many as Linux follows.
constexpr int maxLinks = 40;

bool removesOnSignal = false;

int openFolderOf(StringRef path) {
  const std::string folder = llvm::sys::path::parent_path(resolvedPath(path)).str();
  return ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/// Only root may give a file away, and others may choose only among their own groups. What is not allowed, or what
/// the file system does not record, is left as it is.
void copyOwnerAndMode(const struct stat &from, int file) {
  if (::fchown(file, from.st_uid, from.st_gid) != 0)
    std::ignore = ::fchown(file, -1, from.st_gid);
  ::fchmod(file, from.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

} // namespace

Error cannotWrite(StringRef path, std::error_code cause) {
  return failAt(path, "cannot write: " + cause.message());
}

std::string resolvedPath(StringRef path) {
  std::error_code ignored;
  std::filesystem::path file = std::filesystem::absolute(path.str(), ignored);
  // weakly_canonical does not follow a link to a file that is yet to be made.
  for (int links = 0; links < maxLinks && std::filesystem::is_symlink(file, ignored); ++links)
    file = file.parent_path() / std::filesystem::read_symlink(file, ignored);
  std::error_code cause;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(file, cause);
  return cause ? file : resolved;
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
  const std::string folder = llvm::sys::path::parent_path(resolvedPath(path)).str() + "/.";
  const bool isAbsent = ::access(path.str().c_str(), F_OK) != 0 && errno == ENOENT;
  if (isAbsent && ::access(folder.c_str(), W_OK | X_OK) == 0)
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
  struct stat model = {};
  const bool exists = ::stat(file->path.c_str(), &model) == 0;
  if (!exists && errno != ENOENT)
    return cannotWrite(path, llvm::errnoAsErrorCode());
  const bool inherits = exists || ::stat(companion.str().c_str(), &model) == 0;
  file->target = resolvedPath(path);
  const std::string temporary = (llvm::sys::path::parent_path(file->target) + "/onnx-opt-" +
                                 Twine::utohexstr(llvm::sys::Process::GetRandomNumber()) + ".tmp")
                                    .str();
  int descriptor = -1;
  const unsigned firstMode = inherits ? fs::owner_read | fs::owner_write : fs::all_read | fs::all_write;
  if (std::error_code cause = fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew, fs::OF_None, firstMode))
    return cannotWrite(path, cause);
  file->out = std::make_unique<FileStream>(descriptor, true);
  file->temporary = temporary;
  if (removesOnSignal)
    llvm::sys::RemoveFileOnSignal(temporary);
  if (inherits)
    copyOwnerAndMode(model, descriptor);
  return file;
}

void OutputFile::removeTemporariesOnSignal() { removesOnSignal = true; }

OutputFile::~OutputFile() {
  llvm::consumeError(close());
  if (!temporary.empty())
    std::remove(temporary.c_str());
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
  const int descriptor = ::open(temporary.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return cannotWrite(path, llvm::errnoAsErrorCode());
  // EINVAL means that the file system has no such thing.
  const int cause = ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  ::close(descriptor);
  return cause == 0 ? Error::success() : cannotWrite(path, {cause, std::generic_category()});
}

Error OutputFile::commit() {
  if (Error error = close())
    return error;
  if (temporary.empty())
    return Error::success();
  if (fs::exists(target))
    if (Error error = sync())
      return error;
  if (std::error_code cause = fs::rename(temporary, target))
    return cannotWrite(path, cause);
  keepTemporary();
  // The next rename may rely on this one.
  if (const int folder = isSynced ? openFolderOf(target) : -1; folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
  return Error::success();
}

void OutputFile::keepTemporary() {
  if (!temporary.empty())
    llvm::sys::DontRemoveFileOnSignal(temporary);
  temporary.clear();
}

// A file system without locks is still written to.
FolderLock::FolderLock(StringRef fileInFolder) : descriptor(openFolderOf(fileInFolder)) {
  llvm::sys::RetryAfterSignal(-1, ::flock, descriptor, LOCK_EX);
}

FolderLock::~FolderLock() {
  if (descriptor >= 0)
    ::close(descriptor);
}

} // namespace onnxopt
