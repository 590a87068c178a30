#include "Support/SystemFiles.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/Path.h>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

namespace onnxopt::files {
namespace {

int openFolder(const std::string &folder) { return ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

void advise(StringRef mapped, int advice) {
  static const size_t page = ::sysconf(_SC_PAGESIZE);
  const size_t slack = reinterpret_cast<uintptr_t>(mapped.data()) % page;
  ::madvise(const_cast<char *>(mapped.data()) - slack, mapped.size() + slack, advice);
}

#ifdef __APPLE__
constexpr int readAhead = MADV_WILLNEED;

bool reserve(int file, off_t size) {
  fstore_t request = {F_ALLOCATEALL, F_PEOFPOSMODE, 0, size, 0};
  return ::fcntl(file, F_PREALLOCATE, &request) == 0 && ::ftruncate(file, size) == 0;
}

/// Its fsync leaves the data in the drive's cache, but is all that some file systems have.
bool flushToDisk(int file) { return ::fcntl(file, F_FULLFSYNC) == 0 || ::fsync(file) == 0; }
#else
/// MADV_POPULATE_READ, which older headers lack. Kernels before 5.14 refuse it, to no harm.
constexpr int readAhead = 22;

bool reserve(int file, off_t size) { return ::posix_fallocate(file, 0, size) == 0; }
bool flushToDisk(int file) { return ::fsync(file) == 0; }
#endif

} // namespace

Handle openScratch(size_t size) {
  int file = -1;
  llvm::SmallString<128> path;
  if (llvm::sys::fs::createTemporaryFile("onnx-opt", "spill", file, path))
    return llvm::sys::fs::kInvalidFile;
  ::unlink(path.c_str());
  // Without reserved blocks, a full disk would show as SIGBUS.
  if (reserve(file, static_cast<off_t>(size)))
    return file;
  ::close(file);
  return llvm::sys::fs::kInvalidFile;
}

void prefetchPages(StringRef mapped) { advise(mapped, readAhead); }

void releasePages(StringRef mapped) { advise(mapped, MADV_DONTNEED); }

#ifdef __linux__
bool canCopyRangeOf(Handle source) {
  // A model may have a file for each tensor, and a process only so many descriptors.
  constexpr int maxKeptDescriptor = 128;
  return source < maxKeptDescriptor;
}

size_t copyRange(Handle source, uint64_t offset, size_t size, int descriptor) {
  auto position = static_cast<loff_t>(offset);
  return std::max(::syscall(SYS_copy_file_range, source, &position, descriptor, nullptr, size, 0), 0L);
}
#else
bool canCopyRangeOf(Handle) { return false; }
size_t copyRange(Handle, uint64_t, size_t, int) { return 0; }
#endif

bool isSurelyWritable(const std::string &folder) { return ::access((folder + "/.").c_str(), W_OK | X_OK) == 0; }

void copyAccess(const std::string &model, const std::string & /*path*/, int descriptor) {
  struct stat from = {};
  if (::stat(model.c_str(), &from) != 0)
    return;
  // Only root may give a file away, and others may choose only among their own groups.
  if (::fchown(descriptor, from.st_uid, from.st_gid) != 0)
    std::ignore = ::fchown(descriptor, -1, from.st_gid);
  ::fchmod(descriptor, from.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

std::error_code sync(const std::string &path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return llvm::errnoAsErrorCode();
  // EINVAL means that the file system has no such thing.
  const int cause = flushToDisk(file) || errno == EINVAL ? 0 : errno;
  ::close(file);
  return {cause, std::generic_category()};
}

std::error_code replace(const std::string &from, const std::string &to, bool waitsForDisk) {
  if (std::error_code cause = llvm::sys::fs::rename(from, to))
    return cause;
  if (const int folder = waitsForDisk ? openFolder(llvm::sys::path::parent_path(to).str()) : -1; folder >= 0) {
    flushToDisk(folder);
    ::close(folder);
  }
  return {};
}

Handle lockFolder(const std::string &folder) {
  const int lock = openFolder(folder);
  llvm::sys::RetryAfterSignal(-1, ::flock, lock, LOCK_EX);
  return lock;
}

void unlockFolder(Handle lock) {
  if (lock >= 0)
    ::close(lock);
}

} // namespace onnxopt::files
