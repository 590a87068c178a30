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

/// Writes to a temporary neighbour of its path, which is removed on destruction or on a signal unless committed.
/// Standard output ("-"), devices and pipes are written directly.
class OutputFile {
public:
  static Expected<std::unique_ptr<OutputFile>> create(StringRef path);

  OutputFile() = default;
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  FileStream &stream() { return *out; }
  bool isDirect() const { return temporary.empty(); }
  const std::string &temporaryPath() const { return temporary; }

  /// Ends writing and reports what went wrong with it, such as a full disk.
  Error close();
  /// Closes the file and moves it to its path.
  Error commit();
  /// Leaves the temporary file where it is, for something else refers to it.
  void keepTemporary();

private:
  std::string path, temporary;
  std::unique_ptr<FileStream> out;
};

/// The error for a failure to write `path`.
Error cannotWrite(StringRef path, std::error_code cause);

} // namespace onnxopt
