#include "Support/SystemFiles.h"

#include "Support/OutputFile.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/WindowsError.h>

#include "Support/Windows/Windows.h"

#include <aclapi.h>

namespace llvm::sys::windows {
/// Of LLVM's WindowsSupport.h, which would bring its own settings for <windows.h>. It lifts the limit of 260
/// characters.
std::error_code widenPath(const Twine &path, SmallVectorImpl<wchar_t> &wide, size_t maxLength);
} // namespace llvm::sys::windows

namespace onnxopt::files {
namespace {

std::wstring widePath(const Twine &path) {
  SmallVector<wchar_t> wide;
  if (llvm::sys::windows::widenPath(path, wide, MAX_PATH))
    return {};
  return {wide.begin(), wide.end()};
}

HANDLE openExisting(const Twine &path, DWORD access, DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  return ::CreateFileW(widePath(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       nullptr, OPEN_EXISTING, flags, nullptr);
}

/// As POSIX does it, which NTFS can since Windows 10.
bool replaceInOneStep(const std::string &from, const std::string &to, DWORD flags) {
  constexpr auto renameWithFlags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22); // FileRenameInfoEx
  constexpr DWORD replacesAsPosix = 3;
  const std::wstring name = widePath(to);
  std::vector<char> bytes(sizeof(FILE_RENAME_INFO) + name.size() * sizeof(wchar_t));
  auto *request = reinterpret_cast<FILE_RENAME_INFO *>(bytes.data());
  std::memcpy(request, &replacesAsPosix, sizeof replacesAsPosix);
  request->FileNameLength = name.size() * sizeof(wchar_t);
  std::memcpy(bytes.data() + offsetof(FILE_RENAME_INFO, FileName), name.data(), request->FileNameLength);
  HANDLE file = openExisting(from, DELETE, flags);
  const bool isDone = ::SetFileInformationByHandle(file, renameWithFlags, request, bytes.size());
  ::CloseHandle(file);
  return isDone;
}

} // namespace

Handle openScratch(size_t /*size*/) {
  const std::string path = temporaryFolder() + "/" + temporaryName() + ".spill";
  return ::CreateFileW(widePath(path).c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, CREATE_NEW,
                       FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr);
}

void prefetchPages(StringRef mapped) {
  WIN32_MEMORY_RANGE_ENTRY range = {const_cast<char *>(mapped.data()), mapped.size()};
  ::PrefetchVirtualMemory(::GetCurrentProcess(), 1, &range, 0);
}

// Unlocking pages that are not locked takes them out of the working set.
void releasePages(StringRef mapped) { ::VirtualUnlock(const_cast<char *>(mapped.data()), mapped.size()); }

bool canCopyRangeOf(Handle) { return false; }
size_t copyRange(Handle, uint64_t, size_t, int) { return 0; }

// Only an attempt tells what an access control list allows.
bool isSurelyWritable(const std::string & /*folder*/) { return false; }

void copyAccess(const std::string &model, const std::string &path, int /*descriptor*/) {
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR description = nullptr;
  if (::GetNamedSecurityInfoW(widePath(model).c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr,
                              &list, nullptr, &description) != ERROR_SUCCESS)
    return;
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision = 0;
  ::GetSecurityDescriptorControl(description, &control, &revision);
  // A file that takes no permissions from its folder must not get a successor that does.
  const DWORD inheritance = (control & SE_DACL_PROTECTED) != 0 ? PROTECTED_DACL_SECURITY_INFORMATION : 0;
  ::SetNamedSecurityInfoW(widePath(path).data(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION | inheritance, nullptr,
                          nullptr, list, nullptr);
  ::LocalFree(description);
}

std::error_code sync(const std::string &path) {
  HANDLE file = openExisting(path, GENERIC_WRITE);
  if (file == INVALID_HANDLE_VALUE)
    return llvm::mapLastWindowsError();
  const std::error_code cause = ::FlushFileBuffers(file) ? std::error_code() : llvm::mapLastWindowsError();
  ::CloseHandle(file);
  return cause;
}

std::error_code replace(const std::string &from, const std::string &to, bool waitsForDisk) {
  if (replaceInOneStep(from, to, waitsForDisk ? FILE_FLAG_WRITE_THROUGH : FILE_ATTRIBUTE_NORMAL))
    return {};
  // This also waits for a virus scanner. A file that is in use, it first moves aside.
  return llvm::sys::fs::rename(from, to);
}

Handle lockFolder(const std::string &folder) {
  std::string name = identityOfFile(folder);
  std::ranges::replace(name, '\\', '/');
  HANDLE lock = ::CreateMutexW(nullptr, FALSE, windows::wide("Global\\onnx-opt " + name).c_str());
  if (lock)
    ::WaitForSingleObject(lock, INFINITE);
  return lock;
}

void unlockFolder(Handle lock) {
  if (!lock)
    return;
  ::ReleaseMutex(lock);
  ::CloseHandle(lock);
}

} // namespace onnxopt::files
