// Bytes that a model is read from: a mapped file, a scratch file or memory.
#pragma once

#include "Support/SystemFiles.h"

#include <memory>

namespace onnxopt {

class Buffer {
public:
  /// Maps a regular file; reads anything else (a pipe, or "-" for standard input) into memory.
  static Expected<std::shared_ptr<Buffer>> open(StringRef path);
  static std::shared_ptr<Buffer> own(std::string bytes);
  /// Bytes that stay as they are as long as `owner` lives.
  static std::shared_ptr<Buffer> borrow(StringRef bytes, std::shared_ptr<const void> owner);
  /// `size` bytes that `fill` writes. Large ones live in an unnamed temporary file, not on the heap. `fill` may
  /// call `release` to give back the memory of what it has written so far.
  static std::shared_ptr<Buffer>
  build(size_t size, function_ref<void(llvm::MutableArrayRef<char>, function_ref<void()> release)> fill);

  Buffer() = default;
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  StringRef bytes() const { return contents; }
  /// Maps a part of `bytes()` in one go, which is cheaper than a fault for every page.
  void prefetch(StringRef part) const;
  /// Gives back the memory behind a part of `bytes()`. It stays readable.
  void release(StringRef part) const;

  /// Has the kernel append a part of `bytes()` to a file. Returns how much it did, which may be nothing.
  size_t copyTo(int file, StringRef part) const;

private:
  std::error_code map(files::Handle file, llvm::sys::fs::mapped_file_region::mapmode mode, size_t size);

  StringRef contents;
  std::string owned;
  std::shared_ptr<const void> lender;
  size_t builtOnHeap = 0;
  llvm::sys::fs::mapped_file_region mapping;
  std::optional<files::Handle> source; ///< For `copyTo`.
  mutable SmallVector<size_t, 0> heldRegions;
};

} // namespace onnxopt
