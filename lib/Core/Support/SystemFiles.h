// What LLVM's FileSystem.h lacks. Posix/ and Windows/ define it.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/FileSystem.h>

namespace onnxopt::files {

using Handle = llvm::sys::fs::file_t;

/// The one that the variable TMPDIR names, or else the system's.
std::string temporaryFolder();
/// Such as "onnx-opt-1f2-9c41e07a". No other thread or process gets the same.
std::string temporaryName();

/// A temporary file that no other program sees, and that goes when it is closed and unmapped. Mapping `size` bytes
/// of it reserves them on the disk. `kInvalidFile` if there is no room.
Handle openScratch(size_t size);

/// Maps a part of a mapped file in one go, if the system can.
void prefetchPages(StringRef mapped);
/// Gives back the memory behind a part of a mapped file. It stays readable.
void releasePages(StringRef mapped);

/// Whether `source` is worth keeping open for `copyRange`.
bool canCopyRangeOf(Handle source);
/// Has the kernel append a part of `source` to a file. Returns how much it did, which may be nothing.
size_t copyRange(Handle source, uint64_t offset, size_t size, int descriptor);

/// Whether a file that does not exist can surely be made in `folder`.
bool isSurelyWritable(const std::string &folder);
/// Gives the open file at `path` the owner and the permissions of `model`, as far as that is allowed.
void copyAccess(const std::string &model, const std::string &path, int descriptor);
/// Waits until a file is on the disk.
std::error_code sync(const std::string &path);
/// Moves a file over another in one step, even if that one is mapped. With `waitsForDisk`, a later move cannot
/// reach the disk before this one.
std::error_code replace(const std::string &from, const std::string &to, bool waitsForDisk);

/// Waits until no other process has locked the folder. Where there are no locks, it returns at once.
Handle lockFolder(const std::string &folder);
void unlockFolder(Handle lock);

} // namespace onnxopt::files
