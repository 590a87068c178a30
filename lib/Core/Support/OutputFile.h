// A file that appears whole or not at all.
#pragma once

#include "Support/Buffer.h"
#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/raw_ostream.h>

#include <memory>

namespace onnxopt {

class FileStream : public llvm::raw_fd_ostream {
public:
  using raw_fd_ostream::raw_fd_ostream;
  /// Appends a part of `buffer` without reading it, as far as the kernel will. Returns how much that was.
  size_t copy(const Buffer &buffer, StringRef part) {
    flush();
    const size_t copied = buffer.copyTo(get_fd(), part);
    inc_pos(copied);
    return copied;
  }
};

/// Writes to a temporary neighbour of its path, which is removed on destruction unless committed.
/// A symbolic link is followed. A file that is replaced passes on its mode and owner, and its successor reaches the
/// disk first. Standard output ("-"), open descriptors, devices and pipes are written directly.
class OutputFile {
public:
  /// A new file gets the mode and owner of `companion`, if that exists.
  static Expected<std::unique_ptr<OutputFile>> create(StringRef path, StringRef companion = "");
  /// Whether `create` would succeed. It leaves no trace.
  static Error check(StringRef path);
  static bool isWrittenDirectly(StringRef path);
  /// For the start of a command. It takes over the signal handlers of the process, which a library must not do.
  static void removeTemporariesOnSignal();

  OutputFile() = default;
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  FileStream &stream() { return *out; }
  const std::string &temporaryPath() const { return temporary; }

  /// Ends writing and reports what went wrong with it, such as a full disk.
  Error close();
  /// Waits until the closed file is on the disk. `commit` does that by itself if it replaces a file.
  Error sync();
  /// Closes the file and moves it to its path.
  Error commit();
  /// Leaves the temporary file where it is, for something else refers to it.
  void keepTemporary();

private:
  std::string path, target, temporary;
  std::unique_ptr<FileStream> out;
  bool isSynced = false;
};

/// While it lives, no other run puts a model with external data into that folder.
class FolderLock {
public:
  explicit FolderLock(StringRef fileInFolder);
  FolderLock(const FolderLock &) = delete;
  FolderLock &operator=(const FolderLock &) = delete;
  ~FolderLock();

private:
  files::Handle lock;
};

/// The absolute path, without links, of the file that a write to `path` would reach. It need not exist.
std::string resolvedPath(StringRef path);
/// A text that is equal for all paths of one file, hard links included. The file need not exist.
std::string identityOfFile(StringRef path);

/// The error for a failure to write `path`.
Error cannotWrite(StringRef path, std::error_code cause);

} // namespace onnxopt
